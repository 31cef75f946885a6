import numpy as np
import pytest
from scipy import stats

import armwise as aw
from armwise.models.independent.quadrature import new_quadrature
from armwise.numerics.compilation import call


def believed(model, pulls, averages, minimize=False):
    posterior = model.posterior(len(pulls), minimize)
    posterior.pulls[:], posterior.average[:] = pulls, model.scale(minimize).score(np.array(averages, float))
    return posterior


def write_chances(quadrature, posterior, eligible, out):
    quadrature.chances(posterior, eligible, out)


def chances(posterior, quadrature=None, eligible=None):
    out = np.zeros(len(posterior.pulls))
    eligible = np.ones(len(out), bool) if eligible is None else eligible
    call(write_chances, quadrature or new_quadrature(len(out)), posterior, eligible, out)
    return out


def reference(laws, copies=1, minimize=False):
    """A Stieltjes sum over every law's quantiles, with SciPy's distribution functions."""
    levels = stats.norm.cdf(np.linspace(-7, 7, 3001))
    x = np.unique([law.ppf(levels) for law in laws])
    logs = np.log(np.maximum([law.sf(x[::-1]) if minimize else law.cdf(x) for law in laws], 1e-300))
    logs *= np.reshape(copies, (-1, 1))
    steps = np.diff(logs)
    return steps / np.maximum(steps.sum(0), 1e-300) @ np.diff(np.exp(logs.sum(0)))


def random_case(kind, rng):
    arms = rng.choice([2, 3, 10])
    n = np.floor(10 ** rng.uniform(-0.5, rng.choice([1, 3, 8]), arms))
    if kind in ("bernoulli", "jeffreys"):
        prior = 1.0 if kind == "bernoulli" else 0.5
        ones = rng.binomial(n.astype(int), rng.choice([0.001, 0.03, 0.5, 0.98]))
        return aw.Bernoulli((prior, prior)), n, ones, list(map(stats.beta, prior + ones, prior + n - ones))
    if kind == "gaussian":
        total = rng.normal(0, 1.5 * np.sqrt(n))
        return aw.Gaussian(1, prior=(0, 1)), n, total, list(map(stats.norm, total / (n + 1), (n + 1) ** -0.5))
    if kind == "poisson":
        total = rng.poisson(n * rng.choice([0.01, 5]))
        return (
            aw.Poisson((0.5, 1)),
            n,
            total,
            [stats.gamma(0.5 + t, scale=1 / (1 + m)) for t, m in zip(total, n, strict=True)],
        )
    total = rng.gamma(n)
    return (
        aw.Exponential((2.5, 1)),
        n,
        total,
        [stats.invgamma(2.5 + m, scale=1 + t) for t, m in zip(total, n, strict=True)],
    )


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("kind", ["bernoulli", "jeffreys", "gaussian", "poisson", "exponential"])
def test_chances_agree_with_scipy_from_no_data_to_millions(plain, kind, minimize):
    rng = np.random.default_rng(0)
    for _ in range(6):
        model, n, total, laws = random_case(kind, rng)
        found = chances(believed(model, n, total / np.maximum(n, 1), minimize))
        assert found == pytest.approx(reference(laws, minimize=minimize), abs=1e-4)


def test_an_eligible_arm_never_gets_zero_and_another_always_does(plain):
    posterior = believed(aw.Bernoulli(), [1e6] * 4, [0.9, 0.5, 0.5, 0.1])
    found = chances(posterior, eligible=np.array([False, True, True, True]))
    assert found == pytest.approx([0, 0.5, 0.5, 0])
    assert found[0] == 0 < found[3]


def test_what_is_kept_between_calls_changes_nothing(plain):
    rng, quadrature, posterior = np.random.default_rng(0), new_quadrature(4), aw.Bernoulli().posterior(4)
    for _ in range(80):
        posterior.hear(rng.integers(4), float(rng.random() < 0.3))
        eligible = np.append(rng.random(3) < 0.9, True)
        assert chances(posterior, quadrature, eligible).tolist() == chances(posterior, None, eligible).tolist()


def test_posteriors_narrower_than_floats_can_tell(plain):
    posterior = believed(aw.Gaussian(1e-30, prior=(5, 1)), [1, 1, 0], [5, 5, 0])
    assert chances(posterior) == pytest.approx([0.25, 0.25, 0.5], abs=1e-4)
    # The first arm beats a uniform one with a chance equal to its mean, and most of its mass rounds to 1.
    posterior = believed(aw.Bernoulli((1, 0.01)), [0, 0.99], [0, 0])
    assert chances(posterior)[0] == pytest.approx(1 / 1.01, abs=1e-4)


def test_a_hundred_thousand_arms():
    copies, pulls, ones = np.array([90_000, 9_999, 1]), np.array([0, 10, 100_000]), np.array([0, 10, 100_000])
    posterior = believed(aw.Bernoulli(), np.repeat(pulls, copies), np.repeat(ones > 0, copies))
    groups = np.add.reduceat(chances(posterior), [0, 90_000, 99_999])
    assert groups == pytest.approx(reference([stats.beta(1 + k, 1) for k in ones], copies), abs=1e-4)
