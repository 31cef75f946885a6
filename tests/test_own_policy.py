"""A user's own policy, plain and compiled."""

import random
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import armwise as aw

PROBLEM = aw.problems.bernoulli([0.2, 0.8, 0.5])


@dataclass
class Sampler(aw.Policy):
    """Thompson sampling, but every `period`-th choice is the arm `forced`."""

    compiled: bool = False
    period: int = 0
    forced: int = 0
    peek: int = 0

    def start(self, arms):
        self.calls, self.totals = 0, np.zeros(arms)

    def draw(self, turn, arm, rng):
        return turn.posterior.of(arm).sample(rng)

    def choose(self, turn, rng):
        if self.period > 0:
            self.calls += 1
            if self.calls % self.period == 0:
                return self.forced
        if abs(self.totals[self.peek] - turn.posterior.pulls[0] * turn.posterior.average[0]) > 1e-6:
            return -99
        best, highest = 0, -1.0
        for arm in range(turn.arms):
            theta = self.draw(turn, arm, rng)
            if theta > highest:
                best, highest = arm, theta
        return best

    def learn(self, arm, score):
        self.totals[arm] += score


class Fewest(aw.Policy):
    def start(self, arms):
        self.heard = [0] * arms

    def choose(self, turn, rng):
        return int(self.heard[1] + 2000 < self.heard[0])

    def learn(self, arm, score):
        self.heard[arm] += 1


def policy_of(choose, **members):
    return type("Mine", (aw.Policy,), {"choose": choose, **members})()


def live(policy, goal=None, arms="ab"):
    return aw.Experiment(list(arms), goal=goal or aw.Earn(), model=aw.Bernoulli(), policy=policy, seed=1)


def regret(policy, runs=40, **options):
    return aw.simulate(PROBLEM, goal=aw.Earn(60), policies={"it": policy}, runs=runs, seed=0, **options)["it"].regret


def test_plain_and_compiled_agree_and_each_run_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv("ARMWISE_CACHE_DIR", str(tmp_path))
    policy = Sampler(period=7)
    assert regret(policy).tolist() == regret(Sampler(True, period=7), n_jobs=2).tolist()
    assert not hasattr(policy, "calls")
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("arm", [-1, 3, 10**12])
def test_an_arm_out_of_range_is_named(compiled, arm):
    with pytest.raises(aw.ArmwiseError, match=f"chose arm {arm}, which is not an eligible one of 0 to 2"):
        regret(Sampler(compiled, period=5, forced=arm), n_jobs=2)


def test_compiled_code_checks_its_indices():
    with pytest.raises(IndexError):
        regret(Sampler(True, peek=10**9))


@pytest.mark.parametrize(("compiled", "period"), [(False, 0), (False, 4), (True, 4)])
def test_probabilities_are_estimated_without_disturbing_the_choices(compiled, period):
    policy = Sampler(compiled, period)
    experiment, twin = live(policy, arms="abc"), live(Sampler(False, period), arms="abc")
    wins, rng = np.ones((2, 3)), np.random.default_rng(0)
    for step in range(1, 7):
        decision = experiment.ask()
        arm, reward = "abc".index(decision.arm), int(decision.arm == "b")
        chance = np.mean(rng.beta(wins[1], wins[0], (100_000, 3)).argmax(axis=1) == arm)
        if period and step % period == 0:
            assert (arm, decision.probability) == (0, 1)
        else:  # four of the stated standard errors
            assert decision.probability == pytest.approx(chance, abs=4 * 0.5 / policy.draws**0.5)
        assert twin.ask().arm == decision.arm
        wins[reward, arm] += 1
        for one in (experiment, twin):
            one.tell(decision.id, reward)


def test_stated_chances_are_used_and_mixed_with_a_minimum_share():
    def chances(self, turn, out):
        out[:] = 0.25, 0.75

    policy = policy_of(lambda self, turn, rng: int(rng.random() < 0.75), chances=chances)
    assert live(policy).allocate().weights == {"a": 0.25, "b": 0.75}
    for share, expected in [(0, {"a": 0.25, "b": 0.75}), (0.1, {"a": 0.3, "b": 0.7})]:
        decisions = live(policy, aw.Earn(min_share=share)).ask_many(30)
        assert {one.arm: one.probability for one in decisions} == pytest.approx(expected)


