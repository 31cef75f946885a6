"""A plan in words, for a terminal or a notebook."""

import math
import textwrap
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from armwise.results import wording
from armwise.results.grids import aligned, html_table
from armwise.results.wording import counted, label, listed, percent

if TYPE_CHECKING:
    from armwise.results.plan import Forecast, Plan, Workings

_SHOWN = 12
_WIDTH = 100
_DRAWN = "{runs} go on from the evidence so far, each with means drawn from what the rewards allow."
_METHODS = {
    "simulated": "The forecast is from {runs} of armwise itself.",
    "few": "The forecast is an extrapolation: there was time for only {runs} of armwise itself, so its spread is that "
    "of a random walk.",
    "miniature": "The forecast is an extrapolation: {runs} of armwise on the same problem with wider gaps or fewer "
    "arms, scaled up by the characteristic times.",
    "formula": "The forecast is a rough extrapolation from the characteristic time, as armwise itself could not be "
    "simulated in the time allowed or from what was given. Trust only its order of size.",
    "played on": f"In the forecast, {_DRAWN}",
    "played on in part": f"In the forecast, {_DRAWN} The longer ones are extrapolated.",
    "projected": f"The forecast is an extrapolation: {_DRAWN} Those that are long are finished by a random walk.",
    "tie": "No number of samples settles a tie.",
    "decided": "Nothing is left to do.",
}


def method(forecast: "Forecast", endless: bool) -> str:
    kind, runs = forecast.method, forecast.runs or len(forecast.samples)
    sentence = _METHODS[kind].format(runs=counted(runs, "run"))
    return sentence + (" More than one in ten ran out of examples." if endless and kind != "tie" else "")


def text(plan: "Plan", workings: "Workings") -> str:
    costs, arms = (aligned(rows, ends_in_words=False) for rows in (_costs(plan, workings), _arms(plan, workings)))
    paragraphs = [textwrap.fill(_headline(plan, workings), _WIDTH), costs, "\n".join([arms, *_rest(workings)])]
    return "\n\n".join(filter(None, paragraphs + [textwrap.fill(note, _WIDTH) for note in _notes(plan, workings)]))


def html(plan: "Plan", workings: "Workings") -> str:
    notes = "".join(f"<p>{escape(note)}</p>" for note in (*_rest(workings), *_notes(plan, workings)))
    tables = html_table(_costs(plan, workings)) + html_table(_arms(plan, workings))
    return f"<p><b>{escape(_headline(plan, workings))}</b></p>{tables}{notes}"


def _headline(plan: "Plan", workings: "Workings") -> str:
    (median, p90), so_far = plan.samples, counted(plan.so_far or 0, "sample")
    if workings.forecast.method == "decided":
        return f"Decided after {so_far}: no more are needed."
    if workings.forecast.method == "tie":
        return (
            f"This would never end, because of a tie that involves {_tied(workings)}. Give the goal an epsilon: the "
            "largest difference that does not matter to you."
        )
    if median == math.inf:
        return "The examples are likely to run out before the verdict. Use more of them, or a larger epsilon."
    days = f" ({_days(plan.days.median)} days)" if plan.days else ""
    tail = f"nine times in ten at most {_count(p90)}" if p90 < math.inf else "but the examples may run out"
    if plan.so_far is not None:
        return f"After {so_far}, expect about {_count(median)} more{days}, {tail}."
    claim = workings.question.headline(workings.question.spelled(workings.chosen, wording))
    return f"Expect about {_count(median)} samples{days}, {tail}, to find: {claim}."


def _tied(workings: "Workings") -> str:
    shares = workings.shares
    return listed(
        [workings.names[arm] for arm in np.flatnonzero(shares > 0.5 * shares.max() / len(shares) ** 0.5).tolist()]
    )


def _costs(plan: "Plan", workings: "Workings") -> list[list[str]]:
    if workings.forecast.method in ("tie", "decided"):
        return []
    more, whole = ("", "") if plan.so_far is None else (" still to come", ", in all")
    rows = {f"armwise, median{more}": plan.samples.median, f"armwise, 90%{more}": plan.samples.p90}
    rows[f"fixed-size even split, {percent(plan.power)} power{whole}"] = plan.fixed_size
    if workings.sharp:
        rows[f"lower bound on any method's mean{whole}"] = plan.lower_bound
    if plan.per_day is None:
        return [["", "samples"], *([name, _count(samples)] for name, samples in rows.items())]
    days = [*(plan.days or ()), plan.fixed_size / plan.per_day, plan.lower_bound / plan.per_day]
    named = zip(rows.items(), days, strict=False)
    return [["", "samples", "days"], *([name, _count(samples), _days(time)] for (name, samples), time in named)]


def _arms(plan: "Plan", workings: "Workings") -> list[list[str]]:
    names, values, shares = workings.names, workings.values, workings.shares
    shown = np.argsort(-shares, kind="stable")[:_SHOWN] if len(shares) > _SHOWN else range(len(shares))
    rows = ([label(names[arm]), f"{values[arm]:.6g}", f"{round(100 * shares[arm], 9):#.3g}%"] for arm in shown)
    return [["arm", "supposed" if plan.so_far is None else "estimate", "best share"], *rows]


def _rest(workings: "Workings") -> list[str]:
    if (hidden := len(workings.names) - _SHOWN) <= 0:
        return []
    rest = round(100 * np.sort(workings.shares)[:hidden].sum(), 9)
    return [f"... and {counted(hidden, 'more arm')}, with {rest:.3g}% in all."]


def _notes(plan: "Plan", workings: "Workings") -> list[str]:
    if workings.forecast.method in ("tie", "decided"):
        return []
    time = plan.characteristic_time
    if time == math.inf:
        tied = _tied(workings)
        first = f"The estimates have a tie that involves {tied}. If the means do too, only an epsilon would end it."
    else:
        within = max(plan.gap, 1e-6) * 100
        first = f"The characteristic time is {time:,.1f}, proven to be within {within:.2g}% of the best."
    return [f"{first} {plan.method}", *plan.notes]


def _count(samples: float) -> str:
    """Three figures, as no more are known."""
    return "no end" if samples == math.inf else f"{float(f'{samples:.3g}'):,.0f}"


def _days(days: float) -> str:
    return _count(days) if days >= 100 else f"{days:.1f}" if days >= 1 else f"{days:.2g}"
