"""Faults common in bandit libraries. Each policy in the catalog is tried on each model and goal that it suits."""

import itertools
import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest

import armwise as aw
from armwise.board import Setup
from armwise.models.catalog import MODELS as NAMED_MODELS
from armwise.policies.catalog import POLICIES
from armwise.policies.features.index import RowStrategy

pytestmark = pytest.mark.usefixtures("plain")

ARMS = ["a", "b", "c"]
MEANS = {"a": 0.5, "b": 0.85, "c": 0.15}
LISTED = aw.Hypotheses(
    {
        rates: {arm: {1: rate, 0: 1 - rate} for arm, rate in zip(ARMS, rates, strict=True)}
        for rates in itertools.permutations(MEANS.values())
    }
)
MODELS = [*(kind() for kind in NAMED_MODELS.values()), aw.Gaussian(0.2, prior=(0.5, 1)), LISTED]
GOALS = [lambda minimize: aw.Earn(1000, minimize=minimize), lambda minimize: aw.Best(0.01, minimize=minimize)]
SETTINGS = {"gittins": {"discount": 0.7}}  # the default is too slow as plain Python
EXTREMES = [(10, 1), (1e6, -1e6)]
BLIND = {"uniform"}  # ignores rewards by design


class Case(NamedTuple):
    policy: Any
    model: Any
    goal: Any

    def __str__(self):
        return f"{self.policy.name}-{str(self.model)[:11]}-{type(self.goal(False)).__name__}"

    def start(self, arms=ARMS, minimize=False, **options):
        return aw.Experiment(arms, goal=self.goal(minimize), model=self.model, policy=self.policy, seed=0, **options)

    @property
    def earns(self):
        return isinstance(self.goal(False), aw.Earn)


STRATEGIES = [kind(**SETTINGS.get(name, {})) for name, kind in POLICIES.items()]
CASES = [
    Case(policy, model, goal)
    for policy, model, goal in itertools.product(STRATEGIES, MODELS, GOALS)
    if policy.objection(setup := Setup(len(ARMS), model, goal(False))) is None and (setup.earns or not model.coded)
]
LEARNERS = [case for case in CASES if case.policy.name not in BLIND]


def each(cases, when=lambda case: True):
    return pytest.mark.parametrize("case", [case for case in cases if when(case)], ids=str)


def reward(model, mean, rng):
    if model.binary or model.coded:
        return int(rng.random() < mean)
    if isinstance(model, aw.Poisson | aw.Exponential):
        return rng.poisson(5 * mean) if isinstance(model, aw.Poisson) else rng.exponential(mean**2)
    return rng.beta(4 * mean, 4 - 4 * mean) if model.bounded else rng.normal(mean, 0.2)


def play(experiment, steps, means=MEANS, rng=None):
    rng, decisions = rng or np.random.default_rng(0), []
    for _ in range(steps):
        decisions.append(decision := experiment.ask())
        experiment.tell(decision.id, reward(experiment.model, means[decision.arm], rng))
    return decisions


def feed(experiment, counts, means=MEANS):
    rng = np.random.default_rng(0)
    for arm, count in counts.items():
        ids = experiment.ask_many(count, eligible=[arm]).ids
        experiment.tell_many(ids, [reward(experiment.model, means[arm], rng) for _ in ids])


def test_every_policy_and_model_is_enrolled():
    named = {name for name, kind in POLICIES.items() if not (issubclass(kind, RowStrategy) or kind.pools)}
    assert {case.policy.name for case in CASES} == named
    assert all(any(case.model is model for case in CASES) for model in MODELS)


@each(CASES)
def test_bad_and_repeated_reports_change_nothing(case):
    tried, untouched = pair = case.start(), case.start()
    for experiment in pair:
        experiment.ask_many(3)
        experiment.tell(0, 1)
    low, high = case.model.limits
    for bad in [math.nan, math.inf, *(value for value in (-1, 1000) if not low <= value <= high)]:
        with pytest.raises(aw.ArmwiseError):
            tried.tell_many([1, 2], [1, bad])
    for refused in (lambda: tried.tell(3, 1), lambda: tried.ask(eligible=["z"]), lambda: tried.ask(eligible=[])):
        with pytest.raises(aw.ArmwiseError):
            refused()
    tried.tell(0, 1)
    tried.tell_many([0, 0], [1, 1])
    with pytest.raises(aw.ConflictError):
        tried.tell(0, 0)
    assert list(tried.ask_many(3)) == list(untouched.ask_many(3))
    assert tried.result().to_dict() == untouched.result().to_dict()


