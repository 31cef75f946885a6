"""The random streams that one seed stands for."""

from typing import Any

import numpy as np

from armwise.errors import whole_number

# Users seed their own generators with the same small numbers. Were a choice and its reward drawn from equal streams,
# they would be correlated and verdicts would be wrong, so armwise's streams lie where no one spawns by accident.
_SALT = 0x61726D77


class Seeds:
    def __init__(self, seed: Any) -> None:
        self.entropy = np.random.SeedSequence(None if seed is None else whole_number("seed", seed, least=0)).entropy

    def policy(self) -> np.random.Generator:
        """The same for a live experiment and for a simulation's first run."""
        return self._stream(0)

    def examples(self) -> np.random.Generator:
        return self._stream(1)

    def world(self, part: int) -> np.random.Generator:
        return self._stream(2, part)

    def _stream(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=(_SALT, *key)))
