"""`armwise simulate`: compare policies on a made-up problem."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from armwise.cli import options
from armwise.cli.features import Features, Frequencies, Theta, by_context, linear_problem
from armwise.cli.goal import GoalName, Settings, make_goal
from armwise.cli.options import given, number_list, refuse_unused
from armwise.cli.outcomes import Transitions, read_mdp
from armwise.cli.output import show
from armwise.cli.sparse import Dimension, Sparsity, sparse_problem
from armwise.errors import ArmwiseError


class Rewards(StrEnum):
    bernoulli = "bernoulli"
    gaussian = "gaussian"
    poisson = "poisson"
    exponential = "exponential"
    informative_actions = "informative-actions"
    correlated_actions = "correlated-actions"


def simulate(
    rewards: Annotated[Rewards, Argument(metavar="REWARDS", help=f"One of {', '.join(Rewards)}.")],
    means: Annotated[str | None, Option(metavar="X,Y,...", help="The arms' true means.")] = None,
    arms: Annotated[int | None, Option(metavar="N", help="Draw so many means anew for each run.")] = None,
    features: Features = None,
    theta: Theta = None,
    dimension: Dimension = None,
    sparsity: Sparsity = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="With features, what the policies assume, such as sparse-linear.")
    ] = None,
    frequencies: Frequencies = None,
    prior: options.Prior = None,
    noise_sd: Annotated[float | None, Option(metavar="X", help="Of gaussian rewards (default 1).")] = None,
    drift: Annotated[
        list[str] | None, Option(metavar="X,Y,...", help="Shifts that the means pass through: once, or for each arm.")
    ] = None,
    drift_over: Annotated[int | None, Option(metavar="N", help="The asks that those shifts take.")] = None,
    drift_repeat: Annotated[bool, Option("--drift-repeat", help="Then start them again.")] = False,
    transitions: Transitions = None,
    goal: GoalName = None,
    goal_settings: Settings = None,
    horizon: Annotated[int | None, Option(metavar="N", help="Earn over so many decisions.")] = None,
    discount: Annotated[float | None, Option(metavar="X", help="The worth of a reward one decision later.")] = None,
    half_life: Annotated[float | None, Option(metavar="N", help="Halve a reward's weight after so many more.")] = None,
    min_share: Annotated[float | None, Option(metavar="P", help="The least chance for each arm.")] = None,
    delta: options.Delta = None,
    epsilon: options.Epsilon = None,
    minimize: options.Minimize = False,
    policy: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="Policies (default auto). The first is the baseline.")
    ] = None,
    evidence: Annotated[
        str | None, Option(metavar="NAME", help="To reproduce a paper, stop by heuristic or garivier-kaufmann.")
    ] = None,
    runs: Annotated[int, Option(metavar="N", help="Runs of each policy.")] = 1000,
    budget: Annotated[int | None, Option(metavar="N", help="The most asks in a run.")] = None,
    batch: Annotated[int, Option(metavar="N", help="Rewards arrive together, after every so many asks.")] = 1,
    delay: Annotated[int, Option(metavar="N", help="Asks before a reward arrives.")] = 0,
    jobs: Annotated[int, Option(metavar="N", min=1, help="Threads to use.")] = 1,
    seed: options.Seed = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write the summary to a new CSV file.")] = None,
    curves_csv: Annotated[Path | None, Option(metavar="FILE", help="The same for the regret curves.")] = None,
    runs_csv: Annotated[Path | None, Option(metavar="FILE", help="The same for every run.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw a new .png, .svg or .pdf file.")] = None,
    log: Annotated[bool, Option("--log", help="Give the plot a logarithmic axis.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Compare policies on a problem whose answer is known.

    For example: armwise simulate bernoulli --arms 10 --horizon 1000 --policy auto,thompson
    """
    import armwise as aw

    if features is None:
        refuse_unused("without --features", theta=theta)
    elif rewards != "gaussian":
        raise ArmwiseError(f"--features is for gaussian rewards, not {rewards}. Give gaussian.")
    else:
        refuse_unused("with --features", means=means, arms=arms, prior=prior, drift=drift or None)
    sparse = rewards in (Rewards.informative_actions, Rewards.correlated_actions)
    if sparse:
        refuse_unused(f"on {rewards}", means=means, prior=prior, drift=drift or None)
    else:
        refuse_unused(f"on {rewards} rewards", dimension=dimension, sparsity=sparsity)
        refuse_unused("without features", model=None if features else model)
    if features is None and not sparse and (means is None) == (arms is None):
        raise ArmwiseError("Give either --means X,Y,... or --arms N, the number of means to draw for each run.")
    if means is not None:
        refuse_unused("with --means", prior=prior)
    if rewards != "gaussian" and not sparse:
        refuse_unused(f"on {rewards} rewards", noise_sd=noise_sd)
    if plot is None:
        refuse_unused("without --plot", log=log)
    elif plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ArmwiseError(f"--plot {plot} names no known format. End it with .png, .svg or .pdf.")
    settings = given(horizon=horizon, discount=discount, half_life=half_life, min_share=min_share)
    settings |= given(delta=delta, epsilon=epsilon, minimize=minimize)
    goal = goal or ("best" if horizon is None and discount is None else "earn")
    truth = given(means=number_list("means", means), arms=arms, prior=number_list("prior", prior), noise_sd=noise_sd)
    tide = _drift(drift, drift_over, drift_repeat)
    if sparse:
        problem = sparse_problem(rewards.name, **truth, **given(dimension=dimension, sparsity=sparsity))
    elif features:
        problem = linear_problem(features, theta, noise_sd)
    else:
        problem = getattr(aw.problems, rewards)(**truth, drift=tide)
    aim = make_goal(goal, goal_settings, range(problem.arms), **settings)
    if not isinstance(aim, aw.Earn):
        refuse_unused(f"with --goal {goal}", curves_csv=curves_csv)
    tables = given(summary=csv, curves=curves_csv, runs=runs_csv)
    _check_new([*tables.values(), *([plot] if plot else [])])
    if rewards != "bernoulli" or means is None or drift:
        refuse_unused("except on bernoulli rewards with steady --means", transitions=transitions)
    elif transitions:
        problem = read_mdp(number_list("means", means), transitions)
    study = aw.simulate(
        by_context(problem, aim, frequencies),
        goal=aim,
        model=model and options.make_model(model, aim),
        policies=[options.make_policy(text) for texts in policy or ["auto"] for text in _listed(texts)],
        **given(runs=runs, budget=budget, batch=batch, delay=delay, evidence=evidence, seed=seed, n_jobs=jobs),
    )
    show(study, as_json=as_json)
    for rows, path in tables.items():
        study.to_csv(path, rows)
    if plot:
        study.plot(plot, log=log)


def _listed(policies: str) -> list[str]:
    return [policies] if policies.lstrip().startswith("{") else [name.strip() for name in policies.split(",")]


def _drift(rows: list[str] | None, over: int | None, repeat: bool) -> Any:
    from armwise.problems import Drift

    if not rows:
        refuse_unused("without --drift", drift_over=over, drift_repeat=repeat)
        return None
    if over is None:
        raise ArmwiseError("--drift needs --drift-over N, the number of asks that its shifts take.")
    return Drift([number_list("drift", row) for row in rows], over, repeat)


def _check_new(paths: list[Path]) -> None:
    """Refuse a file that cannot be made before the simulation, which may be long."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise ArmwiseError("Two outputs have the same file. Give each its own.")
    for path in paths:
        try:
            path.touch(exist_ok=False)
            path.unlink()
        except OSError as error:
            raise ArmwiseError(f"Cannot create {path}: {error.strerror}. Choose another name.") from None
