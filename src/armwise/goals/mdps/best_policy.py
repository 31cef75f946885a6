"""The question of which policy is best in a small discounted MDP with a simulator."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.goals.mdps.errors import share_apart
from armwise.goals.mdps.mdp import Layout, read_layout, read_truth
from armwise.goals.mdps.proof import FOR_ERRORS, new_audit
from armwise.goals.mdps.puzzle import Fitted
from armwise.goals.own_arms import require_own
from armwise.goals.question import Names, Question, Union, Wording
from armwise.goals.source import Source, Words
from armwise.goals.supposing import hold_means
from armwise.models.mdps.process import Process, new_process
from armwise.models.mdps.visits import Visits, fit, new_visits
from armwise.models.model import Model
from armwise.numerics.markov import evaluate, solve
from armwise.numerics.state import Flags, Floats

_SPELLED = 4  # states in a sentence
_WIDEST = 10_000  # the range of values over that of a reward, past which the proof has no stake small enough


@dataclass(frozen=True)
class BestMDPPolicy(Question):
    """Name an action for each state, so that from no state can another policy earn more than `epsilon` more.

    `actions` maps each state to a list of its actions, or to their number; a list stands for states 0, 1 and so on. A
    state with none is terminal, and is worth 0. The arms, listed by `arms`, are (state, action) pairs. An outcome is
    (reward, next_state). A policy earns the sum of its rewards, each step's worth `discount` times the last's.
    """

    actions: Any = field(compare=False, repr=False)
    discount: float
    layout: Layout = field(init=False)

    rough = (
        "An MDP's exact characteristic time is not a convex problem. This time and the shares are those of a normal "
        "approximation to armwise's own rule, and give no lower bound."
    )
    states = Wording("best", "likely best", "contender", "ruled out")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "discount", real_number("discount", self.discount, least=0, below=1))
        object.__setattr__(self, "layout", read_layout(self.actions))
        object.__setattr__(self, "actions", dict(zip(self.layout.states, self.layout.actions, strict=True)))

    @property
    def arms(self) -> tuple[Hashable, ...]:
        return self.layout.pairs

    @property
    def next_states(self) -> tuple[Hashable, ...]:
        return self.layout.states

    def checked(self, model: Model, outcome: Any) -> tuple[float, Hashable]:
        if not isinstance(outcome, (tuple, list, np.ndarray)) or getattr(outcome, "ndim", 1) != 1 or len(outcome) != 2:
            raise ArmwiseError(f"Under BestMDPPolicy an outcome is a pair (reward, next_state), not {outcome!r:.80}.")
        return model.check(outcome[0]), self.layout.states[self.layout.place(outcome[1])]

    def check(self, model: Model) -> None:
        if not (model.independent and model.bounded):
            raise ArmwiseError(
                f"BestMDPPolicy needs a range for the rewards, and {model} has none. Use Bounded(low, high)."
            )
        if (width := new_audit(self.process(model)).width) > _WIDEST * (1 + 1e-9):
            raise ArmwiseError(
                f"With discount={self.discount:g}, values range over {width:,.0f} times the range of a reward, past "
                f"the limit of {_WIDEST:,}. Lower the discount."
            )

    def process(self, model: Model) -> Process:
        rest = model.scale(self.minimize).score(0.0)
        return new_process(self.layout.owners(), len(self.arms), self.discount, self.size(model, self.epsilon), rest)

    def belief(self, model: Model, arms: int) -> Visits:
        return new_visits(model.belief(arms, self.minimize), self.process(model))

    def supposing(self, model: Model, truth: Any) -> Visits:
        """`truth` has, for each arm, its mean reward and the chances of its next states. The two are independent."""
        means, chances = read_truth(self.layout, truth)
        seen = hold_means(self.belief(model, len(means)), model, self.minimize, means)
        seen.squares[:] *= 2.0**50  # so many samples that no gap is too fine for them
        seen.pulls[:] *= 2.0**50
        seen.counts[:] = seen.pulls[:, None] * chances
        seen.totals[:] = seen.average[:, None] * seen.counts
        fit(seen)
        return seen  # type: ignore[no-any-return]

    def puzzle(self, model: Model, names: Names) -> Fitted:
        require_own(self.arms, names, "pairs of state and action")
        if tuple(names) != self.arms:
            raise ArmwiseError("The pairs of state and action must be in the order of the goal's. Pass goal.arms.")
        return Fitted(new_audit(self.process(model)), share_apart(len(names), self.delta))

    def union(self, model: Model, names: Names) -> Union:
        return Union(1 / FOR_ERRORS if self.epsilon else 1.0)

    def true_scores(self, model: Model, source: Source, means: Floats) -> Floats:
        """In each run, an arm has its mean score and then the chances of its next states."""
        chances = read_truth(self.layout, source.truth)[1]
        return np.array([np.c_[row, chances] for row in super().true_scores(model, source, means)])

    def correct(self, model: Model, names: Names, scores: Floats, chosen: Flags) -> Flags:
        process, right = self.process(model), np.zeros(len(chosen), bool)
        solution = process.solution
        for run, (truth, marked) in enumerate(zip(scores, chosen, strict=True)):
            process.rewards[: len(truth)], process.chances[: len(truth)] = truth[:, 0], truth[:, 1:]
            solve(solution, process.chances, process.rewards)
            best = solution.values.copy()
            solution.policy[solution.owner[: len(truth)][marked]] = np.flatnonzero(marked)
            evaluate(solution, process.chances, process.rewards)
            right[run] = (best - solution.values).max() <= process.epsilon + 1e-9 * np.abs(best).max()
        return right

    def answer(self, chosen: list[Any]) -> Mapping[Hashable, Hashable]:
        actions = dict(chosen)
        return {state: actions[state] for state in self.layout.states if state in actions}

    def spelled(self, chosen: list[Any], words: Words) -> str:
        taken = self.answer(chosen).items()
        steps = [f"{words.label(repr(action))} in state {words.label(repr(state))}" for state, action in taken]
        if len(steps) > _SPELLED:
            steps[_SPELLED:] = [f"the answer's actions in {words.counted(len(steps) - _SPELLED, 'more state')}"]
        *first, last = steps
        return f"{', '.join(first)} and {last}" if first else last

    def claim(self, answer: str) -> str:
        return f"from no state is any policy's value {self.better}{self.tolerance} than that of taking {answer}"

    def headline(self, answer: str) -> str:
        aim = f"to be within {self.epsilon:g} of the best," if self.epsilon else "it is best to"
        return f"{aim} take {answer}"
