import math
from collections import Counter

import numpy as np
import pytest
from scipy import special, stats

import armwise as aw
from armwise.models.appraisal import new_appraisal

POLICIES = ["ids", "variance-ids"]


def appraised(model, pulls, averages, variance=False):
    arms, posterior = len(pulls), model.posterior(len(pulls))
    posterior.pulls[:], posterior.average[:] = pulls, averages
    found = new_appraisal(arms)
    model.appraiser(arms, False, variance).appraise(posterior, np.zeros(arms, int), np.ones(arms, bool), found)
    return found, [posterior.of(arm) for arm in range(arms)]


def earning(arms=3, model=None, policy="ids", **goal):
    return aw.Experiment(range(arms), goal=aw.Earn(**goal), model=model or aw.Bernoulli(), policy=policy, seed=0)


def play(experiment, rewards, steps):
    for _ in range(steps):
        decision = experiment.ask()
        experiment.tell(decision.id, rewards(decision.arm))
        yield decision


@pytest.mark.parametrize(
    ("pulls", "averages"),
    [
        ([0, 3, 10], [0, 1 / 3, 0.6]),
        ([5e6, 4e6, 2e6], [0.001, 0.00101, 0.00098]),
        ([1e7, 800, 2000], [0.001, 0, 0.001]),
        ([1e8, 2, 30], [0.7, 0.5, 0.6]),
    ],
)
def test_bernoulli_figures_agree_with_monte_carlo(plain, pulls, averages):
    found, laws = appraised(aw.Bernoulli(), pulls, averages)
    theta = np.random.default_rng(0).beta(*np.transpose(laws), (1_000_000, 3))
    best, mean = theta.argmax(1), theta.mean(0)
    chance, given = np.bincount(best) / len(best), np.array([theta[best == i].mean(0) for i in range(3)])
    gain = chance @ (special.rel_entr(given, mean) + special.rel_entr(1 - given, 1 - mean))
    # A million draws give these to about 0.3%, but not the gain of an arm that hardly matters.
    assert found.chance == pytest.approx(chance, abs=0.002)
    assert found.regret == pytest.approx(theta.max(1).mean() - mean, rel=0.01)
    assert found.gain == pytest.approx(gain, rel=0.02, abs=1e-5 * gain.max())
    spread = chance @ (given - mean) ** 2
    assert appraised(aw.Bernoulli(), pulls, averages, True)[0].gain == pytest.approx(
        spread, rel=0.02, abs=1e-5 * spread.max()
    )


@pytest.mark.parametrize(
    ("prior_sd", "pulls", "averages"),
    [
        (1, [0, 0, 0], [0, 0, 0]),
        (1, [1e6, 0, 4], [0.5, 0, 0.2]),
        (1, [3e6, 2e6, 1e6], [1, 1.0005, 0.9995]),
        (5, [0, 50, 1], [0, 1, 0]),
    ],
)
def test_gaussian_information_agrees_with_monte_carlo(plain, prior_sd, pulls, averages):
    found, laws = appraised(aw.Gaussian(1, prior=(0, prior_sd)), pulls, averages)
    theta = np.random.default_rng(0).normal(*np.transpose(laws), (400_000, 3))
    best = theta.argmax(1)
    for arm, (centre, width) in enumerate(laws):
        joint, edges, _ = np.histogram2d(theta[:, arm], best, (400, 3))
        rewards = centre + math.hypot(width, 1) * np.linspace(-7, 7, 300)
        joint = stats.norm.pdf(rewards[:, None], (edges[1:] + edges[:-1]) / 2) @ joint
        joint /= joint.sum()
        gain = special.rel_entr(joint, np.outer(joint.sum(1), joint.sum(0))).sum()
        assert found.gain[arm] == pytest.approx(gain, rel=0.03, abs=1e-9)  # 2% from two moments, 1% from the draws


