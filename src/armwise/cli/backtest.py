"""`armwise backtest`: what another policy would have earned on a log."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from armwise.cli import options, stored
from armwise.cli.options import given, refuse_unused
from armwise.cli.output import show, tell_user
from armwise.cli.table_options import arm_shares, check_output, column, words
from armwise.errors import ArmwiseError


def backtest(
    file: Annotated[
        str | None, Argument(metavar="FILE", help="The log, or - for standard input.  [default: a stored experiment]")
    ] = None,
    policy: Annotated[
        str | None, Option(metavar="NAME", help="uniform, one arm, or a policy that learns, such as thompson.")
    ] = None,
    shares: Annotated[str | None, Option(metavar="ARM=P,...", help="Or a fixed split, also as a JSON object.")] = None,
    experiment: Annotated[str | None, Option(metavar="NAME", help="Or a stored experiment, as it stands.")] = None,
    chance: Annotated[str | None, column("Or the new policy's chance of each logged arm.")] = None,
    choice: Annotated[str | None, column("Or the arm that the new policy would have chosen.")] = None,
    storage: stored.Storage = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The stored experiment whose log to use.")
    ] = None,
    arm: Annotated[str | None, column("The arm that was shown.")] = None,
    reward: Annotated[str | None, column("Its reward.")] = None,
    probability: Annotated[str | None, column("The chance that it had, or uniform if all were equal.")] = None,
    context: Annotated[
        list[str] | None, Option(metavar="COLUMN,...", help='What was known before the decision, or "" for nothing.')
    ] = None,
    position: Annotated[str | None, column("Its position in a slate.")] = None,
    eligible: Annotated[str | None, column("The arms that could have been shown, as in a|b.")] = None,
    time: Annotated[str | None, column("The order of the rows, for a policy that learns.")] = None,
    arms: Annotated[str | None, Option(metavar="A,B,...", help="Every arm, if the log may lack some.")] = None,
    low: Annotated[float | None, Option(metavar="X", help="The lowest possible reward.  [default: 0]")] = None,
    high: Annotated[float | None, Option(metavar="X", help="The highest possible reward.")] = None,
    default_reward: Annotated[float | None, Option(metavar="X", help="For rows that have no reward.")] = None,
    minimize: options.Minimize = False,
    delta: Annotated[float, Option(metavar="P", help="The chance that an interval misses.")] = 0.05,
    seed: Annotated[int, Option(metavar="N", help="Of the reward model's folds, and of replay.")] = 0,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also save the page to this .html file.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also save the tables to this .csv file.")] = None,
    force: stored.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Estimate what another policy would have earned on a log.

    For example: armwise backtest log.csv --policy uniform --context country,age
    """
    if len(given(policy=policy, shares=shares, experiment=experiment, chance=chance, choice=choice)) != 1:
        raise ArmwiseError("Say what to backtest with one of --policy, --shares, --experiment, --chance and --choice.")
    if file is not None:
        refuse_unused("on a file", name=name, storage=storage if experiment is None else None)
    if high is None:
        refuse_unused("without --high", low=low)
    if report is None and csv is None:
        refuse_unused("without --report or --csv", force=force)
    check_output(report, force, ".html", ".htm")
    check_output(csv, force, ".csv")
    import armwise as aw

    settings = given(arm=arm, reward=reward, probability=probability, position=position, eligible=eligible, time=time)
    settings |= given(chance=chance, choice=choice, default_reward=default_reward, minimize=minimize)
    settings |= given(context=None if context is None else words(",".join(context)), arms=arms and words(arms))
    model = None if high is None else aw.Bounded(low or 0.0, high)
    with ExitStack() as stack:
        log = stack.enter_context(stored.opened(storage, name or "default")) if file is None else file
        target: Any = policy if shares is None else arm_shares("--shares", shares)
        if experiment is not None:
            same = file is None and experiment == (name or "default")
            target = log if same else stack.enter_context(stored.opened(storage, experiment))
        result = aw.backtest(log, target, model=model, delta=delta, seed=seed, **settings)
    for path in given(report=report, csv=csv).values():
        result.save(path)
        tell_user(f"Saved {path}.")
    show(result, as_json=as_json)
