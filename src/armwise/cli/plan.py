"""`armwise plan`: how long a question will take."""

from typing import Annotated, Any

from typer import Argument, Option

from armwise.cli import options, stored
from armwise.cli.features import Features, Frequencies, Theta, by_context, linear_problem
from armwise.cli.goal import GoalName, Settings, make_goal, read_json
from armwise.cli.options import given, refuse_unused
from armwise.cli.outcomes import Transitions, read_mdp
from armwise.cli.output import show
from armwise.errors import ArmwiseError, whole_number


def plan(
    means: Annotated[
        list[str] | None,
        Argument(
            metavar="MEAN",
            help="Each is X, NAME=X, or X:SD to give its spread. For a tail, @FILE is a JSON list of rewards.",
            show_default=False,
        ),
    ] = None,
    listed: Annotated[str | None, Option("--means", metavar="X,Y,...", help="The same, with commas between.")] = None,
    baseline: Annotated[float | None, Option(metavar="X", help="The mean of an arm called control.")] = None,
    lift: Annotated[
        str | None, Option(metavar="X|X%", help="What an arm called variant adds to it: 0.005, or 5% of it.")
    ] = None,
    arms: Annotated[
        int | None, Option(metavar="N", help="Arms in all. The others equal the control.  [default: 2]")
    ] = None,
    features: Features = None,
    theta: Theta = None,
    frequencies: Frequencies = None,
    storage: stored.Storage = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="The stored experiment to forecast.")] = None,
    transitions: Transitions = None,
    goal: GoalName = None,
    goal_settings: Settings = None,
    delta: options.Delta = None,
    epsilon: options.Epsilon = None,
    minimize: options.Minimize = False,
    model: Annotated[
        str | None, Option(metavar="NAME", help="bounded (the default), bernoulli, gaussian, poisson or exponential.")
    ] = None,
    low: options.Low = None,
    high: options.High = None,
    noise_sd: options.NoiseSd = None,
    policy: Annotated[str | None, Option(metavar="NAME", help="Whose samples to forecast.  [default: auto]")] = None,
    per_day: Annotated[float | None, Option(metavar="N", help="Samples a day, of all arms together.")] = None,
    power: Annotated[float, Option(metavar="P", help="Of the fixed-size test shown for comparison.")] = 0.8,
    seconds: Annotated[float, Option(metavar="X", help="The most processor time to simulate for.")] = 5.0,
    seed: Annotated[int, Option(metavar="N", help="Of the simulation.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Say how many samples a question will take, or how many a stored experiment has left.

    For example: armwise plan --baseline 0.04 --lift 10% --model bernoulli --per-day 5000
    """
    import armwise as aw

    entries = [entry for text in (*(means or ()), *given(listed=listed).values()) for entry in text.split(",")]
    if baseline is None:
        refuse_unused("without --baseline", lift=lift, arms=arms)
    if features is None:
        refuse_unused("without --features", theta=theta)
    if bool(entries) + (baseline is not None) + (features is not None) + bool(given(storage=storage, name=name)) != 1:
        raise ArmwiseError(
            "Give one of: means such as 0.5 0.4, --baseline X with --lift X, --features FILE with "
            "--theta, or --storage and --name."
        )
    asking = given(delta=delta, epsilon=epsilon, minimize=minimize)
    scale, rest = given(low=low, high=high, noise_sd=noise_sd), given(per_day=per_day, power=power, seconds=seconds)
    if features is not None:
        refuse_unused(
            "with --features", model=model, low=low, high=high, frequencies=frequencies, transitions=transitions
        )
        problem = linear_problem(features, theta, noise_sd)
        aim = make_goal(goal, goal_settings, range(problem.arms), **asking)
        show(aw.plan(problem, goal=aim, policy=policy, seed=seed, **rest), as_json=as_json)
        return
    if not entries and baseline is None:
        own = given(goal=goal, set=goal_settings or None, model=model, policy=policy, frequencies=frequencies)
        own |= given(transitions=transitions)
        refuse_unused("on a stored experiment", **own, **asking, **scale)
        with stored.opened(storage, "default" if name is None else name) as experiment:
            show(aw.plan(experiment, seed=seed, **rest), as_json=as_json)
        return
    truth = _read(entries) if baseline is None else _lifted(baseline, lift, 2 if arms is None else arms)
    aim = make_goal(goal, goal_settings, truth if isinstance(truth, dict) else range(len(truth)), **asking)
    law = options.make_model(model, aim, **scale)
    if aim.segments:
        from armwise.jobs.planning.case import problem_of

        truth = problem_of(truth, law)
    truth = by_context(read_mdp(truth, transitions) if transitions else truth, aim, frequencies)
    show(aw.plan(truth, goal=aim, model=law, policy=policy, seed=seed, **rest), as_json=as_json)


def _read(entries: list[str]) -> Any:
    names, signs, texts = zip(*(entry.rpartition("=") for entry in entries), strict=True)
    means = [read_json(text[1:]) if text.startswith("@") else _moments(text) for text in texts]
    if not any(signs):
        return means
    if not all(names) or len(set(names)) < len(names):
        raise ArmwiseError("Give every mean a name of its own, as in a=0.5 b=0.4, or give none a name.")
    return dict(zip(names, means, strict=True))


def _moments(text: str) -> Any:
    value = tuple(_number("A mean or sd", word) for word in text.split(":", 1))
    return value if len(value) == 2 else value[0]


def _lifted(baseline: float, lift: str | None, arms: int) -> dict[str, float]:
    from armwise.arms.names import MOST_ARMS

    if lift is None:
        raise ArmwiseError("--baseline needs --lift, such as 0.005 or 5%.")
    gain = _number("--lift", lift.removesuffix("%")) * (abs(baseline) / 100 if lift.endswith("%") else 1)
    others = range(1, whole_number("--arms", arms, least=2, most=MOST_ARMS) - 1)
    return {"control": baseline, "variant": baseline + gain} | {f"other {k}": baseline for k in others}


def _number(what: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ArmwiseError(f"{what} must be a number, not {text!r:.80}. See armwise plan --help.") from None
