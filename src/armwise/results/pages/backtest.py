"""A backtest's page."""

import math
from typing import TYPE_CHECKING

from armwise.results.backtest_text import NAMES, Words
from armwise.results.pages import charts
from armwise.results.pages.rendering import render

if TYPE_CHECKING:
    from armwise.results.backtest import Backtest

_LISTED = 12
_STATUS = {
    "better": ("good", "Better"),
    "worse": ("wait", "Worse"),
    "unclear": ("", "Not clear"),
    "withheld": ("wait", "No estimate"),
}
_MEANINGS = {
    "self_normalised": "Reweighted average",
    "doubly_robust": "Corrected prediction",
    "inverse_propensity": "Reweighted total",
    "replay": "Matching rows only",
}


def page(result: "Backtest", title: str | None) -> str:
    words = Words(result)
    shown = [one for one in result.estimates.values() if not math.isnan(one.value)]
    ends = [result.logged, *(end for one in shown for end in (one.low, one.value, one.high))]
    margin = 0.04 * (max(ends) - min(ends))
    return render(
        "backtest.html",
        title=title,
        result=result,
        words=words,
        status=_STATUS[result.verdict],
        methods=[(_MEANINGS[name], NAMES[name], one) for name, one in result.estimates.items()],
        scale=charts.axis(min(ends) - margin, max(ends) + margin, words.tick, steps=3),
        arms=result.arms().head(_LISTED).reset_index().to_dict("records"),
        more_arms=max(len(result._arms["arm"]) - _LISTED, 0),
    )
