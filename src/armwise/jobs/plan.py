"""How long a question will take, and where its samples should go."""

import functools
import math
from typing import Any

from armwise.errors import ArmwiseError, real_number
from armwise.experiment.experiment import Experiment
from armwise.experiment.seeds import Seeds
from armwise.jobs.planning.bound import bound_of, fixed_size
from armwise.jobs.planning.case import Case, case_of
from armwise.jobs.planning.contexts import over_contexts
from armwise.jobs.planning.forecast import from_the_start
from armwise.jobs.planning.running import what_is_left
from armwise.jobs.planning.runs import Effort
from armwise.jobs.planning.so_far import case_so_far
from armwise.results.plan import Plan, Workings
from armwise.results.wording import counted
from armwise.scenes.segments import Segments


def plan(
    truth: Any,
    *,
    goal: Any = None,
    model: Any = None,
    policy: Any = None,
    per_day: float | None = None,
    power: float = 0.8,
    seconds: float = 5.0,
    seed: int | None = 0,
) -> Plan:
    """The best shares of samples, the fewest that any method needs, and how many armwise will.

    Args:
        truth: The means that you suppose, as a list or by name; under `Bounded` or `Gaussian()` each may be a pair
            (mean, sd). For a quantile or a CVaR, each may be a SciPy distribution or a list of sample rewards.
            Or one of `aw.problems` with a fixed truth. Or an `Experiment`, to forecast what is left.
        goal: A question. The default is `Best(delta=0.05)`.
        model: What rewards can be. The default is the problem's own, or else `Bounded(0, 1)`.
        policy: Whose samples are forecast. The default is "auto".
        per_day: Samples a day, of all arms together, to have the forecast in days too.
        power: Of the fixed-size test that is shown for comparison.
        seconds: The most processor time to simulate for, apart from compiling. More gives a finer forecast.
        seed: Of the simulation.
    """
    per_day = None if per_day is None else real_number("per_day", per_day, least=1e-9)
    power = real_number("power", power, least=0.5, below=1)
    effort = Effort(real_number("seconds", seconds, above=0, most=3600), Seeds(seed))
    if not isinstance(truth, Experiment):
        case = case_of(truth, goal, model, "auto" if policy is None else policy)
    elif goal is model is policy is None:
        case = case_so_far(truth)
    else:
        raise ArmwiseError("An experiment has its own goal, model and policy. Leave those out, or plan from means.")
    setup = case.definition.setup
    bound = over_contexts(case) if setup.goal.segments else bound_of(case)
    question, delta = setup.question, setup.goal.delta
    ranked = sorted(bound.chosen.nonzero()[0].tolist(), key=lambda arm: -case.seen.average[arm])
    price = (1 - 2 * delta) * (math.log1p(-delta) - math.log(delta))  # kl(δ, 1 − δ)
    return Plan(
        weights=dict(zip(setup.names, bound.weights.tolist(), strict=True)) if case.named else bound.weights,
        characteristic_time=bound.time,
        lower_bound=bound.least_time * price if delta < 0.5 and not question.rough else 0.0,
        gap=bound.gap,
        fixed_size=fixed_size(case, bound.chosen, power),
        power=power,
        per_day=per_day,
        so_far=case.so_far,
        notes=(*_notes(case, bound.several, per_day is not None), *case.notes),
        _workings=Workings(
            question,
            setup.names,
            chosen=[setup.names[arm] for arm in ranked],
            values=setup.model.scale(question.minimize).reward(case.seen.average),
            shares=bound.weights,
            sharp=not (case.steadier or question.rough),
            simulate=functools.partial(from_the_start if case.so_far is None else what_is_left, case, bound, effort),
        ),
    )


def _notes(case: Case, several: bool, traffic: bool) -> list[str]:
    setup, notes = case.definition.setup, []
    if setup.question.rough:
        notes.append(setup.question.rough)
    if several:
        notes.append("Several answers are right. The bound is for the cheapest, and is exact only as delta shrinks.")
    if isinstance(setup.scene, Segments) and setup.scene.frequencies is None:
        notes.append(
            "This is for contexts that armwise chooses. If they arrive, plan a problem with their frequencies."
        )
    if setup.examples is not None:
        hope = "" if case.so_far is None else " The forecast does too, so it is likely to be too high."
        notes.append(
            f"The bound and the fixed size leave out what is gained by sharing {counted(setup.examples, 'example')} "
            f"between arms.{hope}"
        )
    elif case.steadier:
        notes.append("The shares and the bound are for rewards at the ends of the range. These vary less.")
    elif case.plain and setup.model.bounded and not setup.model.binary and case.so_far is None:
        notes.append("Rewards are taken to lie at the ends of the range. If they vary less, give each (mean, sd).")
    if traffic and case.so_far is None and setup.question.of_means:
        notes.append("This is for traffic that armwise splits. An export that analyze judges daily may need double.")
    return notes
