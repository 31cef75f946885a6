"""Splits, and the totals of traffic that was randomised elsewhere."""

import math

import numpy as np
import pytest

import armwise as aw

pytestmark = pytest.mark.usefixtures("plain")

MODELS = [aw.Bernoulli(), aw.Bounded(-1, 2), aw.Gaussian(0.5), aw.Gaussian()]
SUITED = [(p, model) for p in ("betting", "rounds", "top-two") for model in MODELS if model.bounded or p != "betting"]
EVEN = {"a": (100, 40), "b": (100, 50)}


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(("policy", "model"), SUITED, ids=str)
def test_totals_name_the_best_arm_and_give_its_average(policy, model, minimize):
    experiment = aw.Experiment(range(3), goal=aw.Best(0.001, minimize=minimize), model=model, policy=policy, seed=0)
    rng, sums = np.random.default_rng(0), np.zeros((3, 3))
    while not experiment.done:
        split = experiment.allocate()
        assert split.id < 50
        assert sum(split.weights.values()) == pytest.approx(1)
        counts = rng.multinomial(2000, list(split.weights.values()))
        ones = rng.binomial(counts, [0.5, 0.6, 0.4])
        sums += (rows := np.column_stack([counts, ones, ones]))
        experiment.tell_totals(split.id, dict(enumerate(rows)))
    table = experiment.result().table().sort_index()
    assert experiment.result().answer == (2 if minimize else 1)
    assert table.samples.tolist() == sums[:, 0].tolist()
    assert table.estimate.tolist() == pytest.approx(sums[:, 1] / sums[:, 0])


def test_splits_and_decisions_mix_and_count_in_order():
    experiment = aw.Experiment(["a", "b"], model=aw.Bernoulli(), seed=0)
    first, decision, unused, last = (
        getattr(experiment, name)() for name in ("allocate", "ask", "allocate", "allocate")
    )
    experiment.tell_totals(last.id, EVEN)
    experiment.tell(decision.id, 1)
    experiment.cancel(unused.id)
    assert experiment.result().notes[0].startswith("Split 0 has no totals yet, and holds up 3 later reports")
    assert experiment.result().table().estimate.isna().all()
    experiment.tell_totals(first.id, EVEN)
    assert experiment.result().table().estimate[decision.arm] == pytest.approx((2 * EVEN[decision.arm][1] + 1) / 201)
    history = experiment.history().fillna(-1)
    assert history.id.tolist() == [0, 0, 1, 2, 2, 3, 3]
    assert history["count"].tolist() == [100, 100, 1, -1, -1, 100, 100]
    assert history.reward.tolist() == [40, 50, 1, -1, -1, 40, 50]
    with pytest.raises(aw.ConflictError, match="was cancelled"):
        experiment.tell_totals(unused.id, EVEN)


def test_repeated_totals_count_once_and_others_conflict():
    experiment = aw.Experiment(["a", "b"], seed=0)
    id = experiment.allocate().id
    experiment.tell_totals(id, EVEN)
    experiment.tell_totals(id, {"b": [100.0, 50], "a": np.array([100, 40])})
    with pytest.raises(aw.ConflictError, match="other totals"):
        experiment.tell_totals(id, EVEN | {"a": (100, 41)})
    assert experiment.result().samples == 200


@pytest.mark.parametrize(
    ("model", "entry", "message"),
    [
        *[(aw.Bernoulli(), bad, r"Give \(count, total\)") for bad in (5, (5,), {100, 40}, b"d(", np.array(5))],
        (aw.Bernoulli(), (40, 100), "count comes first"),
        (aw.Bernoulli(), (10**7, -3), "cannot add up"),
        (aw.Bernoulli(), (100, 0.4), "not the rate"),
        (aw.Bernoulli(), (-1, 0), "count must be"),
        (aw.Bernoulli(), (100.5, 0), "count must be"),
        (aw.Bernoulli(), (100, math.nan), "total must be"),
        (aw.Bounded(), (100, 50, 0.1), "not a variance"),
        (aw.Bounded(), (100, 50, 51), "no such rewards"),
        (aw.Gaussian(), (100, 50), "sum of squares too"),
        (aw.Gaussian(), (0, 0, 4), "no such rewards"),
    ],
    ids=str,
)
def test_impossible_totals_change_nothing(model, entry, message):
    experiment = aw.Experiment(["a", "b"], model=model, seed=0)
    id = experiment.allocate().id
    with pytest.raises(aw.ArmwiseError, match=f"totals of 'b'.*{message}"):
        experiment.tell_totals(id, {"a": (100, 40, 40), "b": entry})
    experiment.tell_totals(id, {"a": (100, 40, 40), "b": (90, 40, 40)})
    assert experiment.result().samples == 190


@pytest.mark.parametrize(
    ("totals", "message"),
    [({"b": (500, 9), "c": (500, 9)}, "'a' has 0 of 1,000"), ({"z": (1, 1)}, "'z', which is not"), ([], "not a list")],
)
def test_totals_must_match_the_split(totals, message):
    experiment = aw.Experiment(["a", "b", "c"], seed=0)
    with pytest.raises(aw.ArmwiseError, match=message):
        experiment.tell_totals(experiment.allocate().id, totals)


def test_a_total_rounded_past_its_bound_is_taken_as_the_bound():
    experiment = aw.Experiment(["a", "b"], seed=0)
    experiment.tell_totals(experiment.allocate().id, {"a": (100, -1e-9, 0), "b": (100, 100 + 1e-9)})
    assert experiment.result().table().estimate.to_dict() == {"a": 0, "b": 1}


def test_examples_cannot_be_split():
    with pytest.raises(aw.ArmwiseError, match="shared examples"):
        aw.Experiment(["a", "b"], examples=3).allocate()
