"""Predicted rewards for the doubly robust estimate. No prediction comes from a model that has seen its row or slate."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from armwise.jobs.backtesting.grouping import Shares, groups
from armwise.jobs.backtesting.targets import Target
from armwise.numerics.state import Floats, Ints
from armwise.tables.decision_log import DecisionLog

_Predict = Callable[[Ints, Ints], Floats]  # from kinds of row, and an arm for each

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
    fields = [column for _, column in log.contexts.items()]
    categorical = [column.dtype.kind != "f" for column in fields]
    columns = [_coded(c) if kind else c.to_numpy() for c, kind in zip(fields, categorical, strict=True)]
    group = np.zeros(len(log), int) if target.group is None else target.group
    kind, first = groups(*columns, log.position, group, log.arm)  # rows of one kind and fold get the same predictions
    known = np.column_stack([*(column[first] for column in columns), _coded(log.position)[first]])
    arm, group, codes = log.arm[first], group[first], np.zeros(len(target.arms))
    if target.shares is not None:
        codes[:] = np.nan
        codes[arm] = _coded(log.arm)[first]

    def features(kinds: Ints, arms: Ints) -> Floats:
        return np.column_stack([codes[arms], known.take(kinds, axis=0)])

    fold = (rng.permutation(len(log)) if log.slate is None else rng.permutation(log.slate[-1] + 1)[log.slate]) % FOLDS
    logged, direct = np.zeros((2, len(log)))
    for held in range(FOLDS):
        rows, others = np.flatnonzero(fold == held), rng.permutation(np.flatnonzero(fold != held))[:_MOST_LEARNED]
        seen, rewards = features(kind[others], log.arm[others]), log.reward[others]
        model = _trees(seen, rewards, [True, *categorical, True], rng) if fields else _means(seen, rewards)

        def predict(kinds: Ints, arms: Ints, model: Callable[[Floats], Floats] = model) -> Floats:
            cases = features(kinds, arms)
            case, first = groups(*cases.T)
            return model(cases[first])[case] if len(kinds) else np.zeros(0)

        place, kinds = pd.factorize(kind[rows])
        logged[rows] = direct[rows] = predict(kinds, arm[kinds])[place]
        if target.shares is not None:
            case, one = groups(*known[kinds].T, group[kinds])
            if np.diff(target.shares.starts)[group[kinds[one]]].sum() <= max(_MOST_PREDICTED, len(rows)):
                direct[rows] = _averaged(predict, target.shares, kinds[one], group[kinds[one]])[case][place]
            else:
                direct[rows] = _drawn(predict, target.shares, kind[rows], group[kind[rows]], rng)
    return logged, direct


def _averaged(predict: _Predict, table: Shares, kinds: Ints, group: Ints) -> Floats:
    """The prediction over the target's arms."""
    entries, owners = table.of(group)
    parts = table.values[entries] * predict(kinds[owners], table.arms[entries])
    return np.bincount(owners, parts, len(kinds)).astype(float)


def _drawn(predict: _Predict, table: Shares, kinds: Ints, group: Ints, rng: np.random.Generator) -> Floats:
    """If the target's arms are too many, one drawn for each row has the same mean."""
    edges = np.r_[0, np.cumsum(table.values)]
    start, end = edges[table.starts[group]], edges[table.starts[group + 1]]
    drawn = np.searchsorted(edges, start + rng.random(len(kinds)) * (end - start), "right") - 1
    return np.asarray((end - start) * predict(kinds, table.arms[np.minimum(drawn, len(table.arms) - 1)]))


def _coded(column: "pd.Series[str] | Ints") -> Floats:
    """Categories by how common they are. Rare ones count as missing."""
    codes = column if isinstance(column, np.ndarray) else pd.factorize(column, sort=True)[0] + 1
    ranks = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return np.where(ranks < _MOST_CATEGORIES, ranks, np.nan)[codes]


def _means(cases: Floats, rewards: Floats) -> Callable[[Floats], Floats]:
    """Without contexts: the mean of each arm in each position, drawn towards the mean of all."""

    def cells(cases: Floats) -> Ints:
        arm, position = np.fmin(cases, _MOST_CATEGORIES).astype(int).T
        return np.asarray(arm * (_MOST_CATEGORIES + 1) + position)

    mean, size = rewards.mean(), (_MOST_CATEGORIES + 1) ** 2
    seen = cells(cases)
    total, count = (np.bincount(seen, values, size) for values in (rewards - mean, None))
    return lambda cases: np.asarray(mean + total[cells(cases)] / (count[cells(cases)] + _SHRINKAGE))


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
