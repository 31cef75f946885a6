"""A result on a pool, which shows the candidates that were drawn in place of the slots."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.experiment.core import Core
from armwise.experiment.reading.estimates import Reading
from armwise.goals.top_fraction import TopFraction
from armwise.numerics.state import Ints
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import Labels, counted, joined, promise, rounded_up
from armwise.scenes.pooled import Pooled


@dataclass(frozen=True, eq=False)
class Candidates(Ranking):
    heading = "candidate"

    def in_words(self) -> str:
        return joined(self.named, "candidate", name=lambda candidate: self.labels.quoted(candidate, "candidate"))

    def _states(self, arms: Ints) -> NDArray[Any]:
        states = np.where(self.out[arms], "ruled out", "contender").astype(object)
        if self.decided:  # they may well be in the top fraction too
            states[:] = "not needed"
        if self.decided or self.has_data:
            states[self.chosen[arms]] = "chosen" if self.decided else "leader"
        return states


def candidates(core: Core, plain: Ranking, bound: float) -> Reading:
    setup, scene = plain.setup, plain.setup.scene
    assert isinstance(scene, Pooled)
    drawn, names = np.isin(np.arange(setup.arms), list(scene.drawn)), scene.arms(plain.names)
    marks = {"order": plain.order[drawn[plain.order]], "out": plain.out | ~drawn, "chosen": plain.chosen & drawn}
    ranking = plain.recast(
        Candidates, setup=replace(setup, arms=len(scene.drawn)), names=names, labels=Labels(names), **marks
    )
    bound = bound if drawn.all() and not setup.earns else math.inf
    return Reading(ranking, bound, _guarantee(core, scene, ranking, bound), _notes(core, scene))


def _notes(core: Core, scene: Pooled) -> tuple[str, ...]:
    goal = core.definition.setup.goal
    if scene.dry:
        return (f"The pool gave no new candidate after {len(scene.drawn):,}, so only those are in use.",)
    # These proofs count on several good candidates that differ.
    if scene.repeats and isinstance(goal, TopFraction) and (goal.k > 1 or core.definition.policy.name == "two-stage"):
        return (
            f"{scene.repeats:,} of the pool's {scene.repeats + len(scene.drawn):,} draws repeated a candidate, which "
            "weakens the guarantee. If a few common candidates make up much of the top fraction, an answer "
            "can lie further down. Draw from a list without repeats to avoid that.",
        )
    return ()


def _guarantee(core: Core, scene: Pooled, ranking: Candidates, bound: float) -> str:
    setup, goal = core.definition.setup, core.definition.setup.goal
    assumed = f"{setup.model.premise}, that {core.definition.rule.assumption(setup, False, True)}"
    assumed += ", and that candidates are independent draws from the pool"
    if not isinstance(goal, TopFraction):
        claim = f"the best of the {counted(len(scene.drawn), 'candidate')} drawn is a contender"
        return promise(goal.delta, claim, assumed) if scene.drawn else "No candidate has been drawn yet."
    assumed += ", none of them common" if core.definition.policy.name == "two-stage" else ""
    scope = f"on these {counted(setup.examples or 0, 'example')} " if setup.exact else ""
    if ranking.decided:
        return promise(goal.delta, scope + goal.claim(ranking.in_words()), assumed)
    if goal.single and bound < (1 if setup.model.bounded else math.inf):
        gap = rounded_up(bound * abs(setup.model.scale(goal.minimize).unit))
        return promise(goal.delta, scope + replace(goal, epsilon=max(gap, 0)).claim(ranking.in_words()), assumed)
    if len(scene.drawn) == setup.arms:
        return "Nothing is promised yet. The pool has given enough candidates, and they need more rewards."
    return (
        f"Nothing is promised yet. A proof takes {counted(setup.arms, 'candidate')}, and "
        f"the pool has given {len(scene.drawn):,}."
    )
