"""A command that prints a candidate, as the function of a pool."""

from collections.abc import Callable
from typing import Any

from armwise.cli.scoring_command import ScoringCommand, command_words
from armwise.errors import ArmwiseError


def drawing(draw: str, runner: ScoringCommand) -> Callable[[Any], str]:
    words = command_words("--draw", draw)

    def candidate(rng: Any) -> str:
        seed = str(rng.integers(2**31))
        if not (line := runner.last_line([word.replace("{seed}", seed) for word in words])):
            raise ArmwiseError("the --draw command printed nothing, but its last line must be a candidate")
        return line

    return candidate
