"""Thompson sampling and the default policy: their shortcuts change nothing, and their safeguards work."""

import numpy as np
import pytest
from scipy import optimize, stats

import armwise as aw
from armwise.board import Setup, new_board
from armwise.models.independent.laws import BetaLaw, GammaLaw, NormalLaw
from armwise.policies.earning import thompson
from armwise.policies.earning.horizon_index import retirement_value

RATES = np.array([0.5, 0.47, 0.4, 0.33, 0.3, 0.2])
WORLDS = [
    (aw.Bernoulli(), lambda rng, mean: rng.random() < mean),
    (aw.Gaussian(0.5), lambda rng, mean: rng.normal(mean, 0.5)),
    (aw.Poisson(), lambda rng, mean: rng.poisson(2 * mean)),
    (aw.Exponential(), lambda rng, mean: rng.exponential(mean)),
]


def draws(law, rng, n):
    """NumPy's own draws from a law."""
    if isinstance(law, GammaLaw):
        return law.sign * rng.gamma(law.shape, 1 / law.rate, n) ** (-1 if law.inverse else 1)
    return (rng.beta if isinstance(law, BetaLaw) else rng.normal)(*law, n)


@pytest.mark.parametrize(("model", "pay"), WORLDS, ids=[str(world[0]) for world in WORLDS])
@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("depth", [thompson._DEPTH, -1.0])  # a high cut sends most choices down the rare paths
def test_lazy_draws_choose_as_drawing_every_arm_does(plain, monkeypatch, model, pay, minimize, depth):
    monkeypatch.setattr(thompson, "_DEPTH", depth)
    rng, board, posterior = np.random.default_rng(0), new_board(6), model.posterior(6, minimize)
    sampler = thompson.new_sampler(6)
    for step in range(400):
        arm = step if step < 6 else sampler.choose(posterior, board, rng)
        everyone = posterior.hear(arm, model.scale(minimize).score(pay(rng, RATES[arm])))
        sampler.learned(-1 if everyone else arm, posterior, board)
    if depth < 0 and not isinstance(model, aw.Exponential):  # whose tails have no exponential bound
        assert sampler.cut.near < 6
    theta = np.array([draws(posterior.of(arm), rng, 200_000) for arm in range(6)])
    for barred in ([], [sampler.cut.leader]):
        board.eligible[barred], theta[barred] = False, -np.inf
        chances, stated = np.bincount(theta.argmax(0), minlength=6) / 200_000, np.zeros(6)
        counts = np.bincount([sampler.choose(posterior, board, rng) for _ in range(6000)], minlength=6)
        sampler.shares(posterior, board, stated)
        # Each count is binomial. The limits leave the 200 or so comparisons a 0.5% chance of one false alarm.
        assert (stats.binom.ppf(1e-5, 6000, chances) <= counts).all()
        assert (counts <= stats.binom.isf(1e-5, 6000, np.maximum(chances, 1e-5))).all()
        assert stated == pytest.approx(chances, abs=0.005)  # over four standard errors


def earning(policy, arms=2, **goal):
    return aw.Experiment(range(arms), goal=aw.Earn(**goal), model=aw.Bernoulli(), policy=policy, seed=0)


@pytest.mark.parametrize("order", [1, -1])
def test_a_probability_read_later_is_that_of_the_moment_of_the_ask(plain, order):
    experiment, rng, seen, waiting = earning("thompson"), np.random.default_rng(0), np.ones((2, 2)), []
    grid, expected = np.linspace(0, 1, 4001), []
    for _ in range(40):
        decision = experiment.ask()
        own, other = seen[decision.arm], seen[1 - decision.arm]
        expected.append((decision, np.trapezoid(stats.beta.pdf(grid, *own) * stats.beta.cdf(grid, *other), grid)))
        waiting.append(decision)
        while waiting and rng.random() < 0.5:
            told, reward = waiting.pop(rng.integers(len(waiting))), int(rng.random() < 0.5)
            experiment.tell(told.id, reward)
            seen[told.arm, 1 - reward] += 1
    for decision, chance in expected[::order]:
        assert decision.probability == pytest.approx(chance, abs=1e-4)


