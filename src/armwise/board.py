"""What a policy and an evidence rule tell each other. Neither imports the other."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from armwise.goals.catalog import Goal
from armwise.goals.earn import Earn
from armwise.goals.judge import Judge, new_judge
from armwise.goals.question import Names, Puzzle, Question, Union
from armwise.goals.rows import on_rows
from armwise.models.linear import FeatureModel
from armwise.models.model import Model
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats, Ints, integers, scalars
from armwise.scenes.scene import Scene

ALLOCATIONS = 8  # how many may have unsettled draws at once; past that the newest stays in force
NO_TAG = -1  # a draw that is no evidence: made after the verdict, or among some arms only
FIRST_ERROR = 1 / 256  # before any data, two rates near a half are taken to differ by about 0.09


class Stopping(NamedTuple):
    """How rule 3 serves a policy."""

    threshold: str = "counts"
    intervals: bool = False  # two arms are told apart only when their own intervals part
    eliminates: bool = False  # after each round, arms that are settled stop being open
    favours: bool = False  # the policy writes the standings, and the answer that they give is tried too


@dataclass(frozen=True)
class Setup:
    """What parts are built for."""

    arms: int
    model: Model
    goal: Goal
    examples: int | None = None
    exact: bool = False
    window: float | None = None  # seconds that a decision waits for its reward
    compiles: bool = True  # False if a user's policy is plain Python
    simulated: bool = False  # no one will read a decision's probability
    scene: Scene = field(default_factory=Scene)
    positions: int = 1  # in a slate, that there is room for
    names: Names = ()  # of the arms in play
    stopping: Stopping = field(default_factory=Stopping)

    @property
    def earns(self) -> bool:
        return isinstance(self.goal, Earn)

    @property
    def earn(self) -> Earn:
        """The goal, for a part that serves earning alone."""
        assert isinstance(self.goal, Earn)
        return self.goal

    @property
    def question(self) -> Question:
        assert isinstance(self.goal, Question)
        return self.goal

    def puzzle(self) -> Puzzle:
        puzzle = self.question.puzzle(self.model, self.names or range(self.arms))
        return on_rows(puzzle, self.columns) if self.model.featured else puzzle

    @property
    def columns(self) -> Floats:
        """The arms' features, with a row for each feature."""
        assert isinstance(self.model, FeatureModel)
        return self.model.columns

    def judge(self, delta: float) -> Judge:
        sets, rank = Union(self.arms - 1) if self.earns else self.question.union(self.model, self.names)
        threshold, apart = self.stopping.threshold, self.stopping.intervals
        if apart and threshold == "counts":
            sets, rank = self.arms, 1
        return new_judge(delta, max(sets, 1), rank if self.model.estimates_noise else 1, threshold, apart)

    @property
    def duelling(self) -> bool:
        """Whether the answer is the one arm that beats each other, judged on those two arms' own rewards."""
        return self.goal.single and self.model.independent and (self.earns or self.question.of_means)

    @property
    def population(self) -> int:
        """The number of examples, if the question is about them alone; otherwise 0."""
        return self.examples if self.exact and self.examples else 0

    @property
    def epsilon(self) -> float:
        """The goal's tolerance, on the scale of scores."""
        return self.goal.epsilon / abs(self.model.scale(self.goal.minimize).unit)


class Now:
    asked: int  # decisions and splits so far, which is the next id
    rounds: float  # decisions that were not cancelled, and the units in totals
    heard: int  # how many of them have been settled, in any order
    newest: int  # one more than the highest id that the policy has heard of
    folded: int  # those before this id are in the evidence
    probability: float  # of the choice being made; NaN if the policy leaves it to `shares`
    wanted: int  # the only arm whose entry in `shares` will be read, or −1 for all
    offers: int  # how often the rows of features have changed
    tag: int  # of the choice being made: its allocation, its position, or twice its round (plus 1 for the last)
    clock: float  # when the choice is being made
    hold: float  # seconds from the first ask in which nothing may be ruled out
    until: float  # when they end
    held: bool  # the evidence has not got that far
    changed: bool  # arms have been added or retired
    batches: int  # of totals
    uncounted: int  # decisions among some arms only, which are no evidence
    exhausted: bool  # every example has been handed out
    allocations: int  # how many have been posted
    oldest: int  # the allocation that the evidence has reached
    stale: bool  # the standings have changed since the last allocation
    leader: int
    answer: int  # the arm that is served once it is decided; until then −1


@part
class Board(NamedTuple):
    now: Now
    pending: Ints  # asks of each arm that the policy has not learned from
    received: Ints  # rewards of each arm
    eligible: Flags  # may be chosen now; at least one is
    out: Flags  # ruled out
    open: Flags  # neither ruled out nor shown to be within epsilon of the leader
    chosen: Flags  # the answer or the best guess, where that is not simply the leader. Then `open` means unproven
    estimate: Floats  # each arm's standing; only differences mean anything
    error: Floats  # its variance
    need: Floats  # the share of its evidence that an open arm still lacks
    urgency: Floats  # where the answer is a set, how much its unproven claims need each arm's draws
    shares: Floats  # room for the policy's probabilities
    allocation: Floats  # a ring of rows of probabilities
    detail: Floats  # the scene's, of the decision in hand

    def post(self) -> None:
        """Put into force the allocation written to the ring's next row."""
        self.now.allocations += 1
        self.now.stale = False

    def distance(self, arm: int, epsilon: float) -> float:
        """The squared number of standard errors by which the arm falls short of beating the leader by epsilon."""
        leader = self.now.leader
        gap = max(self.estimate[leader] - self.estimate[arm] + epsilon, 0.0)
        return float(gap * gap / (self.error[leader] + self.error[arm]))

    def rule_out(self, arm: int) -> None:
        self.out[arm], self.open[arm] = True, False

    def mark(self, standing: Floats) -> None:
        """Given `chosen` and `open`, say which arms are out, and let the best chosen arm, or else the best, lead."""
        leader = 0
        for arm in range(len(self.out)):
            self.out[arm] = not (self.chosen[arm] or self.open[arm])
            if (self.chosen[arm], standing[arm]) > (self.chosen[leader], standing[leader]):
                leader = arm
        self.now.leader = leader

    def settle(self, standing: Floats) -> None:
        """Give the verdict that `chosen` is the answer."""
        for arm in range(len(self.open)):
            self.open[arm] = False
        self.mark(standing)
        self.now.answer = self.now.leader

    def conclude(self) -> None:
        """Give the verdict if one arm is left, or if none but the leader is open."""
        left, last, rivals = 0, self.now.leader, 0
        for arm in range(len(self.out)):
            if not self.out[arm]:
                left, last = left + 1, arm
            if self.open[arm] and arm != self.now.leader:
                rivals += 1
        if left <= 1:
            self.now.answer = last
        elif rivals == 0:
            self.now.answer = self.now.leader


def new_board(arms: int, detail: Floats | None = None) -> Board:
    now = scalars(Now, probability=math.nan, wanted=-1, stale=True, answer=-1)
    out, chosen = np.zeros((2, arms), bool)
    estimate, error, need = np.zeros(arms), np.full(arms, FIRST_ERROR), np.ones(arms)
    rest = np.ones(arms), np.zeros(arms), np.zeros((ALLOCATIONS, arms)), np.zeros(0) if detail is None else detail
    return Board(now, integers(arms), integers(arms), ~out, out, ~out, chosen, estimate, error, need, *rest)
