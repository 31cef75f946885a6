"""What the one float that the ledger holds for a decision stands for."""

from typing import NamedTuple, Protocol

from armwise.numerics.parts import part


class Reader(Protocol):
    def reward(self, arm: int, entry: float) -> float:
        """The reward in a ledger's entry."""

    def news(self, entry: float, score: float) -> float:
        """What the posterior hears of it."""


@part
class Rewards(NamedTuple):
    """Entries that are the rewards themselves."""

    unused: bool = False  # a part needs a field

    def reward(self, arm: int, entry: float) -> float:
        return entry

    def news(self, entry: float, score: float) -> float:
        return score
