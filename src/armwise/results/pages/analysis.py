"""What a report on an export adds: ship, drop or wait, with lifts, guardrails, segments and health checks."""

import math
from typing import Any

from armwise.results.analysis import Analysis
from armwise.results.comparisons import BREACHED, HOLDS, SHOWN, UNDECIDED, Lift, leading, signed
from armwise.results.health import FAILED, OK
from armwise.results.pages import charts
from armwise.results.pages.style import Style
from armwise.results.pages.summary import Summary
from armwise.results.wording import counted

_TONES = {"ship": "good", "drop": "bad", "wait": "wait", "inconclusive": "idle", "withheld": "bad"}
_RAILS = {HOLDS: "Holds", BREACHED: "Broken", UNDECIDED: "Not shown safe"}
_LIFTS = {"better": "better than the control", "worse": "worse than the control", UNDECIDED: "could be either"}


def sections(result: Analysis, style: Style, usual: Summary) -> dict[str, Any]:
    """The values of the templates for an analysis, which replace those of the same name."""
    places = {name: arm for arm, name in enumerate(result._ranking.names)}
    lifts = result._lifts[:SHOWN]
    relative = all(math.isfinite(lift.lift_high - lift.lift_low + lift.lift) for lift in lifts)
    spans = [lift[4:7] if relative else lift[1:4] for lift in lifts]
    ends = [end for span in spans for end in span if math.isfinite(end)] + [0.0]
    tick = (lambda share: f"{100 * share:+.6g}%" if share else "0") if relative else style.tick
    rails = leading(result._rails)
    return {
        "summary": _summary(result, usual),
        "analysis": result,
        "lifts": [_lift(lift, span, relative, places, style) for lift, span in zip(lifts, spans, strict=True)],
        "lift_scale": charts.axis(min(ends), max(ends), tick, steps=3) if max(ends) > min(ends) else None,
        "rails": [
            (rail, style.name(places[rail.arm]), _RAILS[rail.state], rail.guardrail in result._rates) for rail in rails
        ],
        "more_lifts": len(result._lifts) - len(lifts),
        "more_rails": len(result._rails) - len(rails),
        "checks": sorted(result.health, key=lambda check: (check.state != FAILED, check.state == OK)),
        "signed": _signed,
        "shares": [
            (style.name(places[arm]), share)
            for arm, share in sorted((result.next_split or {}).items(), key=lambda item: -item[1])[:SHOWN]
        ],
    }


def _summary(result: Analysis, usual: Summary) -> Summary:
    headline, *reasons = result.recommendation
    advice = {
        "ship": "The test can stop.",
        "drop": "The test can stop.",
        "inconclusive": "The test is over. A larger one would be needed to tell.",
        "withheld": "Fix the cause, and analyse again.",
    }.get(result.verdict, f"Keep it running. {result.need}")
    goal = result._ranking.setup.goal
    lead = [f"{result._ranking.in_words()} {'wins' if result.decided and not goal.epsilon else 'leads'}."] * goal.single
    warnings = sum(check.state != OK for check in result.health)
    if result.verdict == "withheld":
        reasons = [check.message for check in result.health if check.state == FAILED]
    elif warnings:
        advice += f" First read the {counted(warnings, 'warning')} under the health checks."
    leader = result._ranking.names[result._ranking.order[0]]
    harms = not result.decided and any(rail.arm == leader and rail.state == BREACHED for rail in result._rails)
    sentences = reasons if result.verdict == "withheld" or harms else [*reasons, *lead, *usual.sentences]
    return Summary(_TONES[result.verdict], result.verdict, headline, sentences, advice)


def _lift(lift: Lift, span: Any, relative: bool, places: dict[str, int], style: Style) -> dict[str, Any]:
    def shown(value: float) -> str:
        return f"{value:+.1%}" if relative else _signed(value, style.rates)

    value, low, high = span
    return {
        "name": style.name(places[lift.arm]),
        "colour": style.colour(places[lift.arm]),
        "state": _LIFTS[lift.state],
        "text": shown(value) if math.isfinite(value) else "–",
        "range": f"{shown(low)} to {shown(high)}" if math.isfinite(high - low) else "too little data",
        "difference": _signed(lift.difference, style.rates) if relative else "",
        "estimate": value,
        "low": low,
        "high": high,
    }


def _signed(value: float, rate: bool = False) -> str:
    if not math.isfinite(value):
        return "–"
    return f"{100 * value:+.3g} points" if rate else signed(value)
