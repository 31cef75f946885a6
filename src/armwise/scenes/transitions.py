"""An MDP's simulator, whose outcome is a reward and a next state."""

from typing import Any

import numpy as np

from armwise.goals.question import Question
from armwise.models.model import Model
from armwise.numerics.state import Floats
from armwise.scenes.scene import Scene


class Transitions(Scene):
    """The one item is the next state, counted from 1."""

    plain = False
    suits = ("top-two", "uniform", "track-and-stop")
    rigid = "Under BestMDPPolicy every pair of state and action is needed throughout."
    misfit = "cannot answer BestMDPPolicy"

    def __init__(self, goal: Question) -> None:
        self.goal = goal
        self.numbers = {state: number for number, state in enumerate(goal.next_states, 1)}

    @property
    def items(self) -> int:
        return 1

    def auto(self, model: Model, windowed: bool) -> str:
        return "top-two"

    def outcome(self, model: Model, detail: Floats, reward: Any) -> tuple[float, float]:
        value, state = self.goal.checked(model, reward)
        return value, self.numbers[state]

    def feedback(self, model: Model, details: Floats, rewards: list[Any]) -> tuple[Floats, Floats]:
        table = np.array([self.outcome(model, details, reward) for reward in rewards], float).reshape(-1, 2)
        return table[:, 0], table[:, 1:]

    def columns(self, details: Floats, items: Floats) -> dict[str, Any]:
        states = np.fromiter((None, *self.goal.next_states), object)
        return {"next_state": states[np.nan_to_num(items[:, 0]).astype(int)]}
