"""A user's policy as plain Python."""

import copy
import pickle
import random
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.numerics.state import Floats
from armwise.policies.own.turn import Turn


class PlainGuest:
    def __init__(self, policy: Any) -> None:
        self._pristine = self._policy = self._saved = _copied(policy)

    def begin(self, arms: int) -> None:
        self._policy = started(self._pristine, arms)

    def choose(self, turn: Turn, rng: np.random.Generator) -> int:
        return _arm(self._policy, turn, rng)

    def learn(self, arm: int, score: float) -> None:
        self._policy.learn(arm, score)

    def save(self) -> None:
        self._saved, self._print = _copied(self._policy), _fingerprint(self._policy)

    def changed(self) -> bool:
        return self._print is None or self._print != _fingerprint(self._policy)

    def rehearse(self, turn: Turn, rng: np.random.Generator) -> int:
        before = _global_streams()
        arm = _arm(_copied(self._saved), turn, rng)
        if _global_streams() != before:
            rng.random()  # so that a choice made with other random numbers is not taken for certain
        return arm

    def chances(self, turn: Turn, out: Floats) -> None:
        if _copied(self._saved).chances(turn, out) is not None and not out.any():
            raise ArmwiseError("Your policy's chances returned a value. Write the chances into `out` instead.")


def started(policy: Any, arms: int) -> Any:
    fresh = _copied(policy)
    fresh.start(arms)
    return fresh


def _copied(policy: Any) -> Any:
    try:
        return copy.deepcopy(policy)
    except (TypeError, copy.Error) as error:
        raise ArmwiseError(
            f"The policy {type(policy).__name__} cannot be copied: {error}. Keep files, locks and connections "
            "on its class or in its module."
        ) from None


def _arm(policy: Any, turn: Turn, rng: np.random.Generator) -> int:
    arm = policy.choose(turn, rng)
    if isinstance(arm, bool) or not isinstance(arm, int | np.integer):
        raise ArmwiseError(f"{type(policy).__name__}.choose returned {arm!r}. Return an arm's number, counted from 0.")
    return int(arm)


def _fingerprint(policy: Any) -> bytes | None:
    """Bytes that differ if the state does, or None if there is no telling. They are only compared, never loaded."""
    try:
        return pickle.dumps(policy.__getstate__())
    except (pickle.PicklingError, TypeError, AttributeError):
        return None


def _global_streams() -> tuple[Any, ...]:
    legacy: Any = np.random.get_state()  # noqa: NPY002
    return random.getstate(), legacy[1][0], legacy[2:]
