"""A report's charts over time: where traffic went, and how the evidence grew."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.results.pages import charts
from armwise.results.pages.charts import Chart, Series
from armwise.results.pages.ranking import Ranking
from armwise.results.pages.style import Style
from armwise.results.trend import Moment, Trend

_PERIODS = 20


def traffic_chart(trend: Trend, style: Style) -> Chart | None:
    counts = np.array([0 * trend.moments[0].traffic, *(moment.traffic for moment in trend.moments)])
    totals = counts.sum(axis=1)
    if not totals[-1] or len(trend.moments) < 2:
        return None
    periods = int(np.clip(totals[-1] // 40, 1, _PERIODS))  # a period of a few decisions would show only noise
    targets = np.linspace(0, totals[-1], periods + 1)
    edges = np.unique(np.abs(totals[:, None] - targets).argmin(axis=0))
    shares = np.diff(counts[edges], axis=0) / np.diff(totals[edges])[:, None]
    groups = [(style.name(arm), style.colour(arm), trend.slots[[arm]]) for arm in style.leaders]
    groups.append(("All other options", "rest", np.delete(trend.slots, style.leaders)))
    groups.append(("Retired options", "retired", np.delete(np.arange(counts.shape[1]), trend.slots)))
    series = [Series(name, colour, shares[:, slots].sum(axis=1)) for name, colour, slots in groups if len(slots)]
    caption = "Each option’s share of the traffic, from the start to now. A large share is not proof that it is best."
    return charts.stacked("Where the traffic went", caption, totals[edges], series)


def evidence_charts(trend: Trend, ranking: Ranking, style: Style) -> list[Chart]:
    moments = _latest_run(trend.moments)
    samples = np.array([moment.samples for moment in moments], float)
    if not ranking.has_data or not samples[-1] or len(moments) < 2:
        return []
    if ranking.setup.scene.pooled or not (ranking.setup.earns or ranking.setup.goal.single):
        return [chart for chart in [_averages(moments, samples, ranking.measure, style)] if chart and chart.paths]
    if moments[-1].evidence is None:
        found = [_averages(moments, samples, ranking.measure, style), _shortfall(moments, samples, style)]
    else:
        found = [_against(moments, samples, ranking, style), _averages(moments, samples, ranking.measure, style)]
    if ranking.setup.arms > len(style.leaders) and moments[-1].contenders < ranking.setup.arms:
        left = Series("", "ink", np.array([moment.contenders for moment in moments], float))
        caption = "How many options could still be the best."
        found.append(charts.lines("Options left", caption, samples, [left], charts.count_axis(ranking.setup.arms)))
    return [chart for chart in found if chart and chart.paths]


def _latest_run(moments: list[Moment]) -> list[Moment]:
    """From when the examples last started again, up to the verdict, after which evidence stands still."""
    start = max((k for k in range(1, len(moments)) if moments[k].samples < moments[k - 1].samples), default=0)
    end = len(moments) - 1
    while end > start and moments[end - 1].decided and moments[end].decided:
        end -= 1
    return moments[start : end + 1]


def _against(moments: list[Moment], samples: NDArray[Any], ranking: Ranking, style: Style) -> Chart:
    evidence, epsilon = np.array([moment.evidence for moment in moments]), ranking.setup.goal.epsilon
    series = [Series(style.name(arm), style.colour(arm), evidence[:, arm]) for arm in style.leaders[1:]]
    meaning = f"is shown not to beat the leader by more than {style.gap(epsilon)}" if epsilon else "is ruled out"
    caption = f"At 100% an option {meaning}. The verdict comes when every rival is there. This is not a probability."
    title = (
        f"Evidence against the {'closest ' * (ranking.setup.arms > len(style.leaders))}rival{'s' * (len(series) > 1)}"
    )
    return charts.lines(title, caption, samples, series, charts.SHARES)


def _averages(moments: list[Moment], samples: NDArray[Any], measure: str, style: Style) -> Chart | None:
    estimates = np.array([moment.estimate[style.leaders] for moment in moments])
    settled = estimates[samples >= samples[-1] / 10]  # the first few results swing too far to set the scale
    if np.isnan(settled).all():
        return None
    low, high = np.nanmin(settled), np.nanmax(settled)
    y = charts.axis(max(low - (high - low) / 8, 0 if low >= 0 else -np.inf), high + (high - low) / 8, style.tick)
    estimates[np.maximum.accumulate(((estimates < y.low) | (estimates > y.high))[::-1])[::-1]] = np.nan
    series = [Series(style.name(arm), style.colour(arm), estimates[:, k]) for k, arm in enumerate(style.leaders)]
    return charts.lines(
        "Averages" if measure == "average" else "Estimates",
        f"Each {measure} as it stood. Early swings off the scale are left out.",
        samples,
        series,
        y,
    )


def _shortfall(moments: list[Moment], samples: NDArray[Any], style: Style) -> Chart | None:
    gaps = np.array([moment.shortfall for moment in moments])
    known = np.isfinite(gaps) & (samples >= samples[-1] / 20)
    if not known.any() or not gaps[known].max():
        return None
    caption = "The most that the leader of the day could trail the best option by. At zero, it is the best."
    series, y = Series("", "ink", np.where(known, gaps, np.nan)), charts.axis(0, 1.05 * gaps[known].max(), style.tick)
    return charts.lines("Remaining doubt", caption, samples, [series], y)
