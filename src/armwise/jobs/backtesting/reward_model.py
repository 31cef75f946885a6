"""Predicted rewards for the doubly robust estimate. No prediction comes from a model that has seen its row or slate."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from armwise.jobs.backtesting.targets import Target, groups
from armwise.numerics.state import Floats, Ints
from armwise.tables.decision_log import DecisionLog

FOLDS = 3
_MOST_LEARNED = 100_000  # rows for one model
_MOST_PREDICTED = 300_000  # pairs of a context and an arm, in one fold
_MOST_CATEGORIES = 250
_SHRINKAGE = 20.0  # rows at the mean that a cell or a leaf starts with
_FEWEST = 100  # rows from which trees learn more than a mean


def predictions(log: DecisionLog, target: Target, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For each row, the predicted reward of its logged arm, and of the target.

    If the target's other shares are unknown, the model is not told the arm, and the two are the same.
    """
    frame = log.contexts.set_axis(range(log.contexts.shape[1]), axis="columns").assign(position=log.position)
    categorical = [column.dtype.kind != "f" for _, column in frame.items()]
    columns = [_coded(c) if kind else c.to_numpy() for (_, c), kind in zip(frame.items(), categorical, strict=True)]
    known = np.column_stack(columns)
    codes = np.zeros(len(target.arms))
    if target.group is not None:
        codes[:] = np.nan
        codes[log.arm] = _coded(pd.Series(log.arm))
    slate = np.arange(len(log)) if log.slate is None else log.slate
    fold, (logged, direct) = rng.permutation(slate[-1] + 1)[slate] % FOLDS, np.zeros((2, len(log)))
    for held in range(FOLDS):
        rows, others = np.flatnonzero(fold == held), rng.permutation(np.flatnonzero(fold != held))[:_MOST_LEARNED]
        seen, rewards = np.column_stack([codes[log.arm[others]], known[others]]), log.reward[others]
        model = _trees(seen, rewards, [True, *categorical], rng) if log.contexts.shape[1] else _means(seen, rewards)

        def predict(rows: Ints, arms: Ints, model: Callable[[Floats], Floats] = model) -> Floats:
            cases = np.column_stack([codes[arms], known[rows]])
            case, first = groups(pd.DataFrame(cases))
            return model(cases[first])[case] if len(rows) else np.zeros(0)

        logged[rows] = predict(rows, log.arm[rows])
        direct[rows] = logged[rows] if target.group is None else _averaged(predict, target, known, rows, rng)
    return logged, direct


def _averaged(
    predict: Callable[[Ints, Ints], Floats], target: Target, known: Floats, rows: Ints, rng: np.random.Generator
) -> Floats:
    """The prediction over the target's arms. If they are too many, one drawn for each row has the same mean."""
    assert target.group is not None
    case, first = groups(pd.DataFrame(known[rows]).assign(group=target.group[rows]))
    table, group = target.shares, target.group[rows]
    if np.diff(table.indptr)[group[first]].sum() <= max(_MOST_PREDICTED, len(rows)):
        pairs = table[group[first]].tocoo()
        parts = pairs.data * predict(rows[first][pairs.row], pairs.col)
        return np.bincount(pairs.row, parts, len(first))[case].astype(float)
    edges = np.r_[0, np.cumsum(table.data)]
    start, end = edges[table.indptr[group]], edges[table.indptr[group + 1]]
    drawn = np.searchsorted(edges, start + rng.random(len(rows)) * (end - start), "right") - 1
    return np.asarray((end - start) * predict(rows, table.indices[np.minimum(drawn, table.nnz - 1)]))


def _coded(column: "pd.Series[int]") -> Floats:
    """Categories by how common they are. Rare ones count as missing."""
    codes = pd.factorize(column, sort=True)[0]
    ranks = np.argsort(np.argsort(-np.bincount(codes + 1), kind="stable"))[codes + 1]
    return np.where(ranks < _MOST_CATEGORIES, ranks, np.nan)


def _means(cases: Floats, rewards: Floats) -> Callable[[Floats], Floats]:
    """Without contexts: the mean of each arm in each position, drawn towards the mean of all."""

    def cells(cases: Floats) -> Ints:
        arm, position = np.nan_to_num(cases, nan=_MOST_CATEGORIES).astype(int).T
        return np.asarray(arm * (_MOST_CATEGORIES + 1) + position)

    mean, size = rewards.mean(), (_MOST_CATEGORIES + 1) ** 2
    total, count = (np.bincount(cells(cases), values, size) for values in (rewards - mean, None))
    return lambda cases: np.asarray(mean + (total / (count + _SHRINKAGE))[cells(cases)])


def _trees(
    cases: Floats, rewards: Floats, categorical: list[bool], rng: np.random.Generator
) -> Callable[[Floats], Floats]:
    varied = np.fmax.reduce(cases, axis=0) > np.fmin.reduce(cases, axis=0)
    if len(rewards) < _FEWEST or not varied.any() or not (spread := float(np.ptp(rewards))):
        return lambda cases: np.full(len(cases), rewards.mean())
    from sklearn.ensemble import HistGradientBoostingRegressor

    trees = HistGradientBoostingRegressor(
        learning_rate=0.2,
        max_iter=60,
        max_leaf_nodes=15,
        l2_regularization=_SHRINKAGE,
        categorical_features=np.array(categorical)[varied],
        early_stopping=True,
        n_iter_no_change=3,
        random_state=int(rng.integers(1 << 31)),
    ).fit(cases[:, varied], (rewards - rewards.min()) / spread)
    return lambda cases: rewards.min() + spread * np.clip(trees.predict(cases[:, varied]), 0, 1)
