"""The sketch, the martingales and the rivals behind BestQuantile and BestCVaR, against brute force."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import armwise as aw
from armwise.goals.question import new_rival
from armwise.goals.tails.duels import beats
from armwise.models.tails.atoms import Atoms
from armwise.models.tails.ranks import Ranks, excess
from armwise.models.tails.sketch import new_sketch
from armwise.models.tails.values import new_tail

pytestmark = pytest.mark.usefixtures("plain")


def gauge_of(goal, model, rewards):
    gauge = goal.belief(model, 1).family
    for reward in rewards:
        gauge.add(0, model.scale(goal.minimize).score(reward))
    return gauge


def cvar(values, chances, mass):
    """Of the upper tail, by Rockafellar and Uryasev's formula."""
    return min(z + chances @ np.maximum(values - z, 0) / mass for z in values)


@pytest.mark.parametrize("order", ["random", "rising", "tied"])
def test_a_full_sketch_keeps_exact_bins_and_never_overstates_the_evidence(order):
    values = np.random.default_rng(0).standard_cauchy(600)
    values = {"random": values, "rising": np.sort(values), "tied": values.round(1)}[order]
    gauge = Ranks(new_sketch(1, 24), 0.8, False, -math.inf, math.inf)
    for value in values:
        gauge.add(0, value)
    bins = gauge.sketch.bins[0, : gauge.sketch.used[0]]
    assert bins[:, 0].sum() == len(values)
    for count, least, greatest, mean in bins:
        inside = values[(least <= values) & (values <= greatest)]
        assert (count, least, greatest, mean) == (len(inside), inside.min(), inside.max(), pytest.approx(inside.mean()))
    for x in values[::10]:
        assert gauge.under(0, x) <= excess((values >= x).sum(), (values < x).sum(), 0.2) + 1e-9
        assert gauge.over(0, x) <= excess((values <= x).sum(), (values > x).sum(), 0.8) + 1e-9


@pytest.mark.parametrize(
    ("goal", "model"),
    [
        (aw.BestQuantile(0.5), aw.Real()),
        (aw.BestQuantile(0.8, minimize=True), aw.Real()),
        (aw.BestCVaR(0.6, "lower"), aw.Bounded(0, 1)),
        (aw.BestCVaR(0.6, "upper"), aw.Bounded(0, 1)),
        (aw.BestCVaR(0.6, minimize=True), aw.Real(0.26)),
    ],
    ids=str,
)
def test_the_wealth_against_a_true_claim_averages_at_most_1(goal, model):
    """Exactly, over every sample of 9. Against a false claim it must gain, or the test could not fail."""
    law, n = Atoms(np.array([0.1, 0.4, 1.0]), np.array([0.5, 0.3, 0.2])), 9
    value, means = model.scale(goal.minimize).score(goal.of_law(law)), np.zeros(4)
    for counts in (c for c in itertools.product(range(n + 1), repeat=3) if sum(c) == n):
        gauge = gauge_of(goal, model, np.repeat(law.values, counts))
        claims = (value + 1e-9, value - 1e-9, value - 0.65, value + 0.65)
        logs = [side(0, x) for side, x in zip([gauge.under, gauge.over] * 2, claims, strict=True)]
        means += stats.multinomial.pmf(counts, n, law.chances) * np.exp(logs)
    assert means[:2].max() <= 1 + 1e-9 < means[2:].max()


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(
    ("model", "total"),
    [
        (aw.Bernoulli(), stats.binom(9, 0.4)),
        (aw.Poisson(), stats.poisson(9 * 0.4)),
        (aw.Exponential(), stats.gamma(9, scale=0.4)),
        (aw.Gaussian(1), stats.norm(9 * 0.4, 3)),
    ],
    ids=["Bernoulli", "Poisson", "Exponential", "Gaussian"],
)
def test_in_a_family_a_true_claim_is_seldom_rejected_and_a_false_one_often(model, total, minimize):
    """By Markov's inequality the wealth reaches 10 with chance at most a tenth. The totals are 20 even quantiles."""
    goal, wealth = aw.BestCVaR(0.3, "upper", minimize=minimize), []
    true, false = (model.scale(minimize).score(goal.of_family(model, np.array([m]))[0]) for m in (0.4, 0.01))
    for score in model.scale(minimize).score(total.ppf((np.arange(20) + 0.5) / 20) / 9):
        gauge = goal.belief(model, 1).family
        gauge.moments.pulls[0], gauge.moments.average[0] = 9, score
        away = false + np.sign(false - true) * (1.5 if isinstance(model, aw.Gaussian) else 0)
        wealth.append([gauge.under(0, true), gauge.over(0, true), max(gauge.under(0, away), gauge.over(0, away))])
    rejected = (np.array(wealth) > math.log(10)).mean(axis=0)
    assert rejected[:2].max() <= 0.1 < 0.5 < rejected[2]


