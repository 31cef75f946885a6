"""`armwise find`: name the best arm, scoring with a command or from a table."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from armwise.cli import options
from armwise.cli.features import Features, read_features
from armwise.cli.goal import GoalName, Settings, make_goal
from armwise.cli.journal import Score, saving
from armwise.cli.options import given, refuse_unused
from armwise.cli.output import INTERRUPTED, show, tell_user
from armwise.cli.pools import drawing
from armwise.cli.replay import ReplayCost
from armwise.cli.scoring_command import ScoringCommand
from armwise.cli.stored import located
from armwise.errors import ArmwiseError

if TYPE_CHECKING:
    from armwise.tables import ScoreTable

DEFAULT_TIMEOUT = 300.0


class OnFailure(StrEnum):
    stop = "stop"
    worst = "worst"


def _option(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description)


def find(
    arms: Annotated[list[str] | None, Argument(metavar="ARM", help="The options to compare.")] = None,
    run: Annotated[str | None, _option("COMMAND", "Prints a score, as in 'python score.py {arm} {example}'.")] = None,
    replay: Annotated[str | None, _option("TABLE", "Known scores, to be revealed one at a time.")] = None,
    arms_file: Annotated[str | None, _option("FILE", "The arms: one on each line, or a table.")] = None,
    draw: Annotated[
        str | None, _option("COMMAND", "For --goal top-fraction:F, prints a new candidate. It may take {seed}.")
    ] = None,
    features: Features = None,
    examples: Annotated[str | None, _option("FILE", "Examples to score them on: one on each line, or a table.")] = None,
    arm_column: Annotated[str | None, _option("NAME", "The table column that holds the arms.")] = None,
    example_column: Annotated[str | None, _option("NAME", "The table column that holds the examples.")] = None,
    score_column: Annotated[str | None, _option("NAME", "The table column that holds the scores.")] = None,
    goal: GoalName = None,
    goal_settings: Settings = None,
    delta: options.Delta = None,
    epsilon: options.Epsilon = None,
    minimize: options.Minimize = False,
    exact: Annotated[
        bool, Option("--exact", help="Best on these very examples, under a scorer without noise.")
    ] = False,
    model: options.ModelName = None,
    low: options.Low = None,
    high: options.High = None,
    noise_sd: options.NoiseSd = None,
    policy: options.Policy = "auto",
    budget: Annotated[
        float | None, _option("N", "The most evaluations or, with --max-cost, the most to spend.")
    ] = None,
    max_cost: Annotated[
        float | None, _option("X", "The most that one run can cost. It must print 'score cost'.")
    ] = None,
    jobs: Annotated[int | None, Option(metavar="N", min=1, help="Commands to run at once (default 1).")] = None,
    timeout: Annotated[float | None, _option("SECONDS", f"Time for one run (default {DEFAULT_TIMEOUT:g}).")] = None,
    retries: Annotated[int | None, _option("N", "Further attempts at a run that fails (default 2).")] = None,
    on_failure: Annotated[OnFailure | None, Option(help="After those, stop (default) or give the worst score.")] = None,
    storage: Annotated[
        str | None, _option("FILE|URL", "Keep every evaluation in this database, and resume from it.")
    ] = None,
    name: Annotated[str | None, _option("NAME", "The search's name in that database (default 'default').")] = None,
    seed: options.Seed = None,
    save: Annotated[Path | None, _option("FILE", "Write each evaluation to a .csv or .jsonl file.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Name the best arm, or answer another question, with as few evaluations as possible.

    Scores come from a command (--run) or from a table of known scores (--replay).
    """
    import armwise as aw

    if (run is None) == (replay is None):
        raise ArmwiseError("Give one source of scores: --run COMMAND or --replay TABLE.")
    if arms:
        refuse_unused("when arms are on the command line", arms_file=arms_file, features=features, draw=draw)
    if draw is not None:
        refuse_unused("with --draw", arms_file=arms_file, features=features, replay=replay)
    if features is not None:
        refuse_unused("with --features", arms_file=arms_file, replay=replay)
    if [replay, arms_file, examples].count("-") > 1:
        raise ArmwiseError("Standard input (-) can be read only once. Put the other list or table in a file.")
    if name is not None:  # the variable alone would resume one search's scores in the next
        storage = located(storage)
    aim = make_goal(goal, goal_settings, delta=delta, epsilon=epsilon, minimize=minimize)
    if draw is not None and not aim.of_pool:
        raise ArmwiseError("--draw makes a pool, so ask for its top fraction, as in --goal top-fraction:0.05.")
    settings = given(
        budget=int(budget) if budget is not None and budget.is_integer() else budget,
        max_cost=max_cost,
        n_jobs=jobs,
        retries=retries,
        on_failure=on_failure and on_failure.value,
        exact=exact,
        policy=options.make_policy(policy),
        storage=storage,
        name=name,
        seed=seed,
        goal=aim,
        model=options.make_model(model, aim, low=low, high=high, noise_sd=noise_sd),
    )
    own, states = list(aim.arms), aim.next_states
    if states:
        refuse_unused("on an MDP", replay=replay, max_cost=max_cost, save=save)
    among: Any = None
    if replay is not None:
        unused = {"max_cost": max_cost, "jobs": jobs, "timeout": timeout, "retries": retries, "on_failure": on_failure}
        refuse_unused("with --replay", examples=examples, storage=storage, **unused)
        from armwise.tables import read_scores

        names, check = arms or read_entries(arms_file, "arm"), settings["model"].check
        table = read_scores(replay, arm=arm_column, example=example_column, score=score_column, arms=names, check=check)
        tell_user(*table.notes)
        with saving(table.score, save) as score:
            among = aw.Pool(table.arms) if aim.of_pool else table.arms
            _search(among, score, settings | {"examples": table.examples}, as_json, table)
    elif run is not None:
        refuse_unused("without --replay", score_column=score_column)
        if arms_file is None:
            refuse_unused("without --arms-file or --replay", arm_column=arm_column)
        if examples is None:
            refuse_unused("without --examples or --replay", example_column=example_column, exact=exact)
        if arms and len(arms) == 1 and os.path.isfile(arms[0]):  # noqa: PTH113 (Path fails on a long prompt)
            raise ArmwiseError(f"{arms[0]!r} would be the only arm. To read the arms in it, put --arms-file before it.")
        if aim.of_pool and (arms or arms_file):
            among = aw.Pool(arms or arms_file, column=arm_column)
        elif draw is None:
            among = read_features(features) if features else arms or read_entries(arms_file, "arm", arm_column) or own
            if not len(among):
                raise ArmwiseError("There are no arms. Name them on the command line, or give --arms-file FILE.")
        settings["examples"] = read_entries(examples, "example", example_column) or None
        seconds = DEFAULT_TIMEOUT if timeout is None else timeout
        contexts = bool(aim.segments)
        command = ScoringCommand(
            run,
            has_examples=examples is not None,
            has_cost=max_cost is not None,
            timeout=seconds,
            has_contexts=contexts,
            states=states,
        )
        second = "context" if contexts else "example"
        with command.supervised(), saving(command, save, second, resuming=storage is not None) as score:
            _search(among if draw is None else aw.Pool(drawing(draw, command)), score, settings, as_json)


def read_entries(file: str | None, role: str, column: str | None = None) -> list[str]:
    if file is None:
        return []
    from armwise.tables import ARM, EXAMPLE, read_list

    entries, notes = read_list(file, ARM if role == "arm" else EXAMPLE, column)
    tell_user(*notes)
    return entries


def _search(
    arms: Any,
    score: Score,
    settings: dict[str, Any],
    as_json: bool,
    table: "ScoreTable | None" = None,
) -> None:
    """Run the search and print what it learned, however it ends."""
    import armwise as aw

    try:
        result = aw.find(arms, score, **settings)
    except aw.EvaluationError as error:
        if error.result.samples or as_json:
            show(error.result, as_json=as_json)
        raise
    sections = {}
    if table is not None:
        sections["replay"] = ReplayCost(result.samples, len(table.arms), len(table.examples), table.set_aside)
    show(result, as_json=as_json, sections=sections)
    if result.stopped == "interrupted":
        raise typer.Exit(INTERRUPTED)
