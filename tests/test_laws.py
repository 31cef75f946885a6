"""Laws of an arm's mean, the priors that lead to them, and the models of counts and waiting times, against SciPy."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import integrate, special, stats

import armwise as aw
from armwise.models.independent.laws import BetaLaw, GammaLaw, NormalLaw
from armwise.models.intervals import intervals
from armwise.numerics.parts import part

pytestmark = pytest.mark.usefixtures("plain")

LAWS = [  # each with SciPy's distribution of sign · θ, and that sign
    *[(BetaLaw(a, b), stats.beta(a, b), 1) for a, b in [(1, 1), (0.6, 2.5), (3, 0.7), (40, 9), (2e3, 2e6)]],
    (NormalLaw(-3.0, 0.2), stats.norm(-3, 0.2), 1),
    *[(GammaLaw(k, 4.0, s, False), stats.gamma(k, scale=1 / 4), s) for k in (0.6, 7, 900) for s in (1, -1)],
    *[(GammaLaw(k, 4.0, s, True), stats.invgamma(k, scale=4), s) for k in (2.5, 900) for s in (1, -1)],
]
each_law = pytest.mark.parametrize(("law", "known", "sign"), LAWS, ids=[str(tuple(row[0])) for row in LAWS])


@each_law
def test_formulas_match_scipy(law, known, sign):
    assert (law.mean(), law.sd()) == pytest.approx((sign * known.mean(), known.std()))
    for tail in (1e-4, 0.3, 0.95):
        x = known.isf(tail) if sign > 0 else -known.ppf(tail)
        assert (law.tail(x), law.quantile(1 - tail)) == pytest.approx((tail, x))
        assert law.log_shape(x) + law.log_scale() == pytest.approx(known.logpdf(sign * x), abs=1e-6)
        far = known.isf if sign > 0 else known.ppf
        excess = integrate.tanhsinh(lambda q, far=far, x=x: sign * far(q) - x, 1e-30, tail, rtol=1e-8).integral
        assert law.excess(x) == pytest.approx((excess, tail), rel=1e-5)


@each_law
def test_draws_follow_the_law(law, known, sign):
    rng = np.random.default_rng(0)
    assert stats.kstest([sign * law.sample(rng) for _ in range(5000)], known.cdf).pvalue > 1e-3


@each_law
def test_the_density_stays_under_its_exponential_bound(law, known, sign):
    points = np.sort(sign * known.ppf(np.linspace(1e-4, 1 - 1e-4, 40)))
    heights = known.logpdf(sign * points)
    for k, x in enumerate(points):
        assert (decay := law.decay(x)) >= 0
        assert decay == 0 or (heights[k:] <= heights[k] - decay * (points[k:] - x) + 1e-6).all()


def heard(model, rewards, minimize=False, half_life=None):
    posterior = model.posterior(2, minimize, half_life)
    for reward in rewards:
        posterior.hear(0, model.scale(minimize).score(reward))
    return posterior


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(
    ("model", "rewards", "prior", "likelihood"),
    [
        (aw.Bernoulli((2, 9)), [1, 0, 0, 1, 1], stats.beta(2, 9), stats.bernoulli.pmf),
        (aw.Bounded(0, 1, (2, 9)), [1, 0, 0, 1, 1], stats.beta(2, 9), stats.bernoulli.pmf),
        (aw.Gaussian(2, (1, 3)), [4, -1, 2.5], stats.norm(1, 3), lambda x, mean: stats.norm.pdf(x, mean, 2)),
        (aw.Poisson((3, 2)), [4, 0, 2], stats.gamma(3, scale=1 / 2), stats.poisson.pmf),
        (aw.Exponential((3, 2)), [4, 0.1, 2], stats.invgamma(3, scale=2), lambda x, mean: np.exp(-x / mean) / mean),
    ],
)
def test_a_posterior_follows_bayes_rule(model, rewards, prior, likelihood, minimize):
    means = prior.ppf(special.expit(z := np.linspace(-25, 25, 4001)))
    weights = stats.logistic.pdf(z) * likelihood(np.array(rewards)[:, None], means).prod(0)
    scores = model.scale(minimize).score(means)
    mean = np.average(scores, weights=weights)
    posterior = heard(model, rewards, minimize)
    law, narrowed = posterior.of(0), posterior.of(0, 5.0)
    assert (law.mean(), law.sd() ** 2) == pytest.approx((mean, np.average((scores - mean) ** 2, weights=weights)), 1e-4)
    assert narrowed.mean() == pytest.approx(mean, 1e-4)
    assert narrowed.sd() < law.sd()


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("model", [aw.Gaussian(), aw.Exponential()], ids=str)
def test_a_vague_prior_has_no_unit(model, minimize):
    small, large = (heard(model, unit * np.array([4, 0.1, 2]), minimize) for unit in (1e-6, 1e6))
    for arm in (0, 1):
        one, other = small.of(arm), large.of(arm)
        assert (1e12 * one.mean(), 1e12 * one.sd()) == pytest.approx((other.mean(), other.sd()))


def test_a_half_life_weighs_rewards_by_their_age():
    rewards, weights = np.arange(640) >= 480, 0.5 ** (np.arange(640)[::-1] / 160)
    posterior = heard(aw.Bernoulli(), rewards, half_life=160)
    # Weights fall in 16 steps for each half-life, so each is within 2 ** (1 / 16) of the smooth one.
    assert (posterior.pulls[0], posterior.average[0]) == pytest.approx(
        (weights.sum(), np.average(rewards, weights=weights)), rel=0.045
    )


EVENTS = [(aw.Poisson(), stats.poisson), (aw.Exponential(), lambda mean: stats.expon(scale=mean))]
each_model = pytest.mark.parametrize(("model", "law"), EVENTS, ids=["Poisson", "Exponential"])


@each_model
@pytest.mark.parametrize("minimize", [False, True])
def test_an_interval_ends_where_the_gamma_mixture_reaches_its_level(model, law, minimize):
    rewards, belief, scale = np.array([3, 1, 4, 1, 5, 9, 2, 6]), model.belief(2, minimize), model.scale(minimize)
    for reward in rewards:
        belief.learn(0, scale.score(reward))

    def likelihood(mean):
        frozen = law(mean)
        return (frozen.pmf if isinstance(model, aw.Poisson) else frozen.pdf)(rewards[:, None]).prod(0)

    rates = np.geomspace(1e-3, 1e2, 8000)
    fit = likelihood(rates if isinstance(model, aw.Poisson) else 1 / rates)
    ends = scale.reward(intervals(belief, np.arange(1), 0.05)[0])
    assert ends.min() < rewards.mean() < ends.max()
    for end, own in zip(ends, likelihood(ends), strict=True):
        rate = end if isinstance(model, aw.Poisson) else 1 / end
        prior = np.mean([stats.gamma.pdf(rates, shape, scale=rate / shape) for shape in (1, 50, 2500)], axis=0)
        ratio = integrate.simpson(fit * prior, x=rates) / own
        assert 2 / 0.05 <= ratio <= 2 / 0.05 * np.exp(1 / 12)  # the slack of Stirling's bound


@each_model
@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("goal", [aw.Best, aw.Earn])
def test_verdicts_and_intervals_are_right(model, law, minimize, goal):
    means, rng = [1.0, 3.0, 9.0], np.random.default_rng(0)
    experiment = aw.Experiment(means, goal=goal(minimize=minimize), model=model, seed=0)
    rewards = {mean: law(mean).rvs(500, rng) for mean in means}
    for _ in range(500):
        decision = experiment.ask()
        experiment.tell(decision.id, rewards[decision.arm][decision.id])
    result = experiment.result()
    assert result.answer == (1 if minimize else 9)
    assert result.decided or goal is aw.Earn
    assert result.table().query("low <= index <= high").index.sort_values().tolist() == means


@each_model
def test_equal_arms_seldom_get_a_verdict(model, law):
    problem = (aw.problems.poisson if isinstance(model, aw.Poisson) else aw.problems.exponential)([2.0, 2.0])
    runs = aw.simulate(problem, goal=aw.Best(0.1), runs=30, budget=60, seed=0)["auto"]
    assert runs.decided.sum() <= stats.binom.isf(1e-3, 30, 0.2)  # each arm may be named with chance 0.1


@pytest.mark.parametrize(("model", "reward"), [(aw.Poisson(), 0.5), (aw.Poisson(), -1), (aw.Exponential(), -1e-9)])
def test_impossible_events_are_refused(model, reward):
    with pytest.raises(aw.ArmwiseError, match="a reward must be"):
        model.check(reward)


def test_a_part_without_fields_is_refused():
    class Empty(NamedTuple):
        pass

    with pytest.raises(aw.ArmwiseError, match="Empty must be a NamedTuple with a field"):
        part(Empty)
