"""The report page. Each section is a template in templates/report/, and gets its values here."""

import math
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.results.analysis import Analysis
from armwise.results.pages import charts
from armwise.results.pages.analysis import sections
from armwise.results.pages.progress import evidence_charts, traffic_chart
from armwise.results.pages.rendering import render, write
from armwise.results.pages.style import Style
from armwise.results.pages.summary import summary
from armwise.results.trend import Trend

if TYPE_CHECKING:
    from armwise.results.result import Result

_DRAWN = 12  # arms whose intervals are drawn
_LISTED = 500  # arms in the folded table
_LONGEST_NAME = 5000


def page(result: "Result", title: str | None) -> str:
    ranking, trend, names = result._ranking, result._trend, result._history.names
    if pooled := ranking.setup.scene.pooled:
        names = ranking.names
    if not (ranking.has_data if pooled else ranking.heading == "arm"):
        return render("table.html", title=title, table=result._repr_html_())
    columns = ranking.columns(_LISTED)
    style = Style(ranking, columns["estimate"][:_DRAWN], names, trend.slots)
    traffic = trend.moments[-1].traffic
    rows = [
        {key: values[k] for key, values in columns.items()}
        | {
            "name": style.name(arm),
            "colour": style.colour(arm),
            "share": traffic[trend.slots[arm]] / max(traffic.sum(), 1),
        }
        for k, arm in enumerate(ranking.order[:_LISTED].tolist())
    ]
    retired = np.delete(np.arange(len(names)), trend.slots)
    values: dict[str, Any] = {
        "title": title,
        "result": result,
        "setup": ranking.setup,
        "measure": ranking.measure,
        "style": style,
        "summary": summary(result, ranking, style),
        "one_winner": ranking.setup.earns or ranking.setup.goal.single,
        "doubted": 0 if result.decided else int(ranking.doubted.sum()),
        "waiting": trend.waiting,
        "period": _period(trend),
        "rows": rows[:_DRAWN],
        "more_rows": rows[_DRAWN:],
        "scale": _scale(rows[:_DRAWN], style),
        "retired": [(style.labels[slot], int(traffic[slot])) for slot in retired[:_DRAWN]],
        "more_retired": max(len(retired) - _DRAWN, 0),
        "traffic": traffic_chart(trend, style),
        "evidence": evidence_charts(trend, ranking, style),
        "full_names": [(row, _in_full(row["arm"])) for row in rows[:_DRAWN] if row["name"] != str(row["arm"])],
    }
    if isinstance(result, Analysis):
        values |= sections(result, style, values["summary"])
    return render("report.html", **values)


def save(result: "Result", path: str | os.PathLike[str], title: str | None) -> None:
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".html", ".htm"):
        raise ArmwiseError(f"A report is a web page, so its file must end in .html, unlike {str(path)!r}.")
    write(path, page(result, title))


def _scale(rows: list[dict[str, Any]], style: Style) -> charts.Axis | None:
    """Room for every estimate. An interval far wider than most runs off the edge, so as not to flatten the others."""
    estimate, low, high = (np.array([row[key] for row in rows]) for key in ("estimate", "low", "high"))
    known = np.isfinite(estimate)
    if not known.any():
        return None
    estimate, low, high = estimate[known], low[known], high[known]
    widths = np.sort((high - low)[np.isfinite(high - low)])
    reach = 1.5 * widths[(len(widths) - 1) // 2] if len(widths) else (np.ptp(estimate) or 1.0) / 2
    ends = np.r_[estimate, np.fmax(low, estimate - reach), np.fmin(high, estimate + reach)]
    return charts.axis(ends.min(), ends.max(), style.tick, steps=3)


def _period(trend: Trend) -> str:
    times = [moment.time for moment in trend.moments if math.isfinite(moment.time) and 0 < moment.time < 1e11]
    days = (datetime.fromtimestamp(time, UTC) for time in times[:1] + times[-1:])
    return " to ".join(dict.fromkeys(f"{day.day} {day:%b %Y}" for day in days))


def _in_full(name: object) -> str:
    text = str(name)
    shown = "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text[:_LONGEST_NAME])
    return shown if len(text) <= _LONGEST_NAME else f"{shown}… ({len(text) - _LONGEST_NAME:,} more characters)"
