"""The default earning policy while many asks await their rewards."""

import numpy as np
import pytest

import armwise as aw
from armwise.board import Setup, new_board
from armwise.models.independent.laws import BetaLaw
from armwise.policies.earning.batching import rounded


def test_rounding_is_slight_and_unbiased():
    assert np.mean([rounded(waiting, 3000) for waiting in range(1024)]) == 511.5
    for waiting in (0, 1, 2, 3, 7, 100, 999, 10**6):
        for whole in (waiting, waiting + 127, 64 * waiting + 5, 1e9):
            assert abs(waiting - rounded(waiting, whole)) <= min(waiting / 2, whole / 128)


@pytest.mark.parametrize("horizon", [None, 12_500])
def test_a_choice_that_is_kept_is_the_one_worked_out_afresh(plain, horizon):
    """Among eligible arms that change, with asks forced on other arms and rewards in between."""
    setup, rng = Setup(4, aw.Bernoulli(), aw.Earn(horizon)), np.random.default_rng(0)
    build, board, posterior = aw.policies.HorizonIndex().build, new_board(4), setup.model.posterior(4)
    chooser, shares, now, chosen = build(setup), np.zeros(4), board.now, set()
    for arm, rate in enumerate([0.4, 0.4, 0.4001, 0.4002]):
        posterior.moments.merge(arm, 3000.0, rate, 3000 * rate * (1 - rate))
    now.rounds = now.asked = now.heard = 12_000
    for _ in range(600):
        board.eligible[:] = rng.random(4) < (0.5 if rng.random() < 0.2 else 1)
        board.eligible[rng.integers(4)], now.probability = True, 1.0
        chosen.add(arm := chooser.choose(posterior, board, rng))
        build(setup).shares(posterior, board, shares)
        assert shares[arm] == now.probability
        arm = rng.integers(4) if rng.random() < 0.05 else arm
        now.rounds, now.asked, board.pending[arm] = now.rounds + 1, now.asked + 1, board.pending[arm] + 1
        chooser.assigned(arm, board)
        if rng.random() < 0.03:
            now.heard, board.pending[arm] = now.heard + 1, board.pending[arm] - 1
            posterior.hear(arm, float(rng.random() < 0.4))
            chooser.learned(arm, posterior, board)
    assert len(chosen) == 4


def test_a_batch_spreads_over_close_arms_with_few_evaluations(plain, monkeypatch):
    experiment = aw.Experiment(range(4), goal=aw.Earn(), model=aw.Bernoulli(), seed=0)
    experiment.tell_totals(experiment.allocate().id, {arm: (20_000 + arm, 8000) for arm in range(4)})
    calls, excess = [], BetaLaw.excess
    monkeypatch.setattr(BetaLaw, "excess", lambda law, x: calls.append(x) or excess(law, x))
    counts = np.bincount(list(experiment.ask_many(2000).arms), minlength=4)
    assert counts.min() >= 500 - 20_000 / 64  # an even share, less one step
    assert 0 < len(calls) < 2000 / 4
