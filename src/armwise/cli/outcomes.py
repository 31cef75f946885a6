"""An MDP on the command line: an outcome as a line of text, and a truth from a file."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from armwise.cli.goal import read_json
from armwise.errors import ArmwiseError

Transitions = Annotated[
    Path | None,
    Option(metavar="FILE", help="For an MDP, JSON: for each of the means, a list of the chances of the next states."),
]


def read_mdp(means: Any, transitions: Path) -> Any:
    from armwise.problems import mdp

    return mdp(means, read_json(str(transitions)))


def read_outcome(line: str, states: tuple[Any, ...]) -> tuple[float, Any]:
    """A reward, a space, and the next state as it prints."""
    try:
        reward, state = line.split(maxsplit=1)
        return float(reward), {str(known): known for known in states}.get(state.strip(), state.strip())
    except ValueError:
        raise ArmwiseError(f"{line!r:.200} must be a reward and the next state, as in '0.5 worn'.") from None