@pytest.mark.parametrize(
    "law",
    [BetaLaw(1, 1), BetaLaw(0.3, 40), BetaLaw(900, 2), BetaLaw(2e3, 2e6), NormalLaw(-5, 3)]
    + [GammaLaw(shape, 2, sign, inverse) for shape in (2.5, 400) for sign in (1, -1) for inverse in (False, True)],
    ids=lambda law: str(tuple(law)),
)
@pytest.mark.parametrize("level", [0, 1e-6, 0.5, 300, 1e9])
def test_the_horizon_index_solves_its_equation(law, level):
    mean, far = law.mean(), 1e6 * law.sd()
    lead = optimize.brentq(lambda lead: level * law.excess(mean + lead)[0] - lead, 0, far, xtol=1e-300, maxiter=500)
    assert retirement_value(law, level) - mean == pytest.approx(lead, rel=1e-5)


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("horizon", [None, 100])
def test_the_default_chooses_the_highest_index(plain, minimize, horizon):
    model, policy, rng = aw.Bernoulli(), aw.policies.HorizonIndex(), np.random.default_rng(0)
    chooser, board = policy.build(Setup(4, model, aw.Earn(horizon, minimize=minimize))), new_board(4)
    posterior = model.posterior(4, minimize)

    def index(law, left):
        revealed = (1 / (law.a + law.b + 1)) ** policy.decay
        level = policy.weight * left * revealed
        return optimize.brentq(lambda x: law.mean() + level * law.excess(x)[0] - x, 0, 1)

    for step in range(150):
        left = horizon - step - 1 if step < (horizon or 0) else 1.5 * (step + 200)
        indices = [index(posterior.of(arm), left) for arm in range(4)]
        arm = chooser.choose(posterior, board, rng)
        assert indices[arm] == pytest.approx(max(indices), abs=1e-7)
        board.now.rounds += 1
        chooser.assigned(arm, board)
        posterior.hear(arm, model.scale(minimize).score(rng.random() < RATES[arm]))
        chooser.learned(arm, posterior, board)


def play(experiment, rates, steps):
    rng, decisions = np.random.default_rng(0), []
    for _ in range(steps):
        decisions.append(decision := experiment.ask())
        experiment.tell(decision.id, rng.random() < rates[decision.arm])
    return decisions


@pytest.mark.parametrize("policy", ["auto", "thompson", "ucb1", "epsilon-greedy"])
def test_a_minimum_share_holds_in_decisions_and_splits(plain, policy):
    experiment = earning(policy, 3, min_share=0.1)
    decisions = play(experiment, [1, 0, 0], 800)
    assert sum(decision.arm == 2 for decision in decisions) >= stats.binom.ppf(1e-4, 800, 0.1)
    assert min(decision.probability for decision in decisions[:100]) >= 0.1 - 1e-12
    least = 0.1 + 0.7 * 0.1 / 3 if policy == "epsilon-greedy" else 0.1
    assert list(experiment.allocate().weights.values()) == pytest.approx([1 - 2 * least, least, least], abs=0.03)
    assert min(experiment.allocate().weights.values()) >= 0.1 - 1e-12


def test_minimum_shares_must_fit():
    with pytest.raises(aw.ArmwiseError, match="min_share"):
        earning("auto", 3, min_share=0.4)


@pytest.mark.parametrize("policy", ["auto", "thompson"])
def test_a_half_life_follows_a_change_that_full_memory_misses(plain, policy):
    shares = []
    for half_life in (50, None):
        experiment = earning(policy, half_life=half_life)
        play(experiment, [0.6, 0.2], 1000)
        ids = experiment.ask_many(100, eligible=[1]).ids  # so that the worse arm is known well
        experiment.tell_many(ids, np.arange(100) % 5 == 0)
        shares.append(np.mean([decision.arm for decision in play(experiment, [0.4, 0.9], 500)[-200:]]))
    assert shares[0] > 0.75
    assert shares[1] < 0.25


def test_the_default_returns_to_a_best_arm_that_began_badly(plain):
    experiment = earning("auto")
    experiment.tell_many(experiment.ask_many(6, eligible=[0]).ids, np.zeros(6))
    # The index of Beta(1, 7) passes 0.5 after about 1,100 rounds.
    assert np.mean([decision.arm == 0 for decision in play(experiment, [0.7, 0.5], 4000)[-500:]]) > 0.9


def test_without_a_horizon_no_run_of_the_default_stays_on_the_worse_arm():
    study = aw.simulate(aw.problems.bernoulli([0.6, 0.5]), goal=aw.Earn(), budget=50_000, runs=300, seed=0)
    assert study["auto"].regret.max() < 2500  # a run that stayed would lose 5,000
