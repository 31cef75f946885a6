"""A change of arms that reads no log must give what folding the log again gives."""

import numpy as np
import pytest

import armwise as aw
from armwise.experiment import keeper, replay
from armwise.storage.stored_log import StoredLog

pytestmark = pytest.mark.usefixtures("plain")

POLICIES = "auto", "thompson", "ucb1", "kl-ucb", "moss", "knowledge-gradient", "epsilon-greedy", "uniform"
CASES = [
    *({"policy": policy} for policy in POLICIES),
    {"reward_window": 1000},
    {"goal": aw.Earn(horizon=500, minimize=True, min_share=0.02)},
    {"model": aw.Bounded(0, 2)},
]


def make(**settings):
    return aw.Experiment(range(3), **{"goal": aw.Earn(), "model": aw.Bernoulli(), "seed": 1} | settings)


def live(experiment, changes=3):
    """At each change some rewards are late or cancelled, and a split is open. Arms are retired with all of those."""
    rng, waiting, split = np.random.default_rng(0), [], None
    for k in range(changes):
        waiting += experiment.ask_many(6).ids.tolist()
        rng.shuffle(waiting)
        experiment.cancel(waiting.pop())
        for _ in range(3):
            experiment.tell(waiting.pop(), int(rng.integers(2)))
        if split is not None:
            counts = {arm: round(30 * share) for arm, share in split.weights.items()}
            experiment.tell_totals(split.id, {arm: (n, n // 2, n // 2) for arm, n in counts.items() if n})
        split = experiment.allocate() if k == 1 else None
        experiment.change_arms(add=[10 + k, 20 + k][: 1 + k % 2], retire=[k])
    return experiment


def state(experiment):
    with experiment._keeper.reading:
        return experiment._keeper.core.state.tobytes()


@pytest.mark.parametrize("settings", CASES, ids=str)
def test_carried_state_is_that_of_a_refold_bit_for_bit(settings, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(keeper, "replay", None)
        carried = live(make(**settings))
    monkeypatch.setattr(keeper, "can_carry", lambda core, roster: False)
    assert state(carried) == state(live(make(**settings)))


@pytest.mark.parametrize("settings", [{}, {"reward_window": 1000}], ids=str)
def test_carried_counts_are_those_of_a_fold_that_carries_nothing(settings, monkeypatch):
    carried = live(make(policy="uniform", **settings))._keeper.core.engine
    monkeypatch.setattr(keeper, "can_carry", lambda core, roster: False)
    monkeypatch.setattr(replay, "separable", lambda core: False)
    folded = live(make(policy="uniform", **settings))._keeper.core.engine
    for name in set(carried.board.now.dtype.names) - {"probability", "tag", "clock"}:
        assert carried.board.now[name] == folded.board.now[name], name
    np.testing.assert_equal(carried.board[1:], folded.board[1:])
    np.testing.assert_equal(carried.belief[1:], folded.belief[1:])
    np.testing.assert_equal(carried.knowledge.moments[1:], folded.knowledge.moments[1:])


def test_workers_and_a_reopening_without_a_snapshot_agree(storage, monkeypatch):
    writer = make(policy="thompson", storage=storage)
    other = aw.Experiment.open(storage)
    with monkeypatch.context() as patch:
        patch.setattr(StoredLog, "asks", None)  # neither reads the log
        live(writer)
        assert state(other) == state(writer)
    monkeypatch.setattr(StoredLog, "snapshot", lambda log: None)
    assert state(aw.Experiment.open(storage)) == state(writer)


def test_an_arm_that_returns_has_its_rewards():
    experiment = live(make(policy="uniform"))
    history = experiment.history()
    experiment.add_arm(0)
    heard = history["count"][(history.arm == 0) & (history.state == "settled")].sum()
    assert experiment.result().table().samples[0] == heard > 0


@pytest.mark.parametrize("settings", [{"goal": aw.Earn(half_life=5)}, {"model": aw.Gaussian()}, {"goal": aw.Best()}])
def test_arms_that_are_tied_together_are_folded_again(settings):
    core = make(**settings)._keeper.core
    assert not keeper.can_carry(core, core.roster.changed([3], [0]))


def test_a_stored_result_of_earning_reads_no_log(storage, monkeypatch):
    experiment = make(storage=storage)
    experiment.tell_many(experiment.ask_many(10).ids, [0, 1] * 5)
    monkeypatch.setattr(StoredLog, "_columns", None)
    assert experiment.result().samples == 10
