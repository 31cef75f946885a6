"""A question's answer in words, from the arms that mark it."""

from typing import Any

from armwise.goals.mdps.best_policy import BestMDPPolicy
from armwise.goals.question import Question
from armwise.goals.trees.best_move import BestMove
from armwise.results.wording import counted, label, listed, quoted

_SPELLED = 4  # states in a sentence


def spelled(question: Question, chosen: list[Any]) -> str:
    if isinstance(question, BestMove):
        return quoted(move) if isinstance(move := question.answer(chosen), str) else f"move {label(move)}"
    if not isinstance(question, BestMDPPolicy):
        return listed(chosen)
    steps = [f"{label(repr(act))} in state {label(repr(state))}" for state, act in question.answer(chosen).items()]
    rest = [f"the answer's actions in {counted(len(steps) - _SPELLED, 'more state')}"] * (len(steps) > _SPELLED)
    *first, last = steps[:_SPELLED] + rest
    return f"{', '.join(first)} and {last}" if first else last
