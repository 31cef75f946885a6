"""A log of decisions with their chances and rewards: armwise's own history, or anyone's."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from armwise.errors import ArmwiseError
from armwise.models.model import LARGEST_REWARD
from armwise.numerics.state import Floats, Ints
from armwise.tables.log_columns import find_contexts, find_roles, read_cells
from armwise.tables.reader import Source, open_table

MOST_FROM_TOTALS, MOST_POSITIONS = 20_000_000, 1_000
_OPENING = 200
_ANY = -LARGEST_REWARD, LARGEST_REWARD


@dataclass(frozen=True, eq=False)
class DecisionLog:
    """The rows that have a reward and a chance. Arms are known by their text."""

    label: str
    arms: list[str]  # all that the log names, even in rows that were left out
    arm: Ints
    reward: Floats
    probability: Floats
    position: Ints  # 0 is the top, and the only one without slates
    contexts: pd.DataFrame
    offer: Ints  # each row's place in `offers`
    offers: list[list[str]] | None  # the distinct lists of eligible arms, if they were logged
    extras: pd.DataFrame  # the "chance", "choice" and "time", if they were asked for
    opening: dict[int, str]  # the arms of the first decisions by id, which tell whose log this is
    left_out: dict[str, int]  # rows, by reason
    notes: list[str]

    def __len__(self) -> int:
        return len(self.arm)

    @cached_property
    def binary(self) -> bool:
        return bool(((self.reward == 0) | (self.reward == 1)).all())

    @cached_property
    def slate(self) -> Ints | None:
        """Each row's slate, if there are any: a run of rows whose positions rise. It may join unrelated rows."""
        return np.cumsum(np.r_[False, np.diff(self.position) <= 0]) if self.position.any() else None


def read_log(
    source: Source,
    named: Mapping[str, str | None],
    context: Sequence[str] | None,
    *,
    limits: tuple[float, float] | None,
    default_reward: float | None,
    texts: Collection[str] = (),
    arms: int | None = None,
) -> DecisionLog:
    """Read the roles in `named`. The rewards' `limits` and the number of `arms` are given if they are known."""
    if isinstance(source, pd.DataFrame):  # a frame says itself which columns are categories
        kinds = ((str(name), pd.api.types.infer_dtype(column)) for name, column in source.items())
        texts = {*texts, *(name.removeprefix("context.") for name, kind in kinds if kind in ("string", "categorical"))}
    with open_table(source) as table:
        even = named["probability"] == "uniform" and not table.matching(["uniform"])
        roles = find_roles(table, {role: name for role, name in named.items() if not (even and role == "probability")})
        rows, contexts = read_cells(table, roles, find_contexts(table, context, roles), limits or _ANY, texts)
        label, notes = table.label, list(table.notes)
    codes, names = pd.factorize(rows["arm"], sort=True)
    offer, offers = _offers(rows, label)
    if even:
        sizes = np.array([len(listed) for listed in offers])[offer] if offers else arms or len(names)
        rows = rows.assign(probability=1 / sizes)
    single = rows[rows["count"] == 1] if "count" in rows else rows
    ids = single["id"].fillna(-1).astype(int) if "id" in rows else single.index
    opening = dict(zip(ids[:_OPENING], single["arm"][:_OPENING], strict=True))
    kept, reward, left_out = _usable(rows, limits or (0.0, 1.0), default_reward, notes)
    if not len(kept):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise ArmwiseError(f"No row of {label} has both a reward and a chance: {reasons}. A backtest needs both.")
    position = pd.factorize(rows["position"], sort=True)[0] if "position" in rows else np.zeros(len(rows), int)
    if position.max() >= MOST_POSITIONS:
        raise ArmwiseError(
            f"{label} has {position.max() + 1:,} positions, and the limit is {MOST_POSITIONS:,}. If that column is "
            "not a place in a slate, rename it."
        )
    return DecisionLog(
        label=label,
        arms=list(names),
        arm=codes[kept],
        reward=reward,
        probability=np.minimum(rows["probability"].to_numpy()[kept], 1.0),
        position=position[kept],
        contexts=contexts.iloc[kept].reset_index(drop=True),
        offer=offer[kept],
        offers=offers,
        extras=rows.filter(["chance", "choice", "time"]).iloc[kept],
        opening=opening,
        left_out=left_out,
        notes=notes,
    )


