"""A quantile or a CVaR from an export's values."""

from typing import Any

import numpy as np

from armwise.goals.question import Question
from armwise.goals.tails.duels import TailDuels, beats, tail_duels
from armwise.models.model import Model
from armwise.numerics.compilation import call
from armwise.numerics.state import Floats


def learned(goal: Question, model: Model, rewards: tuple[Floats, ...]) -> Any:
    """The evidence depends on the values alone. Their order shapes only the sketch, so it is a fixed shuffle."""
    seen, scale = goal.belief(model, len(rewards)), model.scale(goal.minimize)
    for arm, values in enumerate(rewards):
        call(_learn, seen, arm, scale.score(model.check_many(np.random.default_rng(0).permutation(values))))
    return seen


def _learn(seen: Any, arm: int, scores: Floats) -> None:
    for score in scores:
        seen.learn(arm, score)


def strict(seen: Any) -> TailDuels:
    """A winner must beat the others, so a rival that only equals it must be excluded too."""
    return tail_duels(-1e-9 * max(float(np.abs(seen.average).max()), 1e-90), len(seen.average))


def beaten(seen: Any, leader: int, rival: int, level: float) -> bool:
    return beats(seen, leader, rival, strict(seen).epsilon, level)
