"""What a replayed search cost, beside the cost of the whole table."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class ReplayCost:
    evaluations: int
    arms: int
    examples: int
    set_aside: list[str]

    @property
    def full_table(self) -> int:
        return self.arms * self.examples

    @property
    def share(self) -> float:
        return self.evaluations / self.full_table

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"full_table": self.full_table, "share": self.share}

    def __str__(self) -> str:
        return (
            f"The search used {self.evaluations:,} of the table's {self.full_table:,} scores ({self.share:.1%}): "
            f"{self.arms:,} arms on {self.examples:,} examples."
        )