@pytest.mark.parametrize("z", [0, 1, 3, 4.5])
def test_two_normal_arms_match_the_closed_form_far_into_the_tail(plain, z):
    sd = math.hypot(1e-4, 0.1)
    found, _ = appraised(aw.Gaussian(1), [1e8, 100], [z * sd, 0], variance=True)
    chance, density = stats.norm.sf(z), stats.norm.pdf(z)
    assert found.regret[0] == pytest.approx(sd * (density - z * chance), rel=0.01)
    assert found.gain[1] == pytest.approx((0.01 * density / sd) ** 2 / chance / (1 - chance), rel=0.01)


@pytest.mark.parametrize("means", [(0.5, 0.45), (0.9, 0.1, 0.5, 0.85)])
def test_the_ratio_stays_within_half_the_arms(plain, means):
    experiment, rng = earning(len(means)), np.random.default_rng(0)
    for _ in play(experiment, lambda arm: rng.random() < means[arm], 100):
        assert 0 <= experiment.information().ratio <= len(means) / 2


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("model", [aw.Bernoulli(), aw.Bounded(0, 5), aw.Gaussian(), aw.Gaussian(1, prior=(0, 1))])
def test_pending_asks_spread_over_equal_arms(plain, policy, model):
    counts = Counter(earning(3, model, policy).ask_many(150).arms)
    assert sorted(counts.values()) == pytest.approx([50] * 3, abs=3)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_batch_does_not_all_go_to_an_informative_bad_arm(plain, policy):
    experiment = earning(2, policy=policy)
    posterior = experiment._keeper.core.engine.knowledge
    posterior.pulls[:], posterior.average[:] = [10_000, 0], [0.55, 0]
    arms = experiment.ask_many(400).arms
    assert 0 < np.sum(arms == 1) < 100


def test_probabilities_are_those_of_the_draws_and_respect_eligibility(plain):
    engine = earning(3)._keeper.core.engine
    engine.knowledge.pulls[:], engine.knowledge.average[:] = [1000, 2, 1000], [0.6, 0, 0.9]
    engine.board.eligible[2] = False
    draws = [(engine.pick(), engine.board.now.probability) for _ in range(500)]
    stated = dict(draws)
    assert stated.keys() == {0, 1}
    assert sum(stated.values()) == pytest.approx(1)
    assert np.mean([arm for arm, _ in draws]) == pytest.approx(stated[1], abs=0.07)  # over three standard errors


def test_information_is_in_units_of_reward(plain):
    experiment = aw.Experiment(["a", "<b>"], goal=aw.Earn(minimize=True), model=aw.Bounded(0, 60))
    experiment.ask_many(5)
    information = experiment.information()
    gain = math.log(2) - stats.entropy([1, 2])  # the better of two uniform means averages 2/3
    assert information.table().to_numpy() == pytest.approx(np.array([[10, gain, 0.5]] * 2), rel=1e-3)
    assert information.ratio == pytest.approx(100 / gain, rel=1e-3)
    assert experiment.information(variance=True).table()["gain"]["a"] == pytest.approx(100, rel=1e-3)
    assert repr(information).splitlines()[3].split() == ["a", "10.0", "5.66e-02", "50.0%"]
    assert "&lt;b&gt;" in information._repr_html_()


def test_what_cannot_be_appraised_is_refused(plain):
    with pytest.raises(aw.ArmwiseError, match="needs the goal Earn"):
        aw.Experiment(["a", "b"]).information()
    with pytest.raises(aw.ArmwiseError, match="cannot be measured"):
        earning(model=aw.Poisson(), policy="thompson").information()
    with pytest.raises(aw.ArmwiseError, match="cannot measure information"):
        earning(model=aw.Poisson())
    with pytest.raises(aw.ArmwiseError, match="at most 2,000 arms"):
        earning(2001)


def test_regret_matches_the_published_table():
    study = aw.simulate(aw.problems.bernoulli(arms=10), goal=aw.Earn(horizon=1000), policies=["ids"], runs=400, seed=0)
    regret = study["ids"].regret
    assert abs(regret.mean() - 18.16) < 3 * math.hypot(0.55, stats.sem(regret))  # Russo and Van Roy 2014, Table 1
