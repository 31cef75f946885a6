"""`armwise ask`, `tell`, `cancel`, `allocate` and `totals`: run a stored experiment from a shell."""

import csv
import io
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from armwise.cli import options, stored
from armwise.cli.features import context_called
from armwise.cli.options import refuse_unused
from armwise.cli.outcomes import read_outcome
from armwise.errors import ArmwiseError
from armwise.results.wording import counted


def ask(
    storage: stored.Storage = None,
    name: stored.Name = "default",
    count: Annotated[int | None, Option("--count", "-n", metavar="N", min=1, help="Make N decisions at once.")] = None,
    rank: Annotated[int | None, Option(metavar="K", min=1, help="Make a slate of K distinct arms, best first.")] = None,
    context: Annotated[
        str | None, Option(metavar="JSON", help='What is known, as in {"country": "DE"}. For best-per-context: DE.')
    ] = None,
    arms: Annotated[str | None, Option(metavar="JSON", help="The rows of features to choose among.")] = None,
    eligible: Annotated[list[str] | None, Option(metavar="ARM", help="An arm that may be chosen. Repeat it.")] = None,
    unit: Annotated[str | None, Option(metavar="TEXT", help="Who it is for. They keep their decision.")] = None,
    key: stored.Key = None,
    as_json: options.AsJson = False,
) -> None:
    """Print the next decision: its id, a tab and its arm."""
    if count is not None:
        refuse_unused("with --count", unit=unit, rank=rank)
    with stored.opened(storage, name) as experiment:
        occasion = {"context": context_called(experiment.goal, context), "arms": options.from_json("--arms", arms)}
        occasion |= {"eligible": stored.arms_called(experiment, eligible) if eligible else None, "key": key}
        if rank is not None:
            decisions = list(experiment.rank(rank, **occasion, unit=unit))
        elif count is None:
            decisions = [experiment.ask(**occasion, unit=unit)]
        else:
            decisions = list(experiment.ask_many(count, **occasion))
    records, lines = [], []
    for decision in decisions:
        example = options.given(example=decision.example, context=decision.context)
        records.append({name: value for name, value in decision.to_dict().items() if name != "example"} | example)
        records[-1] |= {} if rank is None else {"position": decision.position}
        lines.append("\t".join(map(stored.one_line, (decision.id, decision.arm, *example.values()))))
    stored.answer(as_json, records[0] if count is rank is None else records, "\n".join(lines))


