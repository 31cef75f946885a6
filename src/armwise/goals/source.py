"""What a question needs of the layers above it, which it may not import."""

from collections.abc import Sequence
from typing import Any, Protocol

from armwise.models.model import Model


class Source(Protocol):
    """A made-up problem's truth, beyond its means. See `Problem`."""

    @property
    def model(self) -> Model: ...

    @property
    def laws(self) -> Sequence[Any] | None: ...

    @property
    def truth(self) -> Any: ...


class Words(Protocol):
    """Users' names as they appear in a sentence. It is `results.wording.Labels`."""

    def label(self, arm: object) -> str: ...

    def quoted(self, arm: object) -> str: ...

    def listed(self, arms: Sequence[object]) -> str: ...

    def counted(self, number: int, noun: str) -> str: ...
