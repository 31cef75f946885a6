"""Read an A/B/n export as sums, however long it is."""

from dataclasses import replace
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.models.model import Model
from armwise.tables.export_query import Query
from armwise.tables.measures import Groups, Measure
from armwise.tables.outcomes import HOUR, Columns, Metric, Outcomes, Units
from armwise.tables.reader import Source, Table, listing, open_table

MOST_ARMS, MOST_SEGMENTS, MOST_GROUPS, MOST_CELLS = 100_000, 200, 1_000_000, 5_000_000
MOST_VALUES = 20_000_000


def read_export(source: Source, columns: Columns, model: Model | None) -> Outcomes:
    """`model` is the reward's. Without one, and for guardrails, it follows from whether the values are all 0 or 1."""
    with open_table(source) as table:
        table.limit_memory()
        query = Query(table, columns, model)
        groups = _groups(table, query)
        if "sketch" in groups and _shows_repeats(groups["sketch"], query.sketched):
            query = Query(table, replace(columns, unit=query.likely_unit), model)
            groups = _groups(table, query)
        for measure in query.measures:
            measure.check(groups)
        notes = [*table.notes, *query.check(groups)]
        if columns.count is not None and (lines := int(groups["lines"].max())) > 2:
            added = f"Up to {lines:,} rows of one arm were added together."
            notes.append(f"{added} If they are running totals, keep only the latest.")
        units, kept = None, groups["n"] > 0
        if query.unit is not None:
            crossed, kept = groups["crossed"].astype(bool), kept & ~groups["crossed"].astype(bool)
            counts = int(groups["repeated"][~crossed].sum()), int(groups["n"][crossed].sum())
            units = Units(query.unit, *counts, query.repeats)
        if not kept.any():
            raise ArmwiseError(f"{table.label} has no usable rows. Check that each unit is in one arm, with a reward.")
        groups = {name: values[kept] for name, values in groups.items()}
        arms = sorted(set(groups["arm"]))
        _check_sizes(table, arms, groups)
        whole = _gathered(groups, arms, query.measures)
        metrics = [
            replace(metric, outliers=measure.outliers(groups, arms, metric.cells, query.rows, query.arm_sql))
            for metric, measure in zip(whole.metrics, query.measures, strict=True)
        ]
        segments = {
            name: _gathered(
                {key: values[groups["segment"] == name] for key, values in groups.items()},
                arms,
                query.measures,
                whole.metrics,
            )
            for name in sorted(set(groups.get("segment", ())))
        }
        whole = replace(
            whole, metrics=metrics, units=units, likely_count=query.likely_count, notes=tuple(notes), segments=segments
        )
        return _with_values(table, query, whole) if columns.each_value else whole


def _with_values(table: Table, query: Query, whole: Outcomes) -> Outcomes:
    if (rows := whole.counts.sum()) > MOST_VALUES:
        raise ArmwiseError(f"This question reads at most {MOST_VALUES:,} rows, not {rows:,.0f}. Give a random sample.")
    segment, kept = "segment" if whole.segments else "''", "NOT crossed" if whole.units else "true"
    found = table.query(f"SELECT {segment}, arm, list(x0) FROM ({query.rows}) WHERE {kept} GROUP BY ALL")
    lists = {(name, arm): np.array(values) for name, arm, values in found}

    def given(part: Outcomes, names: list[str]) -> Outcomes:
        values = (np.sort(np.concatenate([lists.get((name, arm), []) for name in names])) for arm in part.arms)
        return replace(part, metrics=[replace(part.metrics[0], values=tuple(values)), *part.metrics[1:]])

    segments = {name: given(part, [name]) for name, part in whole.segments.items()}
    return replace(given(whole, list(segments) or [""]), segments=segments)


def _groups(table: Table, query: Query) -> Groups:
    rows = table.query(f"{query.statement} LIMIT {MOST_GROUPS + 1}")
    if len(rows) > MOST_GROUPS:
        raise ArmwiseError(
            f"{table.label} has over {MOST_GROUPS:,} combinations of arm, hour and segment, the limit. Check that the "
            "arm column names variants, or give times as dates."
        )
    if not rows:
        raise ArmwiseError(f"Every row of {table.label} lacks a reward. Check the column.")
    texts = ("arm", "segment", "sketch")
    return {
        name: np.fromiter(values, object) if name in texts else np.array(values, float)
        for name, values in zip(query.names, zip(*rows, strict=True), strict=True)
    }


def _shows_repeats(sketches: Any, size: int) -> bool:
    """Each group kept its least hashes of the ids, so below the lowest full sketch's end they are all there."""
    sketches = [sketch for sketch in sketches if sketch]
    end = min((sketch[-1] for sketch in sketches if len(sketch) == size), default=2**64)
    sample = [value for sketch in sketches for value in sketch if value <= end]
    return len(set(sample)) < len(sample)


def _check_sizes(table: Table, arms: list[str], groups: Groups) -> None:
    if len(arms) > MOST_ARMS:
        raise ArmwiseError(
            f"{table.label} has {len(arms):,} arms, and the limit is {MOST_ARMS:,}. Check the arm column."
        )
    if len(segments := sorted(set(groups.get("segment", ())))) > MOST_SEGMENTS:
        raise ArmwiseError(
            f"There are {len(segments):,} segments ({listing(segments, 3)}), past the limit of {MOST_SEGMENTS}."
        )
    if (cells := len(arms) * len(set(groups["hour"])) * (1 + len(segments))) > MOST_CELLS:
        raise ArmwiseError(
            f"Arms × hours × segments is {cells:,}, and the limit is {MOST_CELLS:,}. Give times as dates."
        )


def _gathered(groups: Groups, arms: list[str], measures: list[Measure], like: list[Metric] | None = None) -> Outcomes:
    """A segment keeps the models of the whole, which are `like`."""
    hours, periods = np.unique(groups["hour"], return_inverse=True)
    places = {arm: place for place, arm in enumerate(arms)}
    where, shape = (periods, np.array([places[arm] for arm in groups["arm"]])), (len(hours), len(arms))

    def gather(values: Any, combine: np.ufunc = np.add, start: float = 0.0) -> Any:
        combine.at(out := np.full(shape, start), where, values)
        return out

    models = [metric.model for metric in like] if like else [measure.model_for(groups) for measure in measures]
    metrics = [
        Metric(measure.name, model, measure.cells(groups, model, gather))
        for measure, model in zip(measures, models, strict=True)
    ]
    chances = None
    if "least_p" in groups:
        chances = np.array([gather(groups["least_p"], np.fmin, np.nan), gather(groups["most_p"], np.fmax, np.nan)])
    times, clocked = (hours * HOUR, bool(groups["clocked"].any())) if "clocked" in groups else (None, False)
    return Outcomes(arms, metrics, times, clocked, chances, measures[0].totals)
