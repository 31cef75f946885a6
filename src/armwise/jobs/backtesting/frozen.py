"""An experiment as a target: what it would choose on each row, if it learned no more."""

from collections.abc import Iterator

import numpy as np

from armwise.errors import ArmwiseError
from armwise.experiment.standing import Standing
from armwise.jobs.backtesting.grouping import groups
from armwise.jobs.backtesting.targets import Arms, Target, offered, records, tabulated
from armwise.results.wording import listed, quoted
from armwise.tables.decision_log import DecisionLog

MOST_SLATES = 200_000


def frozen(log: DecisionLog, arms: Arms, standing: Standing) -> Target:
    names = [str(name) for name in standing.fields]
    if absent := [name for name in names if name not in log.contexts]:
        raise ArmwiseError(
            f"The experiment {standing.name!r} chooses by {listed(absent)}, which the context lacks. Add those "
            "columns to context=."
        )
    numbers, offers = np.array([arms.number(arm) for arm in standing.arms]), offered(log, arms)
    masks = [np.ones(len(numbers), bool) if offer is None else np.isin(numbers, list(offer)) for offer in offers]
    fields = log.contexts[names].set_axis(range(len(names)), axis="columns")
    group, first = groups(log.offer, *(column for _, column in fields.items()))
    positions = int(log.position.max()) + 1
    # A slate is drawn for each row, so that the sample's own error shrinks as fast as the intervals do.
    draws = np.maximum(np.bincount(group) * min(MOST_SLATES, len(log)) // len(log), 1)
    if positions > 1 and len(draws) > MOST_SLATES:
        raise ArmwiseError(f"The experiment would have to rank over {MOST_SLATES:,} slates. Use a sample of the rows.")
    details = standing.read(list(records(fields.iloc[first].set_axis(list(standing.fields), axis="columns"))))

    def choices() -> Iterator[dict[int, float]]:
        for detail, offer, slates in zip(details, log.offer[first].tolist(), draws.tolist(), strict=True):
            if not (mask := masks[offer]).any():
                table = np.zeros((positions, len(mask)))
            elif positions > 1:
                table = standing.slates(detail, mask, positions, slates)
            else:
                table = standing.shares(detail, mask)[None]
            for shares in table:
                yield dict(zip(numbers[shares > 0].tolist(), shares[shares > 0].tolist(), strict=True))

    name = f"the experiment {quoted(standing.name)} as it stands"
    return tabulated(name, log, arms, choices(), group * positions + log.position)