@each(CASES)
def test_asks_before_any_reward_are_spread(case):
    counts = Counter(case.start().ask_many(300).arms)
    # Four standard deviations of a fair draw are 33. For a question the leader gets up to half of the asks.
    assert all(abs(counts[arm] - 100) <= (33 if case.earns else 50) for arm in ARMS)


@each(CASES)
def test_reopening_at_any_time_continues_the_same_run(case, tmp_path):
    unbroken, rng = case.start(), np.random.default_rng(0)
    play(unbroken, 10)
    for steps in (5, 1, 4):
        with case.start(storage=tmp_path / "runs.db") as stored, stored.transaction():
            play(stored, steps, rng=rng)
    # The stored one states each probability when it asks, and the other works it out from its log.
    pd.testing.assert_frame_equal(stored.history(), unbroken.history(), rtol=1e-3)
    stored.close()


@each(CASES)
def test_a_late_reward_goes_to_its_own_arm(case):
    experiment = case.start()
    first = experiment.ask()
    experiment.ask(eligible=[arm for arm in experiment.arms if arm != first.arm])
    experiment.tell(first.id, 1)
    result = experiment.result()
    assert result.table().estimate.dropna().to_dict() == {first.arm: 1}
    assert result.answer == first.arm or case.model.coded


@each(LEARNERS, lambda case: not case.model.coded)
def test_a_new_and_better_arm_takes_over(case):
    experiment, means = case.start(["a", "b"]), {"a": 0.2, "b": 0.1, "c": 0.9}
    feed(experiment, {"a": 200, "b": 100}, means) if case.earns else play(experiment, 300, means)
    experiment.add_arm("c")
    late = play(experiment, 40 if case.earns else 400, means)[-20:]
    assert sum(decision.arm == "c" for decision in late) >= 15  # epsilon-greedy expects 18.7


@each(CASES)
def test_without_the_best_arm_another_is_chosen_with_its_true_chance(case):
    experiment = case.start()
    play(experiment, 6)
    batch = experiment.ask_many(60, eligible=["a", "c"])
    assert "b" not in batch.arms
    assert ((batch.probabilities > 0) & (batch.probabilities < 1 + 1e-9)).all()
    chance = np.where(batch.arms == "a", batch.probabilities, 1 - batch.probabilities).clip(0, 1)
    # Choices less their stated chances are a martingale; allow four standard deviations.
    assert abs(np.sum(batch.arms == "a") - chance.sum()) <= 4 * math.sqrt(chance @ (1 - chance)) + 1e-6


def constants(case):
    """The model, stretched if need be, with the two rewards."""
    if case.model.coded:
        return []
    if case.model.binary:
        return [(case, 1, 0)]
    if case.model.bounded:
        return [(case._replace(model=aw.Bounded(low, high)), high, low) for high, low in EXTREMES]
    if isinstance(case.model, aw.Gaussian):
        # A prior that the rewards contradict would rightly be believed for an arm that has none.
        return [(case._replace(model=aw.Gaussian(case.model.noise_sd)), *pair) for pair in EXTREMES]
    return [(case, 10, 1)]


@pytest.mark.parametrize(("case", "high", "low"), [row for case in LEARNERS for row in constants(case)], ids=str)
@pytest.mark.parametrize("minimize", [False, True])
def test_constant_rewards_favour_the_right_arm(case, high, low, minimize):
    experiment, arms, right = case.start([high, low], minimize), [], low if minimize else high
    for _ in range(30 if case.earns else 200):
        decision = experiment.ask()
        assert 0 < decision.probability <= 1
        experiment.tell(decision.id, decision.arm)
        arms.append(decision.arm)
    assert experiment.result().answer == right
    if case.earns:
        assert arms.count(right) > 20
    elif not case.model.estimates_noise:  # it waits to see whether equal rewards hide rare ones
        assert experiment.allocate().weights == {high: right == high, low: right == low}


@each(CASES)
def test_too_little_data_is_reported_and_names_no_winner(case):
    experiment = case.start()
    feed(experiment, {"b": 1, "c": 100})
    result = experiment.result()
    assert not result.decided
    assert {"a", "b"} <= set(result.contenders)
    assert any("too little data" in note and "'a'" in note and "'b'" in note for note in result.notes)


@each(CASES, lambda case: not case.model.coded)
def test_totals_that_do_not_fit_their_split_name_the_empty_arm(case):
    experiment = case.start()
    split = experiment.allocate()
    assert sum(split.weights.values()) == pytest.approx(1)
    with pytest.raises(aw.ArmwiseError, match="'a'"):
        experiment.tell_totals(split.id, {"a": (0, 0, 0), "b": (500, 250, 250), "c": (500, 250, 250)})
    assert experiment.result().samples == 0
