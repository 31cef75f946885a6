"""The goal of collecting reward while learning."""

from dataclasses import dataclass
from typing import ClassVar

from armwise.errors import real_number, whole_number


@dataclass(frozen=True)
class Earn:
    """Collect the most reward or, with `minimize`, the least cost.

    Args:
        horizon: How many decisions there will be, if that is known. Less is explored as the end nears. Asks past it
            are served as if there were no horizon.
        discount: The worth of a reward one decision later, between 0 and 1.
        half_life: For means that move: a reward's weight halves after this many later rewards.
        min_share: The least chance that each arm has in every decision and split.
    """

    horizon: int | None = None
    discount: float | None = None
    minimize: bool = False
    half_life: float | None = None
    min_share: float = 0.0

    # So that what is asked of any goal needs no test for this one. See `Question`.
    single: ClassVar[bool] = True
    of_pool: ClassVar[bool] = False
    separate: ClassVar[bool] = False
    spares: ClassVar[bool] = False
    places: ClassVar[int] = 0
    arms: ClassVar[tuple[()]] = ()
    segments: ClassVar[tuple[()]] = ()
    next_states: ClassVar[tuple[()]] = ()
    delta: ClassVar[float] = 0.05  # of the intervals in its results
    epsilon: ClassVar[float] = 0.0
    min_duration: ClassVar[None] = None

    def __post_init__(self) -> None:
        if self.horizon is not None:
            object.__setattr__(self, "horizon", whole_number("horizon", self.horizon, most=10**15))
        if self.discount is not None:
            object.__setattr__(self, "discount", real_number("discount", self.discount, above=0, below=1))
        if self.half_life is not None:
            object.__setattr__(self, "half_life", real_number("half_life", self.half_life, least=1))
        object.__setattr__(self, "min_share", real_number("min_share", self.min_share, least=0, below=1))
