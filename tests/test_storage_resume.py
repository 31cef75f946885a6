"""A stored experiment makes the choices of an unbroken one, however it is reopened, shared or changed."""

import numpy as np
import pandas as pd
import pytest

import armwise as aw
from armwise.experiment import stored

SETTINGS = [
    {"goal": aw.Best(1e-9)},
    {"goal": aw.Best(1e-9, 0.01), "model": aw.Gaussian(0.5)},
    {"goal": aw.Best(1e-9), "policy": "top-two", "reward_window": "20s"},
    {"goal": aw.Earn(), "policy": "thompson", "model": aw.Bernoulli()},
    {"goal": aw.Earn(500, half_life=50)},
    {"goal": aw.Earn(min_share=0.05), "reward_window": "20s"},
]
RATES = {"a": 0.3, "b": 0.5, "c": 0.6, "d": 0.7}


def play(reach, now, steps=260):
    """Everything that users do, in a seeded order. `reach` gives the experiment to use for each call."""
    rng, waiting, splits, seen = np.random.default_rng(0), [], [], []
    for step in range(steps):
        now[0], action = float(step), rng.random()
        if step == 5 and reach().policy.name != "top-two":
            reach().warm_start(pd.DataFrame({"arm": ["a", "b", "b"], "reward": [1, 0, 1]}))
        elif step in (90, 130, 180):
            reach().change_arms(**{90: {"add": ["d"]}, 130: {"retire": ["c"]}, 180: {"add": ["c"]}}[step])
        elif action < 0.3:
            waiting += reach().ask_many(int(rng.integers(1, 9)))
        elif action < 0.35:
            waiting.append(reach().ask(eligible=["a", "b"]))
        elif action < 0.4:
            seen.append(reach().ask(unit=int(rng.integers(4))))
            waiting += seen[-1:] if seen[-1] not in seen[:-1] else []
        elif action < 0.43:
            splits.append(reach().allocate())
        elif action < 0.5 and splits:
            split = splits.pop()
            counts = dict(zip(split.weights, rng.multinomial(30, list(split.weights.values())), strict=True))
            ones = {arm: rng.binomial(count, RATES[arm]) for arm, count in counts.items()}
            reach().tell_totals(split.id, {arm: (counts[arm], ones[arm], ones[arm]) for arm in counts})
        elif action < 0.55:
            seen.append(repr(reach().result()))
        else:
            for _ in range(min(len(waiting), 4)):
                decision, luck = waiting.pop(int(rng.integers(min(len(waiting), 6)))), rng.random()
                try:
                    reach().cancel(decision.id) if luck < 0.05 else reach().tell(
                        decision.id, luck < RATES[decision.arm]
                    )
                except aw.ConflictError as late:
                    seen.append(str(late))
    return seen, reach().history(times=True), reach().result().table()


@pytest.mark.parametrize("settings", SETTINGS, ids=range(len(SETTINGS)))
@pytest.mark.parametrize("snapshot_every", [7, 10**6])
def test_workers_that_come_and_go_act_as_one_unbroken_run(plain, monkeypatch, storage, settings, snapshot_every):
    monkeypatch.setattr(stored, "_SNAPSHOT_EVERY", snapshot_every)
    monkeypatch.setattr("armwise.experiment.core._FIRST_ROWS", 4)
    now, turn = [0.0], np.random.default_rng(1)
    settings = settings | {"seed": 0, "clock": lambda: now[0]}
    unbroken = aw.Experiment(["a", "b", "c"], **settings)
    workers = [aw.Experiment(["a", "b", "c"], storage=storage, **settings) for _ in range(2)]

    def any_worker():
        if turn.random() < 0.03:
            workers[0] = aw.Experiment.open(storage, clock=settings["clock"])
        return workers[turn.integers(2)]

    expected, found = play(lambda: unbroken, now), play(any_worker, now)
    assert found[0] == expected[0]
    pd.testing.assert_frame_equal(found[1], expected[1])
    pd.testing.assert_frame_equal(found[2], expected[2])