def test_the_gaussian_wealth_is_student_forecasts_over_the_likeliest_law():
    rewards, factor = np.random.default_rng(0).normal(3, 2, 40), stats.norm.expect(lambda x: x, lb=0.8416212336) / 0.2
    gauge = gauge_of(aw.BestCVaR(0.2), aw.Gaussian(), rewards)
    forecasts = sum(
        stats.t.logpdf(rewards[n], n - 1, rewards[:n].mean(), rewards[:n].std(ddof=1) * math.sqrt(1 + 1 / n))
        for n in range(4, 40)
    )
    for side, x in [(gauge.under, -3.0), (gauge.over, 2.5)]:
        fit = optimize.minimize_scalar(
            lambda sd, x=x: -stats.norm.logpdf(rewards[4:], x + factor * sd, sd).sum(), bounds=(0.1, 20)
        )
        assert side(0, x) == pytest.approx(forecasts + fit.fun, abs=1e-5)


@pytest.mark.parametrize("tail", ["lower", "upper"])
@pytest.mark.parametrize("minimize", [False, True])
def test_a_familys_cvar_is_that_of_its_law(tail, minimize):
    goal, shares = aw.BestCVaR(0.7, tail, minimize=minimize), (np.arange(20_000) + 0.5) / 20_000
    laws = {
        aw.Bernoulli(): stats.bernoulli(0.4),
        aw.Gaussian(2): stats.norm(1, 2),
        aw.Poisson(): stats.poisson(3.5),
        aw.Exponential(): stats.expon(scale=2),
    }
    for model, law in laws.items():
        expected = law.ppf(0.7 * shares if tail == "lower" else 0.7 + 0.3 * shares).mean()
        assert goal.of_family(model, np.array([law.mean()]))[0] == pytest.approx(expected, abs=1e-3)


def test_the_search_over_the_separating_value_is_exact_for_quantiles():
    rng = np.random.default_rng(0)
    for margin, digits in itertools.product([0.0, 0.5], [0, 2]):
        seen = new_tail(Ranks(new_sketch(2, 512), 0.6, False, -math.inf, math.inf), 2)
        high, low = (rng.normal(mean, 1, 90).round(digits) for mean in (1.3, 0))
        for arm, value in [*((0, x) for x in high), *((1, x) for x in low)]:
            seen.learn(arm, value)
        least = min(
            excess((high > x).sum(), (high <= x).sum(), 0.4)
            + excess((low <= x + margin).sum(), (low > x + margin).sum(), 0.6)
            for x in [-math.inf, *high]
        )
        assert least > 3
        assert beats(seen, 0, 1, margin, least - 1e-6)
        assert not beats(seen, 0, 1, margin, least + 1e-6)


def closest(goal, model, truth, weights):
    seen, puzzle = goal.supposing(model, truth), goal.puzzle(model, range(len(truth)))
    chosen, rival = np.zeros(len(truth), bool), new_rival(len(truth))
    puzzle.guess(seen, chosen)
    cost = puzzle.closest(seen, weights, chosen, rival)
    assert cost == pytest.approx(weights @ rival.gains)
    return cost


def test_the_closest_rival_of_a_quantile():
    rng = np.random.default_rng(0)
    for _ in range(3):
        weights, scales = rng.dirichlet([3, 3]), (1, rng.uniform(1.3, 2))
        laws, goal = [stats.lognorm(0.5, scale=s) for s in scales], aw.BestQuantile(0.9, minimize=True, epsilon=0.1)

        def cost(x, laws=laws, weights=weights):
            shares = np.array([laws[0].cdf(x + 0.1), laws[1].cdf(x)])
            return weights @ (special.rel_entr(shares, 0.9) + special.rel_entr(1 - shares, 0.1))

        found = optimize.minimize_scalar(cost, bounds=(laws[0].ppf(0.9) - 0.1, laws[1].ppf(0.9))).fun
        samples = [law.ppf((np.arange(5000) + 0.5) / 5000) for law in laws]
        assert closest(goal, aw.Real(), samples, weights) == pytest.approx(found, rel=0.01)


