"""Undo what a kernel did to its arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


class Checkpoint:
    """The arrays and generators in a tree of parts. Views of one array are saved as that array."""

    def __init__(self, parts: Any) -> None:
        leaves = {id(leaf): leaf for leaf in _leaves(parts)}.values()
        arrays = [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]
        self.size = sum(array.nbytes for array in arrays)
        self._arrays = [array for array in arrays if array.flags.writeable]
        self._bits = [leaf.bit_generator for leaf in leaves if isinstance(leaf, np.random.Generator)]

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        copies, states = [array.copy() for array in self._arrays], [bits.state for bits in self._bits]
        try:
            yield
        except BaseException:
            for array, copy in zip(self._arrays, copies, strict=True):
                array[...] = copy
            for bits, state in zip(self._bits, states, strict=True):
                bits.state = state
            raise


def _leaves(node: Any) -> Iterator[Any]:
    if isinstance(node, tuple):
        for member in node:
            yield from _leaves(member)
    elif isinstance(node, np.ndarray | np.void):
        while isinstance(node.base, np.ndarray):
            node = node.base
        yield node
    elif isinstance(node, np.random.Generator):
        yield node
