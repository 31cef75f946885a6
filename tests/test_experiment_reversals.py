"""The note that two arms traded places."""

import re
import timeit

import numpy as np
import pytest

import armwise as aw


def notes(experiment):
    return [note for note in experiment.result().notes if "traded places" in note]


def run(rates, batches, size, look=False, delta=1e-30, minimize=False, **settings):
    """`rates` gives each arm's chance of a 1 at each of an array of ids."""
    experiment = aw.Experiment(range(3), goal=aw.Best(delta, minimize=minimize), model=aw.Bernoulli(), **settings)
    rng = np.random.default_rng(settings["seed"])
    for _ in range(batches):
        batch = experiment.ask_many(size)
        experiment.tell_many(batch.ids, rng.random(size) < np.choose(batch.arms.astype(int), rates(batch.ids)))
        if look:
            experiment.result()
    return experiment


def flip(ids):
    return np.where(ids < 1000, 0.65, 0.35), 0.5, 0.1


@pytest.mark.parametrize("policy", ["betting", "rounds"])
@pytest.mark.parametrize(("batches", "size"), [(30, 100), (1, 3000)])
def test_a_reversal_is_noted_with_its_arms_and_time(plain, policy, batches, size):
    (note,) = notes(run(flip, batches, size, policy=policy, seed=0))
    turn = re.search(r"arm 0 was clearly ahead over about the first ([\d,]+) samples, and arm 1 in a later", note)
    assert 700 < int(turn[1].replace(",", "")) < 1300  # two stretches of an eighth either way


def test_the_note_does_not_depend_on_earlier_looks(plain):
    assert notes(run(flip, 30, 100, look=True, seed=0)) == notes(run(flip, 30, 100, seed=0)) != []


@pytest.mark.parametrize("policy", ["betting", "rounds", "top-two"])
@pytest.mark.parametrize(
    ("rates", "minimize", "ahead"),
    [
        ([(0.55, 0.45), (0.45, 0.55)], False, "a"),
        ([(0.55, 0.45), (0.45, 0.55)], True, "b"),
        ([(0.55, 0.45), (0.45, 0.55), (0.6, 0.4)], False, "a"),
        ([(0.55, 0.45), (0.5, 0.5)], False, None),
        ([(0.15, 0.1), (0.9, 0.85), (0.15, 0.1)], False, None),
    ],
)
def test_totals_show_a_reversal_but_not_a_fading_lead_or_a_common_swing(plain, policy, rates, minimize, ahead):
    experiment = aw.Experiment(["a", "b"], goal=aw.Best(1e-30, minimize=minimize), policy=policy, seed=0)
    for day in rates:
        split = experiment.allocate()
        counts = [round(2000 * weight) for weight in split.weights.values()]
        experiment.tell_totals(split.id, {arm: (n, n * rate) for arm, n, rate in zip("ab", counts, day, strict=True)})
    assert [re.search("'(.)' was clearly ahead", note)[1] for note in notes(experiment)] == ([ahead] if ahead else [])


@pytest.mark.parametrize(
    "rates",
    [
        lambda ids: (0.5, 0.5, 0.5),
        lambda ids: (0.5, 0.47, 0.45),
        lambda ids: (0.01, 0.005, 0.005),
        lambda ids: [rate + 0.3 * np.sign(np.sin(ids / 300)) for rate in (0.5, 0.47, 0.4)],
    ],
    ids=["tied", "close", "rare", "swinging"],
)
def test_the_note_is_rare_without_a_reversal(rates):
    # At a rate of 1%, more than 6 in 200 has a chance of 0.4%.
    assert sum(len(notes(run(rates, 20, 500, delta=0.05, seed=seed))) for seed in range(200)) <= 6


def test_a_result_does_not_read_a_long_ledger_again():
    short, long = (run(lambda ids: (0.5, 0.5, 0.5), 10, size, seed=0) for size in (100, 100_000))
    quick, slow = (min(timeit.repeat(experiment.result, number=1, repeat=30)) for experiment in (short, long))
    assert slow < 5 * quick  # one pass over a million rows takes some twenty times as long


@pytest.mark.parametrize(
    ("goal", "called"),
    [
        (aw.Top(2, delta=1e-30), "The arms on each side of the cut"),
        (aw.AnyOfTop(2, 2, delta=1e-30), "The arms on each side of the cut"),
        (aw.BetterThan("c", delta=1e-30), "The control and the leading other arm"),
    ],
)
@pytest.mark.parametrize("flips", [True, False])
def test_other_questions_watch_the_pair_that_their_answer_rests_on(plain, goal, called, flips):
    experiment = aw.Experiment(["a", "b", "c"], goal=goal, seed=0)
    for b in (0.6, 0.4 if flips else 0.5):
        split = experiment.allocate()
        rates = {"a": 0.1 if isinstance(goal, aw.BetterThan) else 0.9, "b": b, "c": 0.5}
        counts = {arm: round(3000 * weight) for arm, weight in split.weights.items()}
        experiment.tell_totals(split.id, {arm: (n, n * rates[arm]) for arm, n in counts.items()})
    assert [note.split(" was")[0] for note in notes(experiment)] == [f"{called} traded places: 'b'"] * flips


@pytest.mark.parametrize("policy", ["auto", "rounds"])
def test_single_rewards_show_a_reversal_against_a_control(plain, policy):
    experiment = aw.Experiment(range(3), goal=aw.BetterThan(1, delta=1e-30), policy=policy, seed=0)
    rng = np.random.default_rng(0)
    for _ in range(30):
        batch = experiment.ask_many(100)
        experiment.tell_many(batch.ids, rng.random(100) < np.choose(batch.arms.astype(int), flip(batch.ids)))
    (note,) = notes(experiment)
    assert "arm 0 was clearly ahead" in note
    assert "arm 1 in a later" in note


@pytest.mark.parametrize(("k", "called"), [(1, "two leading candidates"), (2, "candidates on each side of the cut")])
@pytest.mark.parametrize("flips", [True, False])
def test_a_pool_names_the_candidates_that_traded_places(plain, k, called, flips):
    experiment = aw.Experiment(aw.Pool(list("abcdef")), goal=aw.TopFraction(0.5, delta=1e-30, k=k), seed=0)
    rng = np.random.default_rng(0)
    for early in [True] * 7 + [False] * 13:
        batch, arms = experiment.ask_many(100), experiment.arms
        first = 0.7 if early else 0.27 if flips else 0.55
        rates = dict(zip(arms, [*[0.95] * (k - 1), first, 0.5], strict=False))
        experiment.tell_many(batch.ids, [rng.random() < rates.get(arm, 0.05) for arm in batch.arms])
    said = [note.split(" was")[0] for note in notes(experiment)]
    assert said == [f"The {called} traded places: {arms[k - 1]!r}"] * flips
