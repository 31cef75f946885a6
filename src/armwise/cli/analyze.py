"""`armwise analyze`: ship, drop or wait, from an A/B/n export."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from armwise.cli import options, stored
from armwise.cli.goal import GoalName, Settings, make_goal, number_or_text
from armwise.cli.options import given
from armwise.cli.output import show, tell_user
from armwise.cli.table_options import arm_shares, check_output, column
from armwise.errors import ArmwiseError

if TYPE_CHECKING:
    from armwise.results.analysis import Analysis


def analyze(
    file: Annotated[str, Argument(metavar="FILE", help="A row for each unit, or totals. - is standard input.")],
    arm: Annotated[str | None, column("The variants.")] = None,
    reward: Annotated[str | None, column("The rewards or, with --count, their totals.")] = None,
    count: Annotated[str | None, column("The number of units in each total.")] = None,
    variance: Annotated[str | None, column("With --count, the sample variance of rewards other than 0 or 1.")] = None,
    squares: Annotated[str | None, column("Or their sum of squares.")] = None,
    unit: Annotated[str | None, column("Who was randomised. Each counts once.")] = None,
    time: Annotated[str | None, column("When each unit was assigned.")] = None,
    probability: Annotated[str | None, column("Each row's chance of getting its arm.")] = None,
    by: Annotated[str | None, column("Segments, each of which gets a verdict too.")] = None,
    control: Annotated[str | None, Option(metavar="ARM", help="The arm to measure lifts against.")] = None,
    split: Annotated[
        str | None, Option(metavar="even|ARM=SHARE,...", help="The planned split, also as a JSON object.")
    ] = None,
    final: Annotated[bool, Option("--final", help="The test is over, and its size was set in advance.")] = False,
    guardrail: Annotated[
        list[str] | None,
        Option(metavar="COLUMN:MARGIN[:minimize]", help="May be worse than the control by at most 0.01, say, or 2%."),
    ] = None,
    missing: Annotated[str | None, Option(metavar="X|drop", help="What an empty reward means.")] = None,
    repeats: Annotated[str | None, Option(metavar="mean|sum|max", help="How a unit's rows become one reward.")] = None,
    goal: GoalName = None,
    goal_settings: Settings = None,
    delta: options.Delta = None,
    epsilon: options.Epsilon = None,
    minimize: options.Minimize = False,
    model: Annotated[
        str | None, Option(metavar="NAME", help="By default bernoulli or gaussian, as the data is.")
    ] = None,
    low: options.Low = None,
    high: options.High = None,
    noise_sd: options.NoiseSd = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write the report to this .html file.")] = None,
    force: stored.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Say ship, drop or wait, from an A/B/n export.

    For example: armwise analyze export.csv --arm variant --reward converted --split even
    """
    import armwise as aw

    if report is None:
        options.refuse_unused("without --report", force=force)
    check_output(report, force, ".html", ".htm")
    asked = given(delta=delta, epsilon=epsilon, minimize=minimize)
    settings = given(low=low, high=high, noise_sd=noise_sd)
    model = model or ("gaussian" if noise_sd is not None else "bounded" if settings else None)
    columns = given(arm=arm, reward=reward, count=count, variance=variance, squares=squares, unit=unit, time=time)
    result = aw.analyze(
        file,
        **columns | given(probability=probability, by=by, control=control, final=final, repeats=repeats),
        split=split if split is None or split.lower() == "even" else arm_shares("--split", split),
        goal=make_goal(goal, goal_settings, **asked) if goal or goal_settings else aw.Best(**asked),
        model=model and options.make_model(model, **settings),
        guardrails=[aw.Guardrail(*_guardrail(text)) for text in guardrail or []],
        missing=missing and number_or_text(missing),
    )
    result = _spelled(result)
    show(result, as_json=as_json)
    if report is not None:
        result.save(report, title=Path(file).name if file != "-" else None)
        tell_user(f"Saved {report}.")


def _spelled(result: "Analysis") -> "Analysis":
    """With options in its advice, in place of Python's arguments."""
    return replace(
        result,
        notes=tuple(map(options.as_options, result.notes)),
        health=tuple(check._replace(message=options.as_options(check.message)) for check in result.health),
        by={name: _spelled(part) for name, part in result.by.items()},
    )


def _guardrail(text: str) -> tuple[str, Any, bool]:
    column, colon, margin = text.removesuffix(":minimize").rpartition(":")
    if not colon:
        raise ArmwiseError(f"--guardrail {text!r:.80} needs a margin, as in retention:0.01 or latency:5%:minimize.")
    return column, number_or_text(margin), text.endswith(":minimize")
