"""A question put to one export, or to one segment of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from armwise.analysis import chances, splits, tails
from armwise.analysis.design import Design
from armwise.analysis.guardrails import Guardrail
from armwise.board import Setup
from armwise.evidence.exports.contrast import Contrast
from armwise.goals.better_than import BetterThan
from armwise.goals.duels import Duels
from armwise.goals.judge import Judge, new_judge
from armwise.goals.question import Puzzle, Question
from armwise.models.model import Model
from armwise.numerics.state import Flags, Floats
from armwise.tables.outcomes import Outcomes


@dataclass(frozen=True, eq=False)
class Case:
    outcomes: Outcomes
    design: Design
    goal: Question
    control: int | None
    guardrails: tuple[Guardrail, ...]
    tail_model: Model | None = None  # for a question that is not of means

    def enlarged(self, factor: float) -> "Case":
        """For a forecast, by which time the newest period is whole."""
        return replace(self, outcomes=replace(self.outcomes.enlarged(factor), clocked=False))

    @cached_property
    def setup(self) -> Setup:
        arms = self.outcomes.arms
        return Setup(len(arms), self.tail_model or self.outcomes.metrics[0].model, self.goal, names=arms)

    @cached_property
    def rules(self) -> list[Contrast]:
        """The reward's, then each guardrail's."""
        senses = [self.goal.minimize, *(guardrail.minimize for guardrail in self.guardrails)]
        return [self.design.contrast(self.outcomes, *pair) for pair in zip(self.outcomes.metrics, senses, strict=True)]

    @cached_property
    def corrected(self) -> bool:
        """Whether arms met different traffic, so that their plain averages mislead."""
        return self.outcomes.chances is not None or splits.shift(self.outcomes) is not None

    @cached_property
    def estimates(self) -> list[Floats]:
        """Of the reward, then of each guardrail, in its own units. An arm without data has NaN."""
        outcomes, found = self.outcomes, []
        paused = outcomes.chances is not None and not chances.floors(outcomes).all()  # weights cannot correct for that
        for metric in outcomes.metrics:
            cells = replace(metric.cells, weighted=None) if paused else metric.cells
            averages = cells.adjusted() if self.corrected else cells.pooled().averages[0]
            found.append(np.where(cells.counts.sum(axis=0) > 0, averages.clip(*metric.model.limits), np.nan))
        return found

    @cached_property
    def puzzle(self) -> Puzzle:
        puzzle = self.setup.puzzle()
        return puzzle if self.goal.of_means or self.goal.epsilon > 0 else tails.strict(self.seen)

    @property
    def paired(self) -> bool:
        return isinstance(self.puzzle, Duels)

    @cached_property
    def seen(self) -> Any:
        if not self.goal.of_means:
            return tails.learned(self.goal, self.setup.model, self.outcomes.metrics[0].values)
        belief, scale = self.rules[0].belief, self.setup.model.scale(self.goal.minimize)
        return belief._replace(average=np.nan_to_num(scale.score(self.estimates[0]))) if self.paired else belief

    @cached_property
    def chosen(self) -> Flags:
        chosen = np.zeros(self.setup.arms, bool)
        self.puzzle.guess(self.seen, chosen)
        return chosen

    def risk(self, rule: Contrast) -> float:
        """For each pair. A winner must beat the others, not only equal them, which a tie makes one more way to err."""
        sets = self.goal.union(self.setup.model, self.outcomes.arms).sets
        strict = not (rule.two_sided or self.goal.epsilon > 0 or isinstance(self.goal, BetterThan))
        return self.goal.delta / (sets + strict)

    @cached_property
    def judge(self) -> Judge:
        rule = self.rules[0]
        if not self.goal.of_means:
            return new_judge(self.goal.delta, self.setup.arms)
        if not self.paired:
            return rule.judge(self.goal.delta, *self.goal.union(self.setup.model, self.outcomes.arms))
        risk = self.risk(rule)

        def beats(leader: int, rival: int, margin: float, seen: Any) -> bool:
            return rule.shows(int(leader), int(rival), -margin, risk)

        return cast(Judge, SimpleNamespace(beats=beats, last=SimpleNamespace(blocker=0)))

    @cached_property
    def proven(self) -> bool:
        return bool(self.puzzle.proven(self.seen, self.chosen, self.judge))

    def beats(self, leader: int, rival: int) -> bool:
        """For a question with one winner."""
        if self.paired:
            return self.judge.beats(leader, rival, 0.0, self.seen)
        return tails.beaten(self.seen, leader, rival, self.judge.level())
