"""What a backtest assumes, and what its reader should be told."""

from armwise.jobs.backtesting.estimators import Scale
from armwise.results.health import lookalikes
from armwise.results.wording import counted
from armwise.tables.decision_log import DecisionLog

OWN_LOG = (
    "The experiment learned from this very log, so these numbers flatter it and cannot show that it is better. Judge "
    "it on rows that it has not seen, or replay its policy by name."
)
_WHY_IT_MATTERS = {
    "without a reward": " If only successes get reported, or they come sooner, every number here is too high: set the "
    "default reward to 0.",
    "without a chance": " A row cannot be weighted without one.",
    "of totals whose range is unknown": " State the range of the rewards to use them.",
}


def about_rows(log: DecisionLog) -> list[str]:
    said = (
        f"Left out: {counted(n, 'row')} {why}.{_WHY_IT_MATTERS.get(why, '')}"
        if why != "cancelled"
        else f"Left out: {counted(n, 'cancelled row')}."
        for why, n in log.left_out.items()
    )
    return [*log.notes, *said, *lookalikes(log.arms)]


def assumptions(log: DecisionLog, scale: Scale, bounded: bool, standing: bool, learned: bool) -> tuple[str, ...]:
    """The policy may be an experiment, `standing` as it is, that has `learned` from rows not known to be these."""
    said = [
        "Each logged chance is the real one that its arm had.",
        f"Rewards lie between {scale.low:g} and {scale.high:g}"
        + ("." if bounded else ", which is only the range seen. If far larger ones are possible, state the range."),
        "No choice was possible that would weigh more than the heaviest row in the log.",
        "A choice affects only its own reward, and not who comes later.",
    ]
    if log.position.any():
        said.append("Numbers are for one position of a slate, whose reward does not depend on the other positions.")
        said.append(
            "A slate's rows are next to each other, from the top down. If not, all but the guaranteed range may be "
            "too narrow."
        )
        said += ["A sample of the experiment's slates stands for it. The ranges are for that sample."] * standing
    if learned:
        said.append("The experiment has not learned from these rows. If it has, the numbers flatter it.")
    return tuple(said)
