"""The earning policies that rank arms, against indices worked out in full with NumPy and SciPy."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import armwise as aw
from armwise.board import Setup, new_board
from armwise.models.independent.laws import BetaLaw, NormalLaw
from armwise.policies.catalog import POLICIES

P = aw.policies
KNOWN = aw.Gaussian(2.0, prior=(0, 3))
MODELS = [aw.Bernoulli(), aw.Bounded(0, 10), KNOWN, aw.Gaussian(), aw.Poisson(), aw.Exponential()]
SUITS = {  # a letter for each of MODELS
    **dict.fromkeys(["ucb1", "ucb-delta", "moss"], "yyyy--"),
    **dict.fromkeys(["kl-ucb", "bayes-ucb", "knowledge-gradient", "optimistic-gittins"], "yyyyyy"),
    **dict.fromkeys(["epsilon-greedy", "uniform"], "yyyyyy"),
    "ucb-tuned": "yy----",
    "gp-ucb": "--yy--",
    "gittins": "y-y---",
}
PAIRS = [(name, model, row[k] == "y") for name, row in SUITS.items() for k, model in enumerate(MODELS)]
CASES = [(name, model) for name, model, suits in PAIRS if suits]
HORIZON, DISCOUNT = 60, 0.6
each_case = pytest.mark.parametrize(("name", "model"), CASES, ids=str)


def strategy(name):
    return P.Gittins(DISCOUNT) if name == "gittins" else POLICIES[name]()


def frozen(law):
    """SciPy's distribution of sign · θ, and that sign."""
    if isinstance(law, BetaLaw | NormalLaw):
        return (stats.beta if isinstance(law, BetaLaw) else stats.norm), tuple(law), 1
    if law.inverse:
        return stats.invgamma, (law.shape, 0, law.rate), law.sign
    return stats.gamma, (law.shape, 0, 1 / law.rate), law.sign


def crossing(function, low, high):
    return high if function(high) <= 0 else optimize.brentq(function, low, high, xtol=1e-13)


def kl_index(model, sign, mean, radius, noise):
    if model.bounded:
        return crossing(lambda q: special.rel_entr([mean, 1 - mean], [q, 1 - q]).sum() - radius, mean, 1 - 1e-15)
    if isinstance(model, aw.Gaussian):
        return mean + np.sqrt(2 * noise * radius)
    size = abs(mean)
    if isinstance(model, aw.Poisson):
        return crossing(lambda x: special.kl_div(size, abs(x)) - radius, mean, 1e4 if sign > 0 else -1e-300)
    return crossing(lambda x: mean / x - 1 - np.log(mean / x) - radius, mean, 1e12 if sign > 0 else -1e-30)


def gradient_index(model, law, mean, rival, noise, left):
    if model.binary:
        up, down = np.array([law.a + 1, law.a]) / (law.a + law.b + 1)
        return mean + left * (mean * max(up, rival) + (1 - mean) * max(down, rival) - max(mean, rival))
    move = law.sd() ** 2 / np.sqrt(law.sd() ** 2 + noise)
    z = -abs(mean - rival) / move
    return mean + left * move * (z * special.ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))