def _usable(
    rows: pd.DataFrame, limits: tuple[float, float], default: float | None, notes: list[str]
) -> tuple[Ints, Floats, dict[str, int]]:
    """The rows to use, with a row of totals once for each of its rewards; those rewards; and what was left out."""
    reward = rows["reward"].to_numpy(copy=True)
    count = rows["count"].to_numpy() if "count" in rows else np.ones(len(rows))
    cancelled = (rows["state"] == "cancelled").to_numpy() if "state" in rows else np.zeros(len(rows), bool)
    if default is not None and (empty := np.isnan(reward) & ~cancelled & (count == 1)).any():
        reward[empty] = default
        notes.append(f"Rows without a reward ({empty.sum():,}) were given {default:g}.")
    with np.errstate(invalid="ignore", divide="ignore"):
        means = (reward / count)[count > 0]
    low, high = limits
    unbounded = high >= LARGEST_REWARD or bool(((means < low - 1e-9) | (means > high + 1e-9)).any())
    reasons = {
        "cancelled": cancelled,
        "without a reward": np.isnan(reward) | np.isnan(count),
        "without a chance": rows["probability"].isna().to_numpy(),
        "of totals whose range is unknown": (count > 1) & unbounded,
    }
    left_out, usable = {}, np.ones(len(rows), bool)
    for reason, applies in reasons.items():
        if found := int((applies & usable).sum()):
            left_out[reason], usable = found, usable & ~applies
    kept = np.flatnonzero(usable & (count > 0))
    if (count[kept] == 1).all():
        return kept, reward[kept], left_out
    if (total := count[kept].sum()) > MOST_FROM_TOTALS:
        raise ArmwiseError(f"The log's totals hold {total:,.0f} rewards, past {MOST_FROM_TOTALS:,}. Use fewer splits.")
    notes.append("Each split's totals were read as single rewards, as far apart as their range allows.")
    return *_spread(kept, count[kept].astype(int), reward[kept], low, high, rows["id"].to_numpy()), left_out


def _spread(kept: Ints, count: Ints, total: Floats, low: float, high: float, ids: Floats) -> tuple[Ints, Floats]:
    """Rewards at the ends of the range give each total the widest interval. A split's come in a random order."""
    rows, rank = np.repeat(kept, count), np.arange(count.sum()) - np.repeat(np.cumsum(count) - count, count)
    share = np.clip(np.repeat((total - count * low) / (high - low), count) - rank, 0, 1)
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), ids[rows]))
    return rows[order], (low + share * (high - low))[order]


def _offers(rows: pd.DataFrame, label: str) -> tuple[Ints, list[list[str]] | None]:
    """A cell lists arms as JSON does, or with | or commas between them."""
    if "eligible" not in rows:
        return np.zeros(len(rows), int), None
    codes, cells = pd.factorize(rows["eligible"])
    offers = [list(dict.fromkeys(_listed(cell))) for cell in cells]
    pairs = pd.DataFrame({"offer": codes, "arm": rows["arm"]}).drop_duplicates()
    for row, offer, arm in pairs.itertuples():
        if arm not in offers[offer]:
            raise ArmwiseError(
                f"{label}, data row {row + 1:,}: the arm {arm!r:.60} is not among the eligible ones, "
                f'{cells[offer]!r:.80}. List them as in a|b or ["a", "b"].'
            )
    return codes, offers


def _listed(cell: str) -> list[str]:
    try:
        return [str(arm) for arm in json.loads(cell if cell.startswith("[") else "")]
    except (ValueError, RecursionError):
        return [word.strip(" '") for word in cell.strip("[]").split("|" if "|" in cell else ",")]
