"""The question of which move is best in a game tree with noisy leaves."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np

from armwise.errors import ArmwiseError
from armwise.goals.judge import Judge
from armwise.goals.own_arms import require_own
from armwise.goals.question import Names, Puzzle, Question, Rival, Union, slack
from armwise.goals.source import Words
from armwise.goals.trees.probe import Probe, redirect
from armwise.goals.trees.proof import Claim, Proof, largest_certificate, refutes
from armwise.goals.trees.rival import Search, closest_rival, new_search
from armwise.goals.trees.tree import Shape, Tree, back_up, move_values, read_tree, revise
from armwise.models.model import Model
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, Ints

_DARING = 1.0


@part
class Game(NamedTuple):
    """An answer is marked as all the leaves below one move."""

    search: Search
    proof: Proof
    probe: Probe
    moves: Ints  # that each arm is below
    nodes: Ints  # of each arm
    scores: Floats  # that the search's values are for

    def guess(self, seen: Any, chosen: Flags) -> None:
        _appraise(self, seen)
        starts, best, highest = self.search.shape.starts, 0, -math.inf
        for move in range(len(starts) - 1):
            if self.search.values[starts[move]] > highest:
                best, highest = move, self.search.values[starts[move]]
        for arm in range(len(chosen)):
            chosen[arm] = self.moves[arm] == best

    def marked(self, chosen: Flags) -> int:
        for arm in range(len(chosen)):
            if chosen[arm]:
                return int(self.moves[arm])
        return 0

    def closest(self, seen: Any, weights: Floats, chosen: Flags, rival: Rival) -> float:
        _appraise(self, seen)
        cost = closest_rival(self.search, seen, weights, self.marked(chosen), rival)
        if self.probe.daring > 0 and 0 < cost < math.inf:
            redirect(self.probe, self.search, seen, weights, rival)
        return cost

    def proven(self, seen: Any, chosen: Flags, judge: Judge) -> bool:
        """A check reads every leaf, so a large tree's are spaced out, by at most a 256th of the samples."""
        draws = int(seen.draws())
        if 0 < draws - judge.last.blocker < min(draws // 256, len(chosen)):
            return False
        judge.last.blocker = draws
        _appraise(self, seen)
        claim = Claim(self.marked(chosen), 0, len(self.proof.shape.starts) - 1, self.search.epsilon)
        return refutes(self.proof, claim, self.search.values, seen, judge)

    def doubt(self, seen: Any, chosen: Flags, judge: Judge, open: Flags) -> None:
        _appraise(self, seen)
        shape, best = self.proof.shape, self.marked(chosen)
        for move in range(len(shape.starts) - 1):
            claim = Claim(best, move, move + 1, 0.0)
            beaten = move != best and refutes(self.proof, claim, self.search.values, seen, judge)
            for arm in shape.arm[shape.starts[move] : shape.starts[move + 1]]:
                if arm >= 0:
                    open[arm] = not beaten


@kernel
def _appraise(self: Game, seen: Any) -> None:
    """Bring the nodes' values up to date. Usually one leaf has changed, or none."""
    changes, last = 0, 0
    for arm in range(len(self.scores)):
        score = seen.average[arm] if seen.pulls[arm] > 0 else math.nan
        if score != self.scores[arm] and not (math.isnan(score) and math.isnan(self.scores[arm])):
            self.scores[arm], changes, last = score, changes + 1, arm
    if changes == 1:
        revise(self.search.shape, self.nodes[last], self.scores[last], self.search.values)
    elif changes:
        back_up(self.search.shape, self.scores, self.search.values)


def nodes_of(shape: Shape) -> Ints:
    leaves = np.flatnonzero(shape.arm >= 0)
    return leaves[np.argsort(shape.arm[leaves])]


def moves_of(shape: Shape) -> Ints:
    """The move that each arm is below."""
    return np.asarray(np.searchsorted(shape.starts, nodes_of(shape), side="right") - 1)


@dataclass(frozen=True)
class BestMove(Question):
    """Name a move at the root of `tree` whose minimax value is within `epsilon` of the best.

    A node is a dict from moves to what follows, or a list, whose moves are its positions. Anything else is a leaf,
    and names an arm; a leaf of None is named by the tuple of moves that reach it. `arms` lists them. A leaf's value is
    its mean reward. We choose at the root, an opponent at the next level, and so on in turn. With `minimize` we want
    the value low and the opponent wants it high.
    """

    tree: Any = field(compare=False, repr=False)
    layout: Tree = field(init=False, repr=False, hash=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in zip(("layout", "tree"), read_tree(self.tree), strict=True):
            object.__setattr__(self, name, value)
        if len(set(self.layout.moves)) < len(self.layout.moves):
            raise ArmwiseError("A leaf at the root has the number of another move. Name the moves with a dict.")

    def __repr__(self) -> str:
        tree = f"<{len(self.layout.moves):,} moves, {len(self.arms):,} leaves from {self.arms[0]!r:.40}>"
        return f"BestMove({tree}, delta={self.delta:g}, epsilon={self.epsilon:g}, minimize={self.minimize})"

    @property
    def arms(self) -> tuple[Hashable, ...]:
        return tuple(self.layout.leaves)

    def shape(self, names: Names) -> Shape:
        require_own(self.arms, names, "leaves of the tree")
        return self.layout.shape(list(names))

    def puzzle(self, model: Model, names: Names) -> Game:
        shape = self.shape(names)
        proof = Proof(shape, not model.estimates_noise, np.zeros(len(shape.arm)))
        search, probe = (
            new_search(shape, self.size(model, self.epsilon)),
            Probe(0.0, np.zeros(len(shape.arm)), 0 * shape.arm),
        )
        return Game(search, proof, probe, moves_of(shape), nodes_of(shape), np.zeros(len(names)))

    def challenger(self, puzzle: Any) -> Puzzle:
        return cast(Game, puzzle._replace(probe=puzzle.probe._replace(daring=_DARING)))

    def union(self, model: Model, names: Names) -> Union:
        shape = self.shape(names)
        pairs = largest_certificate(shape, True) * largest_certificate(shape, False) if model.estimates_noise else 1
        return Union((len(self.layout.moves) - 1) * pairs)

    def correct(self, model: Model, names: Names, scores: Floats, chosen: Flags) -> Flags:
        shape = self.shape(names)
        values = np.array([move_values(shape, row) for row in scores])
        named = values[np.arange(len(values)), moves_of(shape)[chosen.argmax(axis=1)]]
        return np.asarray(named >= values.max(axis=1) - self.size(model, self.epsilon) - slack(scores)[:, 0])

    def answer(self, chosen: list[Any]) -> Any:
        return self.layout.moves[self.layout.parents[: self.layout.leaves[chosen[0]] + 1].count(-1) - 1]

    def spelled(self, chosen: list[Any], words: Words) -> str:
        return words.quoted(move) if isinstance(move := self.answer(chosen), str) else f"move {words.label(move)}"

    def claim(self, answer: str) -> str:
        return f"no move's minimax value is {self.better} than that of {answer}{self.tolerance}"

    def headline(self, answer: str) -> str:
        return f"{answer} is {f'within {self.epsilon:g} of ' if self.epsilon else ''}the best move"
