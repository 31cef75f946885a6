"""The paths between two nodes of a graph."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np

from armwise.arms.action_set import ItemSet
from armwise.arms.features import MOST_FEATURES
from armwise.arms.routes import Router, new_router
from armwise.errors import ArmwiseError, at_most
from armwise.numerics.state import Floats

Edge = tuple[Hashable, Hashable]


class Paths(ItemSet):
    """Every path from `source` to `target` that repeats no node. An action is a tuple of nodes; its items are edges.

    A graph with cycles needs `minimize=True` and mean costs of at least 0, since the best path is otherwise NP-hard to
    find. There a cost that is drawn or estimated below 0 counts as 0.

    Args:
        edges: Pairs of nodes, (from, to). θ has a coefficient for each, in this order.
        directed: If False, an edge can be crossed either way, at the same cost.
    """

    kind = "paths"

    def __init__(self, edges: Iterable[Any], source: Hashable, target: Hashable, *, directed: bool = True) -> None:
        self.edges, self.directed = _edges(edges), bool(directed)
        self.source, self.target, self.dimension = _node(source), _node(target), len(self.edges)
        if self.source == self.target:
            raise ArmwiseError(f"The source and the target are both {self.source!r}. Give two different nodes.")
        arcs: dict[Edge, int] = {}
        for place, edge in enumerate(self.edges):
            for arc in (edge,) if directed else (edge, edge[::-1]):
                if arcs.setdefault(arc, place) != place:
                    raise ArmwiseError(f"The edge {edge!r} is listed twice. Put a node in the middle of one of them.")
        self.places = dict(arcs.items())
        useful = self._useful(list(arcs))
        self._numbers, self.cyclic = self._numbered(useful)
        self._arcs = [(self._numbers[tail], self._numbers[head], arcs[tail, head]) for tail, head in useful]

    def _useful(self, arcs: list[Edge]) -> list[Edge]:
        """Those that lead from the source towards the target. A cycle among the others does no harm."""
        arcs = [(tail, head) for tail, head in arcs if tail not in (head, self.target) and head != self.source]
        ahead, behind = _reached(arcs, self.source), _reached([arc[::-1] for arc in arcs], self.target)
        if self.target not in ahead:
            raise ArmwiseError(
                f"No path leads from {self.source!r} to {self.target!r}. Check that both are spelt as in the edges"
                + (", and that each edge is (from, to), or pass directed=False." if self.directed else ".")
            )
        return [(tail, head) for tail, head in arcs if tail in ahead and head in behind]

    def _numbered(self, arcs: list[Edge]) -> tuple[dict[Hashable, int], bool]:
        """A number for each node, as a `Router` needs them, and whether there is a cycle."""
        sorter: TopologicalSorter[Hashable] = TopologicalSorter()
        for tail, head in arcs:
            sorter.add(head, tail)
        try:
            order, cyclic = list(sorter.static_order()), False
        except CycleError:
            inner = dict.fromkeys(head for _, head in arcs if head != self.target)
            order, cyclic = [self.source, *inner, self.target], True
        return {node: number for number, node in enumerate(order)}, cyclic

    def __repr__(self) -> str:
        return f"Paths(from {self.source!r} to {self.target!r} over {self.dimension:,} edges: {list(self.edges)!r:.60})"

    def check_direction(self, minimize: bool) -> None:
        if self.cyclic and not minimize:
            raise ArmwiseError(
                "The graph has cycles, so its most rewarding path is NP-hard to find. Report costs under "
                "aw.Earn(minimize=True), or give directed edges that form no cycle."
            )

    def optimiser(self) -> Router:
        return new_router(self._arcs, len(self._numbers), self.cyclic)

    def record(self) -> dict[str, Any]:
        return {"edges": list(self.edges), "source": self.source, "target": self.target, "directed": self.directed}

    def action(self, x: Floats) -> tuple[Hashable, ...]:
        neighbours = defaultdict(list)
        for place in x.nonzero()[0].tolist():
            one, other = self.edges[place]
            neighbours[one].append(other)
            neighbours[other].append(one)
        path = [self.source, neighbours[self.source][0]]
        while path[-1] != self.target:
            one, other = neighbours[path[-1]]
            path.append(other if one == path[-2] else one)
        return tuple(path)

    def holds(self, x: Floats) -> bool:
        """A path meets each of its inner nodes twice. So does a loop apart from it, which the count of edges shows."""
        ends = Counter(node for place in np.flatnonzero(x == 1).tolist() for node in self.edges[place])
        ends.update([self.source, self.target])
        return set(ends.values()) == {2} and len(self.action(x)) == np.count_nonzero(x) + 1

    def members(self, x: Floats) -> list[Hashable]:
        return list(pairwise(self.action(x)))


def _reached(arcs: list[Edge], start: Hashable) -> set[Hashable]:
    heads = defaultdict(list)
    for tail, head in arcs:
        heads[tail].append(head)
    reached, waiting = {start}, [start]
    while waiting:
        new = set(heads[waiting.pop()]) - reached
        reached |= new
        waiting += new
    return reached


def _edges(edges: Any) -> tuple[Edge, ...]:
    edges = edges.to_numpy(object) if hasattr(edges, "to_numpy") else edges
    if isinstance(edges, str | bytes) or not isinstance(edges, Iterable):
        raise ArmwiseError(f"edges must be a list of pairs of nodes, such as [('a', 'b')], not {edges!r:.80}.")
    if isinstance(edges, set | frozenset):
        edges = sorted(edges, key=repr)  # a set's order changes between runs, and a seed must not
    listed = at_most("edges", edges, MOST_FEATURES)
    for edge in listed:
        if not isinstance(edge, tuple | list | np.ndarray) or len(edge) != 2:
            raise ArmwiseError(f"An edge is a pair of nodes, (from, to), not {edge!r:.80}. Its cost is learned.")
    return tuple((_node(tail), _node(head)) for tail, head in listed)


def _node(node: Any) -> Hashable:
    node = node.item() if isinstance(node, np.generic) else node
    try:
        if node is not None and node == node and hash(node) is not None:
            return node  # type: ignore[no-any-return]
    except (TypeError, ValueError):
        pass
    raise ArmwiseError(f"A node must be a name such as a string, a number or a tuple of them, not {node!r:.80}.")
