"""How an experiment got to where it is."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from armwise.numerics.state import Floats, Ints


class Moment(NamedTuple):
    """What a result would have said at one point in the log, had the arms always been today's."""

    time: float  # of the latest ask; NaN before the first
    traffic: Floats  # decisions and split units so far, by slot
    samples: int
    decided: bool
    contenders: int
    shortfall: float  # in units of reward
    estimate: Floats  # of each arm in play, in units of reward; NaN without data
    evidence: Floats | None  # the share gathered of what rules each arm out, if the rule keeps such a count


@dataclass(frozen=True, eq=False)
class Trend:
    """The moments up to a result. They are worked out when they are wanted; a pickle holds them."""

    trace: Callable[[], list[Moment]]
    slots: Ints  # of the arms in play
    waiting: int  # decisions and splits without a report

    @functools.cached_property
    def moments(self) -> list[Moment]:
        return self.trace()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"moments": self.moments, "trace": list}