def test_other_random_numbers_are_not_taken_for_certainty():
    random.seed(0)
    decision = live(policy_of(lambda self, turn, rng: int(random.random() < 0.02))).ask()
    assert 0.96 < decision.probability < 0.999  # 0.98, with a standard error of 0.0044


def test_a_turn_shows_the_posterior_and_what_is_pending():
    seen = []

    def choose(self, turn, rng):
        law = turn.posterior.of(0)
        seen.append([turn.round, turn.horizon, *turn.pending, *turn.posterior.pulls, law.quantile(0.9), law.tail(0.3)])
        return 0

    experiment = live(policy_of(choose), aw.Earn(50, minimize=True))
    experiment.tell(experiment.ask_many(3).ids[1], 0)
    experiment.ask()
    assert seen[-1] == pytest.approx([3, 50, 2, 0, 1, 0, stats.beta(2, 1).ppf(0.9), stats.beta(2, 1).sf(0.3)])


def test_an_ineligible_arm_is_refused_and_nothing_is_logged():
    experiment = live(policy_of(lambda self, turn, rng: 1), arms="abc")
    with pytest.raises(aw.ArmwiseError, match="chose arm 1"):
        experiment.ask(eligible=["a", "c"])
    assert len(experiment.history()) == 0


def overwrites(self, turn, rng):
    turn.eligible[0] = False
    return 0


def rounds_off(self, turn, rng):
    self.total += rng.random()
    return 0


def first(self, turn, rng):
    return 0


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (Sampler, "is a class"),
        (aw.Policy(), "has no choose"),
        (policy_of(lambda self, turn: 0), r"choose\(self, turn, rng\)"),
        (policy_of(lambda self, turn, rng: "a"), "returned 'a'"),
        (policy_of(lambda self, turn, rng: 0.5, compiled=True), "returns float64"),
        (policy_of(lambda self, turn, rng: np.zeros(2).argmax(), compiled=True), "cannot be compiled"),
        (policy_of(lambda self, turn, rng: self.table[0], compiled=True, table={0: 0}), "cannot be compiled"),
        (policy_of(overwrites, compiled=True), "cannot be compiled"),
        (policy_of(rounds_off, compiled=True, total=0), "Start it as 0.0"),
        (policy_of(first, draws=0), "draws must be"),
        (policy_of(first, start=lambda self, arms: setattr(self, "lock", threading.Lock())), "cannot be copied"),
        (policy_of(first, chances=lambda self, turn, out: out.fill(0.4)), "add up to 0.8"),
        (policy_of(first, chances=lambda self, turn, out: out.fill(np.nan)), "a chance of nan"),
        (policy_of(first, chances=lambda self, turn, out: out.put(1, 1)), "agree with choose"),
    ],
)
def test_a_faulty_policy_is_named(policy, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        live(policy).ask()


def test_it_serves_earning_only():
    with pytest.raises(aw.ArmwiseError, match="serves the goal Earn"):
        aw.simulate(PROBLEM, policies=Sampler())


def test_a_stored_experiment_teaches_it_again(tmp_path):
    storage = f"sqlite:///{tmp_path}/runs.db"
    experiment = aw.Experiment(["a", "b"], goal=aw.Earn(), policy=Fewest(), storage=storage)
    for count in (2500, 1):  # enough for a snapshot
        experiment.tell_many(experiment.ask_many(count).ids, [1] * count)
    assert aw.Experiment.open(storage, policy=Fewest()).ask().arm == "b"


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("eligible", [None, ["a", "b"]])
@pytest.mark.parametrize(("fault", "error"), [(lambda: 99, aw.ArmwiseError), (lambda: 1 // 0, ZeroDivisionError)])
def test_a_failure_partway_through_a_batch_leaves_no_decision(tmp_path, stored, eligible, fault, error):
    policy = policy_of(lambda self, turn, rng: fault() if turn.pending[0] == 3 else 0)
    storage = tmp_path / "runs.db" if stored else None
    experiment = aw.Experiment(list("abc"), goal=aw.Earn(), policy=policy, storage=storage)
    first = experiment.ask()
    with pytest.raises(error):
        experiment.ask_many(5000, eligible=eligible)  # so many that the ledger grows
    experiment.tell_many([first.id, *experiment.ask_many(2).ids], [1, 0, 1])
    assert experiment.history().state.tolist() == ["settled"] * 3
    assert experiment.result().samples == 3