def tell(
    pairs: Annotated[list[str] | None, Argument(metavar="ID REWARD", help="One pair or several.")] = None,
    storage: stored.Storage = None,
    name: stored.Name = "default",
    file: Annotated[
        str | None, Option("--file", metavar="FILE", help="Lines of id,reward. Use - for standard input.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Report rewards: all of them or, if one is refused, none. Repeating one is safe."""
    for word in pairs or ():  # unknown options are let through, so that a reward may be negative
        if word.startswith("--"):
            raise ArmwiseError(f"There is no option {word.partition('=')[0]}. See armwise tell --help.")
    if bool(pairs) == (file is not None) or len(pairs or ()) % 2:
        raise ArmwiseError("Give an id and its reward, as in 'armwise tell 17 1', or else --file FILE.")
    rows = [pairs[k : k + 2] for k in range(0, len(pairs), 2)] if pairs else _read_pairs(file or "-")
    ids = [_whole(id) for id, _ in rows]
    with stored.opened(storage, name) as experiment:
        states = experiment.goal.next_states
        experiment.tell_many(
            ids, [read_outcome(text, states) for _, text in rows] if states else _rewards(experiment.model, rows)
        )
        done = experiment.done
    text = f"Stored {counted(len(ids), 'reward')}.{' The experiment is done.' if done else ''}"
    stored.answer(as_json, {"told": len(ids), "done": done}, text)


def cancel(
    id: Annotated[int, Argument(metavar="ID", help="Of the decision or split.")],
    storage: stored.Storage = None,
    name: stored.Name = "default",
    as_json: options.AsJson = False,
) -> None:
    """Withdraw a decision or split that was never used."""
    with stored.opened(storage, name) as experiment:
        experiment.cancel(id)
    stored.answer(as_json, {"cancelled": id}, f"Cancelled {id}.")


def allocate(
    storage: stored.Storage = None,
    name: stored.Name = "default",
    key: stored.Key = None,
    as_json: options.AsJson = False,
) -> None:
    """Print a traffic split: its id, an arm and its share on each line."""
    with stored.opened(storage, name) as experiment:
        split = experiment.allocate(key=key)
    lines = [f"{split.id}\t{stored.one_line(arm)}\t{share:.6g}" for arm, share in split.weights.items()]
    weights = {str(arm): share for arm, share in split.weights.items()}
    stored.answer(as_json, {"id": split.id, "weights": weights}, "\n".join(lines))


def totals(
    id: Annotated[int, Argument(metavar="ID", help="The split's id.")],
    entries: Annotated[
        list[str], Argument(metavar="ARM=COUNT,TOTAL", help="For each arm. A gaussian adds ,SUM_OF_SQUARES.")
    ],
    storage: stored.Storage = None,
    name: stored.Name = "default",
    as_json: options.AsJson = False,
) -> None:
    """Report all of a split's traffic, as in 'a=1000,31 b=990,40'."""
    table: dict[str, tuple[float, ...]] = {}
    for entry in entries:
        arm, equals, numbers = entry.rpartition("=")
        if not equals or arm in table:
            raise ArmwiseError(f"{entry!r} cannot be used. Give each arm once, as ARM=COUNT,TOTAL.")
        table[arm] = tuple(float(_number(text, f"A total of {arm!r}")) for text in numbers.split(","))
    with stored.opened(storage, name) as experiment:
        experiment.tell_totals(id, dict(zip(stored.arms_called(experiment, list(table)), table.values(), strict=True)))
        done = experiment.done
    text = f"Stored the totals of split {id}.{' The experiment is done.' if done else ''}"
    stored.answer(as_json, {"id": id, "done": done}, text)


def _read_pairs(file: str) -> list[list[str]]:
    try:
        text = (sys.stdin.read() if file == "-" else Path(file).read_text(encoding="utf-8")).removeprefix("\ufeff")
        lines = list(csv.reader(io.StringIO(text.replace("\t", ","))))
    except (OSError, UnicodeError, csv.Error) as error:
        raise ArmwiseError(f"{file} cannot be read: {error}. Give a UTF-8 file with lines of id,reward.") from None
    for number, line in enumerate(lines, 1):
        if len(line) not in (0, 2):
            raise ArmwiseError(f"Line {number} of {file} is {','.join(line)!r:.80}. Write it as id,reward.")
    rows = [[cell.strip() for cell in line] for line in lines if line]
    return rows[1:] if rows and rows[0][0].lower() == "id" else rows


def _rewards(model: Any, rows: list[list[str]]) -> list[Any]:
    """Numbers or, if the model lists outcomes, those that print as these texts. One that is text comes first."""
    outcomes = sorted(model.layout.outcomes, key=lambda outcome: isinstance(outcome, str)) if model.coded else []
    named = {str(outcome): outcome for outcome in outcomes}
    return [
        named[text] if text in named else _number(text, f"The reward of decision {id}", model.coded)
        for id, text in rows
    ]


def _whole(text: str) -> int:
    if not (text.isdecimal() and len(text) < 19):
        raise ArmwiseError(f"{text!r:.80} is not an id. Give the whole number that ask printed.")
    return int(text)


def _number(text: str, what: str, or_text: bool = False) -> float | str:
    try:
        return float(text)
    except ValueError:
        if or_text:
            return text
        raise ArmwiseError(f"{what} is {text!r:.80}. Give a number.") from None
