"""A user's game tree, checked and laid flat so that no depth needs recursion."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError
from armwise.numerics.parts import inlined, kernel
from armwise.numerics.state import Flags, Floats, Ints

MOST_LEVELS = 1000
MOST_LEAVES = 20_000  # each needs a sample, and a sample's time grows with them
MOST_NODES = 5 * MOST_LEAVES


class Shape(NamedTuple):
    """The nodes below the root. Each comes before its descendants, which follow it without a break."""

    parent: Ints  # −1 for a move of the root
    arm: Ints  # −1 unless it is a leaf
    children: Ints
    after: Ints  # the first node past its descendants
    ours: Flags  # the root's player chooses here
    starts: Ints  # the node of each move, and then the number of nodes


@kernel
def back_up(shape: Shape, scores: Floats, values: Floats) -> None:
    """Write each node's minimax value. A score of NaN is passed over."""
    for node in range(len(values)):
        values[node] = scores[shape.arm[node]] if shape.arm[node] >= 0 else math.nan
    for node in range(len(values) - 1, -1, -1):
        if shape.parent[node] >= 0:
            _offer(shape, values, shape.parent[node], values[node])


@kernel
def revise(shape: Shape, node: int, score: float, values: Floats) -> None:
    """The same when one leaf alone has a new score."""
    values[node] = score
    while shape.parent[node] >= 0:
        node = shape.parent[node]
        child, values[node] = node + 1, math.nan
        while child < shape.after[node]:
            _offer(shape, values, node, values[child])
            child = shape.after[child]


@inlined
def _offer(shape: Shape, values: Floats, node: int, value: float) -> None:
    if not (math.isnan(value) or (values[node] >= value if shape.ours[node] else values[node] <= value)):
        values[node] = value


def move_values(shape: Shape, scores: Floats) -> Floats:
    values = np.zeros(len(shape.arm))
    back_up(shape, scores, values)
    return values[shape.starts[:-1]]


@dataclass
class Tree:
    moves: list[Hashable] = field(default_factory=list)
    leaves: dict[Hashable, int] = field(default_factory=dict)  # the node of each, from left to right
    parents: list[int] = field(default_factory=list)
    levels: list[int] = field(default_factory=list)
    after: list[int] = field(default_factory=list)

    def shape(self, leaves: list[Hashable]) -> Shape:
        """For arms that are these leaves, in this order."""
        parent, arm = np.array(self.parents), np.full(len(self.parents), -1)
        arm[[self.leaves[leaf] for leaf in leaves]] = np.arange(len(leaves))
        children = np.bincount(parent[parent >= 0], minlength=len(parent))
        starts = np.append(np.flatnonzero(parent < 0), len(parent))
        shape = Shape(parent, arm, children, np.array(self.after), np.array(self.levels) % 2 == 0, starts)
        for column in shape:
            column.flags.writeable = False
        return shape


class _Visit(NamedTuple):
    node: int
    source: Any
    copy: Any
    branches: Iterator[tuple[Any, Any]]


def read_tree(given: Any) -> tuple[Tree, Any]:
    """The flat tree, and a copy of the nested one that later changes to the user's cannot reach."""
    given = _plain(given)
    if not _is_node(given) or len(given) < 2:
        found = f"has {len(given)}" if _is_node(given) else f"is {given!r:.80}"
        raise ArmwiseError(f"The tree must be a dict or a list of at least two moves, and it {found}.")
    tree, stack, inside = Tree(), [root := _visit(-1, given)], {id(given)}
    path: list[Any] = []
    while stack:
        above = stack[-1]
        if (branch := next(above.branches, None)) is None:
            inside.remove(id(stack.pop().source))
            tree.after[above.node] = len(tree.parents)
            continue
        move, child, node = _plain(branch[0]), _plain(branch[1]), len(tree.parents)
        path[len(stack) - 1 :] = [move]
        tree.parents.append(above.node)
        tree.levels.append(len(stack))
        tree.after.append(node + 1)
        if _is_node(child):
            _check_node(child, path, inside, node)
            inside.add(id(child))
            stack.append(_visit(node, child))
        else:
            _add_leaf(tree, tuple(path) if child is None else child, path, node)
        above.copy[move] = stack[-1].copy if _is_node(child) else child
        if above is root:
            tree.moves.append(move if isinstance(given, Mapping) or child is None or _is_node(child) else child)
    return tree, root.copy


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _is_node(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple)


def _visit(node: int, source: Any) -> _Visit:
    if isinstance(source, Mapping):
        return _Visit(node, source, {}, iter(source.items()))
    return _Visit(node, source, [None] * len(source), enumerate(source))


def _check_node(child: Any, path: list[Any], inside: set[int], node: int) -> None:
    if not child:
        raise ArmwiseError(f"The tree has an empty node at {path!r:.200}. Give it a move, or make it a leaf.")
    if id(child) in inside:
        raise ArmwiseError(f"The tree contains itself at {path!r:.200}. End the cycle with a leaf.")
    if len(path) >= MOST_LEVELS or node >= MOST_NODES:
        raise ArmwiseError(f"The tree is past the limit of {MOST_LEVELS:,} levels or {MOST_NODES:,} nodes. Prune it.")


def _add_leaf(tree: Tree, leaf: Any, path: list[Any], node: int) -> None:
    if not isinstance(leaf, Hashable) or leaf != leaf:
        raise ArmwiseError(f"The leaf at {path!r:.200} is {leaf!r:.80}. Name it with a string or a number, or None.")
    if tree.leaves.setdefault(leaf, node) != node:
        raise ArmwiseError(
            f"The leaf {leaf!r:.80} is in the tree twice, the second time at {path!r:.200}. Give each its own name, "
            "or None to name it by its path. A tuple is a node, like a list."
        )
    if len(tree.leaves) > MOST_LEAVES:
        raise ArmwiseError(
            f"The tree has more than {MOST_LEAVES:,} leaves, which is the limit. Cut it at a higher level, and let a "
            "playout stand for what lies below."
        )
