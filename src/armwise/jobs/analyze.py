"""From an A/B/n export to a verdict."""

from dataclasses import replace
from typing import Any

from armwise.analysis.case import Case
from armwise.analysis.design import stated
from armwise.analysis.guardrails import guardrails_of
from armwise.analysis.verdict import with_segments
from armwise.errors import ArmwiseError
from armwise.goals.best import Best
from armwise.goals.better_than import BetterThan
from armwise.goals.question import Question
from armwise.goals.tails.best_cvar import BestCVaR
from armwise.models.model import Model
from armwise.results.analysis import Analysis
from armwise.tables.export import read_export
from armwise.tables.outcomes import Columns
from armwise.tables.reader import listing

MOST_PAIRS = 100_000


def analyze(
    data: Any,
    *,
    arm: str | None = None,
    reward: str | None = None,
    count: str | None = None,
    variance: str | None = None,
    squares: str | None = None,
    unit: str | None = None,
    time: str | None = None,
    probability: str | None = None,
    by: str | None = None,
    control: Any = None,
    split: Any = None,
    final: bool = False,
    goal: Any = None,
    model: Any = None,
    guardrails: Any = None,
    missing: Any = None,
    repeats: str | None = None,
) -> Analysis:
    """Say ship, drop or wait. Unless it is `final`, the verdict holds however often a growing export is analysed.

    Args:
        data: A file or a data frame, with a row for each unit or, with `count`, for each total.
        arm: The column of variants. Arms are text, as the file spells them.
        reward: The column of rewards, or of their totals.
        count: The column of each total's number of units.
        variance: With `count`, the column of sample variances. Rewards other than 0 or 1 need it, or `squares`.
        squares: With `count`, the column of sums of squared rewards.
        unit: The column that names who was randomised. Each counts once.
        time: The column of when each unit was assigned.
        probability: The column of each row's chance of getting its arm.
        by: A column of segments, each of which gets a verdict too.
        control: The arm that lifts and guardrails are measured against. By default, one that is called "control".
        split: The planned split: "even", or {arm: share}.
        final: The test is over, and its size did not depend on its results.
        goal: A question. The default is `Best(delta=0.05)`.
        model: What rewards can be. The default is `Bernoulli()` if all are 0 or 1, and otherwise `Gaussian()`.
        guardrails: {column: margin}, for means that may fall below the control's by at most that, or `Guardrail`s.
        missing: What an empty reward means: a number, or "drop". By default it is an error.
        repeats: How a unit's rows become one reward: "mean" (the default), "sum" or "max".
    """
    goal, rails = Best() if goal is None else goal, guardrails_of(guardrails)
    if not isinstance(goal, Question):
        raise ArmwiseError(f"goal must be a question such as aw.Best(), not {goal!r:.80}. For Earn, use aw.backtest.")
    if not (model is None or (isinstance(model, Model) and model.independent)):
        raise ArmwiseError(f"model must be one such as aw.Bernoulli() or aw.Bounded(0, 100), not {model!r:.80}.")
    if final not in (True, False):
        raise ArmwiseError(f"final must be True or False, not {final!r:.80}.")
    if goal.min_duration is not None and time is None:
        raise ArmwiseError("min_duration needs the time of each row. Give time=.")
    if goal.arms or goal.segments:
        remedy = "Use find." if goal.arms else "Give its contexts' column as by=, with the goal Best."
        raise ArmwiseError(f"analyze does not take {type(goal).__name__}. {remedy}")
    tail_model = None
    if not goal.of_means:
        tail_model, model = model or goal.default_model(), None
        if count is not None or (isinstance(goal, BestCVaR) and tail_model.estimates_noise):
            raise ArmwiseError(f"{type(goal).__name__} needs a row for each unit here, and a CVaR needs bounds.")
    guarded = tuple(rail.column for rail in rails)
    columns = Columns(arm, reward, guarded, count, variance, squares, unit, time, probability, by, missing, repeats)
    outcomes = read_export(data, replace(columns, each_value=not goal.of_means), model)
    design, outcomes = stated(split, outcomes, bool(final))
    if len(outcomes.arms) < 2:
        raise ArmwiseError(f"There is only one arm, {listing(outcomes.arms)}. Check the arm column.")
    goal.check(tail_model or outcomes.metrics[0].model)
    if goal.places > 1 and (pairs := goal.places * (len(outcomes.arms) - goal.places)) > MOST_PAIRS:
        raise ArmwiseError(
            f"Naming {goal.places:,} of {len(outcomes.arms):,} arms compares {pairs:,} pairs, and the limit is "
            f"{MOST_PAIRS:,}. Lower k, or ask which arms are Above a threshold."
        )
    if isinstance(goal, BetterThan):
        if control is not None and str(control) != str(goal.control):
            raise ArmwiseError(f"control is {control!r}, and the goal's is {goal.control!r}. Give one of them.")
        control = goal.control
    place = _control(control, outcomes.arms)
    if rails and place is None:
        raise ArmwiseError("Guardrails are measured against a control. Name it with control=.")
    if isinstance(goal, BetterThan) and place is not None:
        goal = replace(goal, control=outcomes.arms[place])
    return with_segments(Case(outcomes, design, goal, place, rails, tail_model))


def _control(name: Any, arms: list[str]) -> int | None:
    text = "control" if name is None else str(name).strip()
    found = (
        [arms.index(text)] if text in arms else [k for k, arm in enumerate(arms) if arm.casefold() == text.casefold()]
    )
    if name is not None and len(found) != 1:
        raise ArmwiseError(f"The control {name!r:.80} must be one of the arms: {listing(arms)}.")
    return found[0] if len(found) == 1 else None