def full_index(name, setup, posterior, board, arm):
    model, goal, arms, rounds = setup.model, setup.goal, setup.arms, board.now.rounds
    memory = 1 + (goal.half_life or np.inf) / np.log(2)
    t = max(min(rounds + 1, memory), 2)
    heard, pending = posterior.pulls[arm], float(board.pending[arm])
    law, mean, noise = posterior.of(arm, pending), posterior.of(arm).mean(), posterior.noise(arm)
    if name == "uniform":
        return 0.0
    if name == "bayes-ucb":
        family, parameters, sign = frozen(law)
        return sign * (family.isf if sign > 0 else family.ppf)(1 / t, *parameters)
    if name == "gp-ucb":
        return mean + law.sd() * np.sqrt(2 * np.log(arms * t**2 * np.pi**2 / 6))
    if name == "gittins":
        return strategy(name).beta_index(*law) if model.binary else strategy(name).normal_index(*law, model.noise_sd)
    if name == "optimistic-gittins":
        gamma = 1 - 1 / (min(rounds, memory) + 101)
        return crossing(lambda x: x - mean - gamma * (x - mean + law.excess(x)[0]), mean, mean + 200 * law.sd())
    if name == "knowledge-gradient":
        rivals = [posterior.of(k).mean() for k in np.flatnonzero(board.eligible) if k != arm]
        left = min(HORIZON - rounds - 1 if rounds < HORIZON else rounds + 1, memory)
        return gradient_index(model, law, mean, max(rivals), noise, left) if rivals else 0.0
    if (n := heard + pending) == 0:
        return np.inf
    if name == "epsilon-greedy":
        return posterior.average[arm] if heard else mean
    average = (heard * posterior.average[arm] + pending * mean) / n
    sigma = 0.5 if model.bounded else np.sqrt(noise)
    if name == "kl-ucb":
        return kl_index(
            model, -1 if goal.minimize else 1, min(average, 1) if model.bounded else average, np.log(t) / n, noise
        )
    variance = posterior.moments.squares[arm] / heard if heard else 0.25
    widths = {
        "ucb1": 2 * sigma * np.sqrt(2 * np.log(t) / n),
        "ucb-tuned": np.sqrt(min(0.25, variance + np.sqrt(2 * np.log(t) / n)) * np.log(t) / n),
        "ucb-delta": sigma * np.sqrt((1 + n) / n**2 * (1 + 2 * np.log(arms * np.sqrt(1 + n) / 0.05))),
        "moss": 2 * sigma * np.sqrt(max(np.log(min(max(HORIZON, rounds + 1), memory) / (arms * n)), 0) / n),
    }
    return average + widths[name]


def reward(model, mean, rng):
    if model.bounded:
        return float(rng.random() < mean) if model.binary else 10 * rng.beta(3 * mean, 3 - 3 * mean)
    if isinstance(model, aw.Gaussian):
        return rng.normal(4 * mean - 2, 2)
    return float(rng.poisson(3 * mean)) if isinstance(model, aw.Poisson) else rng.exponential(mean)


def compare(name, model, goal, arms, steps, rough):
    """Play, with `rough` delays and eligibility, and check every choice and its chance."""
    rng, setup = np.random.default_rng(0), Setup(arms, model, goal)
    chooser, board = strategy(name).build(setup), new_board(arms)
    posterior = model.posterior(arms, goal.minimize, goal.half_life)
    means, waiting, shares = rng.uniform(0.1, 0.9, arms), [], np.zeros(arms)
    for _ in range(steps):
        board.eligible[:] = rng.random(arms) < (0.6 if rough and rng.random() < 0.3 else 1)
        board.eligible[rng.integers(arms)] = True
        index = np.array([full_index(name, setup, posterior, board, arm) for arm in range(arms)])
        best = index[board.eligible].max()
        top = board.eligible & np.isclose(index, best, rtol=1e-9, atol=1e-11)
        board.now.probability = 1.0
        arm = chooser.choose(posterior, board, rng)
        stated = board.now.probability
        strategy(name).build(setup).shares(posterior, board, shares)  # a fresh one, which remembers nothing
        assert shares.sum() == pytest.approx(1)
        assert shares[arm] > 0
        if name == "epsilon-greedy":
            top &= index == best  # running averages of the same rewards may differ in the last place
            assert shares == pytest.approx(0.9 * top / top.sum() + 0.1 * board.eligible / board.eligible.sum())
        else:
            assert stated == shares[arm]
            assert not shares[~top].any()
            twins = np.column_stack([posterior.pulls, posterior.average, posterior.moments.squares, board.pending])
            assert (shares[board.eligible & (twins == twins[arm]).all(axis=1)] == stated).all()
        board.now.rounds += 1
        board.pending[arm] += 1
        chooser.assigned(arm, board)
        waiting.append(arm)
        while waiting and (not rough or rng.random() < 0.55):
            arm = waiting.pop(rng.integers(len(waiting)))
            board.pending[arm] -= 1
            everyone = posterior.hear(arm, model.scale(goal.minimize).score(reward(model, means[arm], rng)))
            chooser.learned(-1 if everyone else arm, posterior, board)