def least_divergence(values, chances, weights, mass, bound):
    """The cheapest pair of laws on `values` that puts the second's upper CVaR below the first's."""
    size, found = len(values), []
    for z in values[chances[1] > 0]:  # where the second law's tail starts
        tail = z + np.maximum(values - z, 0) / mass
        conditions = [{"type": "eq", "fun": lambda q: q.reshape(2, size).sum(axis=1) - 1}]
        conditions.append({"type": "ineq", "fun": lambda q: bound - q[:size] @ values**2})
        for start in values:
            own = start + np.maximum(values - start, 0) / mass
            conditions.append({"type": "ineq", "fun": lambda q, own=own, tail=tail: q[:size] @ own - q[size:] @ tail})
        fit = optimize.minimize(
            lambda q: weights @ special.rel_entr(chances, q.reshape(2, size)).sum(axis=1),
            0.99 * chances.ravel() + 0.01 / size,
            bounds=[(1e-12, 1)] * 2 * size,
            constraints=conditions,
            tol=1e-12,
        )
        found += [fit.fun] if fit.success else []
    return min(found)


def test_the_closest_rival_of_a_bounded_cvar():
    rng, values = np.random.default_rng(0), np.array([0.0, 0.2, 0.45, 0.7, 1.0])
    for _ in range(3):
        chances = np.column_stack([rng.dirichlet([6, 4, 3, 1], 2), [0, 0]])
        chances, weights = np.array(sorted(chances, key=lambda row: cvar(values, row, 0.3))), rng.dirichlet([3, 3])
        truth = [Atoms(values[:4], row[:4]) for row in chances]
        cost = closest(aw.BestCVaR(0.7, minimize=True), aw.Bounded(0, 1), truth, weights)
        assert cost == pytest.approx(least_divergence(values, chances, weights, 0.3, 1.0), rel=0.005)


def least_with_a_far_value(values, chances, weights, mass, model):
    """As above under a bound on the moment. What the first law leaves of its mass goes to one more value, anywhere."""
    size, found = len(values), []

    def slack(x, z):
        own, other, far = np.r_[x[:size], 1 - x[:size].sum()], x[size:-1], np.r_[values, x[-1]]
        moments = np.array([own @ abs(far) ** model.moment_order, other @ abs(values) ** model.moment_order])
        tails = values + np.maximum(far - values[:, None], 0) @ own / mass
        return np.r_[own[-1], 1 - moments / model.moment_bound, tails - z - other @ np.maximum(values - z, 0) / mass]

    for z, far in itertools.product(values, (2, 10)):
        fit = optimize.minimize(
            lambda x: weights @ special.rel_entr(chances, x[:-1].reshape(2, size)).sum(axis=1),
            np.r_[0.99 * chances[0], chances[1], far],
            bounds=[(1e-9, 1)] * 2 * size + [(-1e3, 1e3)],
            constraints=[
                {"type": "ineq", "fun": slack, "args": (z,)},
                {"type": "eq", "fun": lambda x: x[size:-1].sum() - 1},
            ],
            tol=1e-12,
        )
        found += [fit.fun] if fit.success else []
    return min(found)


@pytest.mark.parametrize(("order", "room", "least"), [(1.5, 1.2, 0.995), (2, 2, 0.995), (4, 3, 0.995), (2, 1, 0.98)])
def test_the_closest_rival_of_a_heavy_tailed_cvar(order, room, least):
    """Where the best arm has no room under the bound, the bets may fall short of the divergence, but never pass it."""
    values, weights = np.array([-1.2, 0.2, 0.45, 1.0]), np.array([0.6, 0.4])
    chances = np.array([[0.5, 0.3, 0.15, 0.05], [0.1, 0.3, 0.3, 0.3]])
    model = aw.Real(room * (chances @ abs(values) ** order).max(), order)
    cost = closest(aw.BestCVaR(0.7, minimize=True), model, [Atoms(values, row) for row in chances], weights)
    assert least < cost / least_with_a_far_value(values, chances, weights, 0.3, model) < 1.005


def test_the_closest_rival_under_unequal_gaussian_noise():
    weights, factor = np.array([0.3, 0.7]), stats.norm.pdf(stats.norm.ppf(0.1)) / 0.1
    means, sds = np.array([0.0, 1.0]), np.array([1.0, 2.0])
    fit = optimize.minimize(
        lambda x: weights @ (np.log(x[2:] / sds) + (sds**2 + (means - x[:2]) ** 2) / (2 * x[2:] ** 2) - 0.5),
        [*means, *sds],
        constraints={"type": "ineq", "fun": lambda x: x[1] - x[0] - factor * (x[3] - x[2])},
        tol=1e-12,
    )
    truth = [stats.norm(mean, sd) for mean, sd in zip(means, sds, strict=True)]
    assert closest(aw.BestCVaR(0.1), aw.Gaussian(), truth, weights) == pytest.approx(fit.fun, rel=0.002)
