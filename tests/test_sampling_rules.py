"""The sampling rules of questions. tests/test_contract.py has what they share with every policy."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import optimize, special

import armwise as aw
from armwise.board import new_board
from armwise.goals.judge import new_judge
from armwise.policies import KLLUCB, Game, Racing, SequentialHalving, TopTwo, TrackAndStop, Uniform
from armwise.policies.questions.game import hedge
from armwise.policies.questions.kl_lucb import interval_end

pytestmark = pytest.mark.usefixtures("plain")

TRACKERS = [TrackAndStop(tracking) for tracking in ("C", "D", "best-challenger")]
RULES = [Game(), *TRACKERS, KLLUCB(), Racing(), Racing(intervals=True), SequentialHalving()]
STICKY = TrackAndStop(sticky=True)
PUBLISHED = [0.3, 0.21, 0.2, 0.19, 0.18], [0.336, 0.251, 0.177, 0.132, 0.104]  # Garivier and Kaufmann's shares
DRAWS = {
    aw.Bernoulli(): lambda mean, rng: rng.random() < mean,
    aw.Bounded(-1, 2): lambda mean, rng: 3 * rng.beta(4 * mean, 4 - 4 * mean) - 1,
    aw.Gaussian(0.3): lambda mean, rng: rng.normal(mean, 0.3),
    aw.Gaussian(): lambda mean, rng: rng.normal(mean, 0.2),
    aw.Poisson(): lambda mean, rng: rng.poisson(8 * mean),
    aw.Exponential(): lambda mean, rng: rng.exponential(mean**3),
}


def kl(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


def holding(means, pulls, model=None):
    seen = (model or aw.Bernoulli()).belief(len(means), False)
    seen.average[:], seen.pulls[:] = means, pulls
    return seen


def constant(means, policy, budget, **goal):
    """A search whose rewards are the means themselves."""
    return aw.find(means, lambda mean: mean, goal=aw.Best(**goal), model=aw.Gaussian(1), policy=policy, budget=budget)


@pytest.mark.parametrize(("policy", "model"), list(itertools.product(RULES, DRAWS)), ids=str)
def test_each_rule_proves_the_best_arm_under_each_model(policy, model):
    rng, minimize = np.random.default_rng(0), isinstance(model, aw.Exponential)
    goal = aw.Best(minimize=minimize)
    result = aw.find(
        [0.5, 0.95, 0.15], lambda mean: DRAWS[model](mean, rng), goal=goal, model=model, policy=policy, budget=2000
    )
    assert (result.decided, result.answer) == (True, 0.15 if minimize else 0.95)


@pytest.mark.parametrize("policy", [*RULES[:-1], STICKY], ids=str)
@pytest.mark.parametrize(
    "goal", [aw.Top(2, epsilon=0.01), aw.BetterThan(0, 0.3, epsilon=0.01), aw.Above(0.5, epsilon=0.01)], ids=str
)
def test_sets_are_found_or_the_rule_is_refused(policy, goal):
    settings = {"goal": goal, "model": aw.Bernoulli(), "policy": policy, "budget": 500}
    if isinstance(goal, aw.Above) and policy in (KLLUCB(), Racing(intervals=True)):
        with pytest.raises(aw.ArmwiseError, match=r"pairs.*'game'"):
            aw.find(range(4), lambda arm: arm % 2, **settings)
    else:
        result = aw.find(range(4), lambda arm: arm % 2, **settings)
        assert (result.decided, sorted(result.answer)) == (True, [1, 3])


@pytest.mark.parametrize("policy", [*RULES, STICKY], ids=str)
@pytest.mark.parametrize("means", [(0, 0, 0), (1, 1, 1), (0, 1, 1), (0, 0, 1)], ids=str)
def test_ties_at_the_ends_of_the_range(policy, means):
    for epsilon in (0.2,) if policy == STICKY else (0, 0.2):
        settings = {"goal": aw.Best(epsilon=epsilon), "model": aw.Bernoulli(), "budget": 400 if epsilon else 60}
        result = aw.find(range(3), means.__getitem__, policy=policy, **settings)
        assert result.decided == (epsilon > 0 or sum(means) == 1)
        assert means[result.answer] == max(means)


@pytest.mark.parametrize("policy", [*TRACKERS, TrackAndStop(refresh=0.1)], ids=str)
def test_counts_follow_the_published_shares(policy):
    means, shares = PUBLISHED
    result = aw.find(means, lambda mean: mean, goal=aw.Best(1e-30), model=aw.Bounded(), policy=policy, budget=300)
    # C-tracking mixes in an even split, with a weight of 2.5 / √t.
    tolerance = 0.04 if policy.tracking == "C" else 0.01
    assert result.table().samples[means].to_numpy() / 300 == pytest.approx(shares, abs=tolerance)


def test_the_game_learns_the_published_shares():
    (means, shares), puzzle = PUBLISHED, aw.Best().puzzle(aw.Bernoulli(), range(5))
    seen, learner, played = holding(means, 1e12), hedge(puzzle, 5), np.zeros((3000, 5))
    for row in played:
        learner.update(seen, 5e12, new_board(5), np.zeros(5, bool), row)
    assert played[1000:].mean(axis=0) == pytest.approx(shares, abs=0.02)


@pytest.mark.parametrize("policy", [Game(), TrackAndStop(), KLLUCB(), TopTwo(), Uniform()], ids=str)
@pytest.mark.parametrize("goal", [aw.Best(1e-200), aw.Top(1, delta=1e-200)], ids=str)
def test_batches_reach_the_shares(policy, goal):
    means, shares = PUBLISHED
    experiment, counts = aw.Experiment(means, goal=goal, model=aw.Bernoulli(), policy=policy), Counter()
    for _ in range(4):
        split = experiment.allocate()
        sizes = {mean: round(20_000 * share) for mean, share in split.weights.items()}
        experiment.tell_totals(split.id, {mean: (n, round(n * mean)) for mean, n in sizes.items()})
        counts.update(sizes)
    expected = [0.2] * 5 if policy == Uniform() else shares
    assert [counts[mean] / 80_000 for mean in means] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("policy", [Game(), *TRACKERS, KLLUCB()], ids=str)
def test_asks_that_run_ahead_of_rewards_neglect_neither_close_arm(policy):
    experiment = aw.Experiment([0.5, 0.4, -3], model=aw.Gaussian(1), policy=policy)
    for _ in range(60):
        decision = experiment.ask()
        experiment.tell(decision.id, decision.arm)
    counts = Counter(experiment.ask_many(200).arms)
    assert min(counts[0.5], counts[0.4]) > 60


def test_an_interval_ends_where_scipy_finds_its_level():
    rng = np.random.default_rng(0)
    for mean, pulls in itertools.product([0, 1e-4, *rng.random(6), 0.999, 1], [1, 7, 1e3, 1e8]):
        for limit in {0.0, 1.0} - {mean}:
            near = min(max(limit, 1e-300), 1 - 1e-16)
            excess = lambda x, mean=mean, pulls=pulls: pulls * kl(mean, x) - 5  # noqa: E731
            end = optimize.brentq(excess, mean, near, xtol=1e-16) if excess(near) > 0 else limit
            assert interval_end(holding([mean], pulls), 0, 5.0, limit) - mean == pytest.approx(end - mean, rel=1e-3)
    gaussian = holding([1e6], 4, aw.Gaussian(3))
    assert interval_end(gaussian, 0, 2.0, -math.inf) == pytest.approx(1e6 - 3, abs=1e-3)


def test_the_published_stop_of_lucb_is_that_intervals_part():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(200):
        seen = holding(np.sort(rng.random(2))[::-1], rng.integers(5, 200, 2))
        judge = new_judge(0.1, 1, threshold="heuristic", apart=True)
        gap = interval_end(seen, 0, judge.level(), 0.0) - interval_end(seen, 1, judge.level(), 1.0)
        verdicts.append(judge.beats(0, 1, 0.0, seen))
        assert verdicts[-1] == (gap > 0) or abs(gap) < 1e-3
    assert 20 < sum(verdicts) < 180


def test_a_race_drops_an_arm_in_the_round_that_settles_it():
    samples = constant([0, -0.01, -2], "racing", 200).table().samples
    # Each arm's log mixture at the midpoint is n²/(2(n + 1)) − ½ ln(1 + n).
    needed = next(n for n in itertools.count(1) if n * n / (n + 1) - math.log1p(n) >= math.log(2 / 0.05))
    assert samples[-2] == needed
    assert abs(samples[0] - samples[-0.01]) <= 1


def test_halving_keeps_to_its_schedule_and_claims_nothing():
    means = [arm / 1000 for arm in range(8)]
    result = constant(means, "sequential-halving", 240)
    assert result.table().samples[means].tolist() == [10] * 4 + [30] * 2 + [70] * 2
    assert (result.answer, result.decided, result.stopped) == (0.007, False, "budget")
    study = aw.simulate(aw.problems.gaussian(means), policies="sequential-halving", budget=50, runs=2, seed=0)
    assert study["sequential-halving"].samples.tolist() == [50, 50]


def test_halving_names_its_survivor_and_not_an_arm_that_left_early():
    calls = Counter()

    def score(arm):
        calls[arm] += 1
        return arm / 10 if calls[arm] <= 2 else arm / 10 - 1

    assert aw.find(range(4), score, model=aw.Gaussian(5), policy="sequential-halving", budget=16).answer == 3


def test_a_stored_halving_goes_on_with_a_larger_budget(tmp_path):
    settings = {"model": aw.Gaussian(9), "policy": "sequential-halving", "storage": tmp_path / "runs.db"}
    assert [aw.find(range(3), float, budget=budget, **settings).samples for budget in (12, 20)] == [12, 20]
    with aw.Experiment.open(settings["storage"]) as experiment:
        assert experiment.policy == SequentialHalving(12)


@pytest.mark.parametrize("goal", [aw.Best(epsilon=0.7), aw.Top(1, epsilon=0.7)], ids=str)
def test_a_sticky_answer_is_kept_and_proven_although_another_leads(goal):
    def answer(policy):
        first = {0: 0.1}
        score = lambda arm: first.pop(arm, 0.02 * (arm == 1))  # noqa: E731
        return np.ravel(aw.find(range(3), score, goal=goal, model=aw.Gaussian(1), policy=policy).answer).tolist()

    assert (answer(STICKY), answer(TrackAndStop())) == ([0], [1])


@pytest.mark.parametrize("policy", [*RULES, STICKY], ids=str)
def test_reopening_with_asks_pending_changes_no_choice(policy, tmp_path):
    settings = {"goal": aw.Best(1e-9, 0.01), "model": aw.Gaussian(1), "policy": policy, "seed": 0}
    unbroken, rng = aw.Experiment(range(4), **settings), np.random.default_rng(0)
    for turn in range(3):
        with aw.Experiment(range(4), storage=tmp_path / "runs.db", **settings) as stored, stored.transaction():
            for _ in range(3):
                batch, rewards = unbroken.ask_many(5), rng.normal(size=4)
                assert list(stored.ask_many(5)) == list(batch)
                for experiment in (unbroken, stored):
                    experiment.allocate() if turn == 2 else experiment.tell_many(batch.ids[1:], rewards)
                    experiment.cancel(batch.ids[0])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: TrackAndStop("E"), "'best-challenger'"),
        (lambda: TrackAndStop(sticky="yes"), "True or False"),
        (lambda: TrackAndStop(refresh=-1), "refresh"),
        (lambda: Racing(1), "True or False"),
        (lambda: SequentialHalving(0), "budget"),
        (lambda: aw.Experiment(range(3), policy=STICKY), "epsilon above 0"),
        (lambda: aw.Experiment(range(3), goal=aw.Top(2), policy="sequential-halving"), "one best"),
        (lambda: aw.Experiment(range(3), goal=aw.Earn(), policy="kl-lucb"), "does not earn"),
    ],
)
def test_settings_that_make_no_sense_are_refused(build, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        build()


def test_auto_races_arms_that_are_judged_alone():
    assert aw.Experiment(range(3), goal=aw.Above(1), model=aw.Poisson()).policy == Racing()
