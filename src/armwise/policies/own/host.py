"""Run a user's policy in the engine: check what it returns, and find the probability of its choices.

A replay of the log, which works probabilities out when they are read, never chooses. So once `choose` is seen to
change the policy's state, probabilities are worked out at each ask instead.
"""

import ctypes
import math
from typing import NamedTuple, Protocol

import numpy as np

from armwise.board import Board, Setup
from armwise.errors import ArmwiseError
from armwise.models.independent.posterior import Posterior
from armwise.numerics.draws import count_true, normalise
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, Words, scalars
from armwise.policies.own.turn import Turn, new_turn

_ARM = "Your policy chose arm {}, which is not an eligible one of 0 to {:.0f}. Return an arm with turn.eligible[arm]."
_CHANCE = "Your policy's chances give arm {} a chance of {:g}. It must be 0 if the arm is ineligible, or else 0 to 1."
_TOTAL = "Your policy's chances of its {} arms add up to {:g}. They must add up to 1."
_UNLIKELY = "Your policy chose arm {}, to which its chances give {:g}. Make chances agree with choose."
_FLOOR = "Your policy's choose changes its state, which a live min_share cannot follow. Change state in learn."


class PolicyError(ArmwiseError):
    """Compiled code cannot format text, so this holds a template and its values."""

    def __str__(self) -> str:
        return str(self.args[0].format(*self.args[1:]))


class Guest(Protocol):
    """The user's methods, on their state or on a copy of it."""

    def begin(self, arms: int) -> None: ...
    def choose(self, turn: Turn, rng: np.random.Generator) -> int: ...
    def learn(self, arm: int, score: float) -> None: ...

    def save(self) -> None:
        """Keep the state for the three methods below."""

    def changed(self) -> bool: ...
    def rehearse(self, turn: Turn, rng: np.random.Generator) -> int: ...
    def chances(self, turn: Turn, out: Floats) -> None: ...


class Visit:
    begun: bool  # the simulator clears this for each run, with the rest of the state
    heard: int
    restless: bool  # `choose` has changed the state


@part
class Host(NamedTuple):
    guest: Guest
    horizon: float
    live: bool
    floored: bool
    draws: int  # 0 if the guest states its chances
    visit: Visit
    odds: Floats
    spare: np.random.Generator  # for rehearsals, which must leave the experiment's stream alone
    spent: Words  # a view of its count of draws

    def choose(self, belief: Posterior, board: Board, rng: np.random.Generator) -> int:
        self.welcome()
        if self.live:
            self.guest.save()
        turn = new_turn(belief, board, self.horizon)
        arm = _checked(self.guest.choose(turn, rng), board.eligible)
        board.now.probability = math.nan
        if self.live and (self.visit.restless or self.guest.changed()):
            if self.floored:
                raise PolicyError(_FLOOR)
            self.visit.restless = True
        if self.live and (self.visit.restless or self.draws == 0):
            _write_chances(self, turn, board.eligible, self.odds)
            if self.odds[arm] == 0:
                _refuse(_UNLIKELY, arm, 0.0)
            board.now.probability = self.odds[arm]
        return arm

    def welcome(self) -> None:
        if not self.visit.begun:
            self.guest.begin(len(self.odds))
            self.visit.begun = True

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Posterior, board: Board) -> None:
        self.welcome()
        if belief.pool.heard != self.visit.heard:  # otherwise it was totals, or a cancelled ask
            self.visit.heard = belief.pool.heard
            self.guest.learn(int(belief.pool.last_arm), float(belief.pool.last_score))

    def shares(self, belief: Posterior, board: Board, out: Floats) -> None:
        self.welcome()
        self.guest.save()
        _write_chances(self, new_turn(belief, board, self.horizon), board.eligible, out)

    def steady(self, board: Board) -> bool:
        return False


@kernel
def _write_chances(self: Host, turn: Turn, eligible: Flags, out: Floats) -> None:
    for arm in range(len(out)):
        out[arm] = 0.0
    if self.draws > 0:
        _estimate(self, turn, eligible, out)
    else:
        self.guest.chances(turn, out)
        _check_chances(eligible, out)
    normalise(out)


@kernel
def _estimate(self: Host, turn: Turn, eligible: Flags, counts: Floats) -> None:
    """One more draw is shared among the arms, so that a rare choice is never logged as impossible."""
    spent = self.spent[0]
    for draw in range(self.draws):
        arm = _checked(self.guest.rehearse(turn, self.spare), eligible)
        counts[arm] += 1
        if draw == 2 and counts[arm] == 3 and self.spent[0] == spent:
            return  # it drew no random number, so its choice is certain
    share = 1 / count_true(eligible)
    for arm in range(len(counts)):
        counts[arm] += share if eligible[arm] else 0.0


@kernel
def _check_chances(eligible: Flags, chances: Floats) -> None:
    total = 0.0
    for arm in range(len(chances)):
        if not 0 <= chances[arm] <= (1 + 1e-6 if eligible[arm] else 0):
            _refuse(_CHANCE, arm, chances[arm])
        total += chances[arm]
    if abs(total - 1) > 1e-6:
        _refuse(_TOTAL, len(chances), total)


@kernel
def _checked(arm: int, eligible: Flags) -> int:
    if not (0 <= arm < len(eligible) and eligible[arm]):
        _refuse(_ARM, arm, len(eligible) - 1.0)
    return arm


def _refuse(template: str, number: int, value: float) -> None:
    raise PolicyError(template, number, value)


kernel(_refuse, _nrt=True)  # an exception that carries values is allocated


def new_host(guest: Guest, setup: Setup, draws: int) -> Host:
    bits = np.random.SFC64(0)  # the fourth word of its state counts its draws
    spent = np.ctypeslib.as_array((ctypes.c_uint64 * 4).from_address(bits.ctypes.state_address))[3:]
    spent.flags.writeable = False
    settings = float(setup.earn.horizon or math.inf), not setup.simulated, setup.earn.min_share > 0, draws
    return Host(guest, *settings, scalars(Visit), np.zeros(setup.arms), np.random.Generator(bits), spent)