@each_case
@pytest.mark.parametrize("minimize", [False, True])
def test_it_chooses_as_if_every_index_were_computed(plain, name, model, minimize):
    compare(name, model, aw.Earn(HORIZON, minimize=minimize), 4, 80, rough=minimize)
    compare(name, model, aw.Earn(HORIZON, minimize=minimize, half_life=20), 4, 40, rough=not minimize)


@pytest.mark.parametrize("name", ["ucb1", "ucb-delta", "moss", "epsilon-greedy"])
@pytest.mark.parametrize("rough", [False, True])
def test_it_does_so_among_many_arms_with_many_ties(plain, name, rough):
    compare(name, aw.Bernoulli(), aw.Earn(HORIZON), 70, 400, rough)


@pytest.mark.parametrize(("name", "model"), [pair[:2] for pair in PAIRS if not pair[2]], ids=str)
def test_a_model_that_does_not_suit_is_refused(name, model):
    with pytest.raises(aw.ArmwiseError, match=f"'{name}' needs .* These suit"):
        aw.Experiment(["a", "b"], goal=aw.Earn(), model=model, policy=name)


@each_case
@pytest.mark.parametrize("minimize", [False, True])
def test_counts_that_fade_to_nothing_still_give_a_choice(plain, name, model, minimize):
    chooser, board = strategy(name).build(Setup(3, model, aw.Earn(minimize=minimize, half_life=1))), new_board(3)
    posterior, rng = model.posterior(3, minimize, 1.0), np.random.default_rng(0)
    for arm in [0, 1, *[2] * 8]:
        posterior.fade(12.0)
        posterior.hear(arm, model.scale(minimize).score(reward(model, 0.5, rng)))
        chooser.learned(-1, posterior, board)
        board.now.rounds += 1
        shares = np.zeros(3)
        chooser.shares(posterior, board, shares)
        assert shares.sum() == pytest.approx(1)
        assert shares[chooser.choose(posterior, board, rng)] > 0
    assert posterior.pulls[0] < 1e-29


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (P.UCB1, {"exploration": 0}),
        (P.UCBDelta, {"delta": 1}),
        (P.KLUCB, {"exploration": "1"}),
        (P.GPUCB, {"delta": 1.5}),
        (P.GPUCB, {"tuned": 0.9, "delta": 0.1}),
        (P.EpsilonGreedy, {"epsilon": 1.1}),
        (P.EpsilonGreedy, {"halved_after": 0}),
        (P.Gittins, {"discount": 0.9999}),
        (P.OptimisticGittins, {"offset": float("nan")}),
    ],
)
def test_bad_parameters_are_named(kind, settings):
    with pytest.raises(aw.ArmwiseError, match=next(iter(settings))):
        kind(**settings)


@pytest.mark.parametrize(("name", "published", "error"), [("ucb1", 131.3, 0.61), ("bayes-ucb", 23.09, 0.43)])
def test_regret_matches_russo_and_van_roy(name, published, error):
    study = aw.simulate(aw.problems.bernoulli(arms=10), goal=aw.Earn(1000), policies=name, runs=400, seed=0)
    regret = study[name].regret
    assert abs(regret.mean() - published) < 3 * np.hypot(error, stats.sem(regret))


def test_epsilon_greedy_pays_for_its_exploration():
    policy, problem = P.EpsilonGreedy(0.2), aw.problems.bernoulli([1, 0])
    regret = aw.simulate(problem, goal=aw.Earn(1000), policies={"greedy": policy}, runs=200, seed=0)["greedy"].regret
    # Half of the exploring asks go to the worse arm, and it is tried once at the start.
    assert regret.mean() == pytest.approx(0.1 * 998 + 1, abs=4 * stats.sem(regret))
