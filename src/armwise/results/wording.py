"""Numbers and users' names, as they appear in sentences and on a terminal."""

import functools
import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `--help` loads this file
    from numpy.typing import NDArray

LONGEST = 48  # characters of a name that is shown whole


def written(arm: object) -> str:
    """An arm as text of any length. A mapping is a pool's settings."""
    if isinstance(arm, Mapping):
        arm = ", ".join(f"{key}={f'{value:.4g}' if isinstance(value, float) else value}" for key, value in arm.items())
    return str(arm) if str(arm).strip() else repr(arm)


def escaped(text: str) -> str:
    """Line breaks and terminal escapes are shown, not obeyed."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shared_start(texts: list[str]) -> int:
    """How much of their beginning can be left out, as they all have it. It ends with a word if it can."""
    shared = os.path.commonprefix(texts) if len(texts) > 1 else ""  # noqa: RUF071 (these are not paths)
    return max(shared.rfind("\n"), shared.rfind(" ", 0, max(len(shared) - 3, 0))) + 1 or max(len(shared) - 10, 0)


def excerpt(text: str, start: int, length: int, dots: str = "...") -> str:
    words = escaped(" ".join(text[start : start + length].split()))
    return f"{dots * (start > 0)}{words}{dots * (len(text) > start + length)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Labels:
    """Arms on one short line each. A long name keeps its two ends, unless that makes two of `names` look alike.

    Then each long one gets its number in `names`, from 1, and is cut to where they start to differ.
    """

    counted = staticmethod(counted)

    def __init__(self, names: "Sequence[object] | NDArray[Any]" = ()) -> None:
        self._names = names

    def label(self, arm: object) -> str:
        return "".join(self._parts(arm))

    def quoted(self, arm: object, noun: str = "arm") -> str:
        number, text = self._parts(arm)
        return f"{number}'{text}'" if isinstance(arm, str) else f"{noun} {number}{text}"

    def listed(self, arms: "Sequence[object] | NDArray[Any]", most: int = 6) -> str:
        return joined(arms, "arm", most, self.quoted)

    def numbered(self, arm: object) -> bool:
        return bool(self._parts(arm)[0])

    def _parts(self, arm: object) -> tuple[str, str]:
        if len(text := written(arm)) <= LONGEST:
            return "", escaped(text)
        numbers, start = self._alike
        if text not in numbers:
            return "", escaped(_ends(text))
        return f"#{numbers[text]} ", excerpt(text, start, LONGEST - 8)

    @functools.cached_property
    def _alike(self) -> tuple[dict[str, int], int]:
        long = {text: number for number, text in enumerate(map(written, self._names), 1) if len(text) > LONGEST}
        return (long, shared_start(list(long))) if len(set(map(_ends, long))) < len(long) else ({}, 0)


def _ends(text: str) -> str:
    return f"{text[: LONGEST // 2]}...{text[3 - LONGEST // 2 :]}"


_ALONE = Labels()
label, quoted, listed = _ALONE.label, _ALONE.quoted, _ALONE.listed


def joined(items: "Sequence[Any] | NDArray[Any]", noun: str, most: int = 6, name: Callable[[Any], str] = str) -> str:
    words = [name(item) for item in items[:most]]
    words += [counted(len(items) - most, f"more {noun}")] if len(items) > most else []
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def rounded_up(value: float) -> float:
    step = 10.0 ** (math.floor(math.log10(value)) - 1) if value > 0 else 1.0
    return math.ceil(value / step - 1e-9) * step


def promise(delta: float, claim: str, assumed: str) -> str:
    return f"With at most a {percent(delta)} chance of error, {claim}, assuming that {assumed}."
