"""A backtest in words."""

import math
import textwrap
from html import escape
from typing import TYPE_CHECKING

from armwise.results.grids import aligned, html_table
from armwise.results.wording import counted, percent

if TYPE_CHECKING:
    from armwise.results.backtest import Backtest, Estimate

NAMES = {
    "self_normalised": "self-normalised",
    "doubly_robust": "doubly robust",
    "inverse_propensity": "inverse propensity",
    "replay": "replay",
}
_HEADLINES = {
    "better": "{} would have done better than the log",
    "worse": "{} would have done worse than the log",
    "unclear": "The log does not show whether {} is better or worse",
    "withheld": "This log cannot say what {} would have earned",
}
_ADVICE = {
    "better": "It is worth trying live. If it was picked from many by this same log, expect less.",
    "worse": "On this evidence, keep the policy that made the log.",
    "unclear": "This does not mean that they are equal. More traffic, or a live test, would narrow the range.",
    "withheld": "Log more traffic in which every arm has a fair chance (in armwise, set min_share), or test it live.",
}


class Words:
    """Numbers get the digits that tell the policy from the log. Rates are percentages, and their gaps are points."""

    def __init__(self, result: "Backtest") -> None:
        self.result, self._unit = result, 100 if result._rates else 1
        first = result.estimate
        sizes = [abs(size) * self._unit for size in (first.high - first.low, result.logged) if abs(size) > 0]
        self._digits = max(1 - math.floor(math.log10(min(sizes, default=1.0))), 1 if result._rates else 0)
        self._digits += bool(result.withheld) and not result._rates

    def value(self, reward: float) -> str:
        return "–" if math.isnan(reward) else self._number(reward, "") + "%" * self.result._rates

    def gap(self, reward: float) -> str:
        return "–" if math.isnan(reward) else self._number(reward, "+")

    def tick(self, reward: float) -> str:
        return f"{self._unit * reward:,.6g}" + "%" * self.result._rates

    def _number(self, reward: float, sign: str) -> str:
        plain = self._digits < 10 and abs(reward) < 1e15
        return format(reward * self._unit, f"{sign}z,.{self._digits}f" if plain else f"{sign}.6g")

    def span(self, one: "Estimate") -> str:
        return "" if math.isnan(one.value) else f"{self.value(one.low)} to {self.value(one.high)}"

    def gap_span(self, one: "Estimate") -> str:
        return "" if math.isnan(one.value) else f"{self.gap(one.difference_low)} to {self.gap(one.difference_high)}"

    @property
    def headline(self) -> str:
        said = _HEADLINES[self.result.verdict].format(self.result.policy)
        return said[0].upper() + said[1:]

    @property
    def advice(self) -> str:
        flattered = self.result.in_sample and self.result.verdict == "unclear"
        return "Judge it on rows that it has not learned from." if flattered else _ADVICE[self.result.verdict]

    @property
    def confidence(self) -> str:
        return percent(1 - self.result.delta)

    @property
    def sentences(self) -> list[str]:
        result, first = self.result, self.result.estimate
        if result.withheld:
            return list(result.withheld)
        points = " percentage points" if result._rates else ""
        return [
            f"It would have averaged about {self.value(first.value)} ({self.span(first)}), where the log averaged "
            f"{self.value(result.logged)}.",
            f"The difference is {self.gap(first.difference)}{points} ({self.gap_span(first)}).",
            f"Ranges have {self.confidence} confidence{', and lower is better' if result.minimize else ''}.",
        ]

    @property
    def support(self) -> str:
        result = self.result
        if len(result.estimates) == 1:
            return f"{counted(result.rows, 'row')}, of which the replay used {result.effective_size:,.0f}."
        return (
            f"{counted(result.rows, 'row')}, worth {result.effective_size:,.1f} for this policy. The mean weight is "
            f"{result.mean_weight:.3g}, and the largest {result.largest_weight:,.4g}."
        )

    @property
    def guarantee(self) -> str:
        if self.result.guaranteed is None:
            return ""
        low, high = map(self.value, self.result.guaranteed)
        return f"With no approximation, and allowing for heavier rows than any seen, the range is {low} to {high}."


def _rows(words: Words) -> list[list[str]]:
    result = words.result
    header = ["method", "estimate", f"{words.confidence} range", "difference", "range", "effective rows", ""]
    rows = [
        [
            *(NAMES[name], words.value(one.value), words.span(one), words.gap(one.difference), words.gap_span(one)),
            *(f"{one.effective_size:,.0f}", "read this first" * (name == result.recommended)),
        ]
        for name, one in result.estimates.items()
    ]
    return [] if result.withheld else [header, *rows]


def _paragraphs(words: Words) -> tuple[list[str], list[str]]:
    """Those above the table, and those below it."""
    result = words.result
    assumed = [] if result.withheld else [f"Assumed: {' '.join(result.assumptions)}"]
    below = [f"{words.support} {words.guarantee}".strip(), *(f"Note: {note}" for note in result.notes), *assumed]
    return [f"{words.headline}.", " ".join(words.sentences), words.advice], below


def text(result: "Backtest") -> str:
    words = Words(result)
    above, below = (
        "\n".join(textwrap.fill(paragraph, 100, break_on_hyphens=False) for paragraph in paragraphs)
        for paragraphs in _paragraphs(words)
    )
    table = "\n".join(line.rstrip() for line in aligned(_rows(words)).splitlines())
    return "\n\n".join(filter(None, [above, table, below]))


def html(result: "Backtest") -> str:
    words = Words(result)
    above, below = ("".join(f"<p>{escape(p)}</p>" for p in some) for some in _paragraphs(words))
    return above + html_table(_rows(words)) + below
