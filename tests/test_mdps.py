"""The best policy of a small MDP."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize

import armwise as aw
from armwise.cli.outcomes import read_outcome
from armwise.goals.mdps.proof import fill_intervals, new_audit
from armwise.goals.question import new_rival
from armwise.models.mdps.visits import fit

pytestmark = pytest.mark.usefixtures("plain")

MACHINE = {"good": ["run", "rest"], "worn": ["run", "fix", "sell"], "gone": []}


def machine(rng):
    def step(pair):
        if pair == ("good", "run"):
            return 1, "worn" if rng.random() < 0.3 else "good"
        return {"rest": (0.1, "good"), "run": (0.1, "worn"), "fix": (0.5, "good"), "sell": (-0.5, "gone")}[pair[1]]

    return step


def random_mdp(rng, states=3, actions=2):
    return rng.random((states, actions)), rng.dirichlet(np.full(states, rng.choice([0.2, 2])), (states, actions))


def values_of(policy, rewards, chances, discount):
    states = np.arange(len(policy))
    return np.linalg.solve(np.eye(len(policy)) - discount * chances[states, policy], rewards[states, policy])


def best_values(rewards, chances, discount):
    policies = itertools.product(range(rewards.shape[1]), repeat=len(rewards))
    return np.max([values_of(list(policy), rewards, chances, discount) for policy in policies], axis=0)


def supposed(goal, rewards, chances):
    return goal.supposing(aw.Bernoulli(), aw.problems.mdp(rewards, chances).truth)


def test_the_closest_rival_is_what_a_general_optimiser_finds():
    """A rival shifts the rewards, at a quadratic cost, until some other action is as good as the policy's."""
    rng, goal = np.random.default_rng(0), aw.BestMDPPolicy([2] * 3, 0.6)
    for _ in range(6):
        (rewards, chances), weights, rival = random_mdp(rng), rng.dirichlet(np.ones(6)), new_rival(6)
        seen, values = supposed(goal, rewards, chances), best_values(rewards, chances, 0.6)
        worth = rewards + 0.6 * chances @ values
        policy, variances = (
            worth.argmax(axis=1),
            rewards * (1 - rewards) + 0.36 * (chances @ values**2 - (chances @ values) ** 2),
        )
        costs = [(weights * seen.process.coarse).min()]
        for state in range(3):

            def lead(shift, state=state, policy=policy, rewards=rewards, chances=chances):
                moved = rewards + shift.reshape(3, 2)
                own = values_of(policy, moved, chances, 0.6)
                return (moved + 0.6 * chances @ own)[state, 1 - policy[state]] - own[state]

            price = weights / (2 * variances.ravel() + (1 + 0.6 * np.ptp(values)) * np.ptp(worth[state]))
            constraint = {"type": "ineq", "fun": lead}
            costs.append(
                optimize.minimize(lambda x, p=price: p @ x**2, np.zeros(6), constraints=constraint, tol=1e-14).fun
            )
        puzzle, chosen = goal.puzzle(aw.Bernoulli(), goal.arms), np.zeros(6, bool)
        assert puzzle._replace(apart=0.0).closest(seen, weights, chosen, rival) == pytest.approx(min(costs), rel=1e-4)
        assert puzzle.closest(seen, weights, chosen, rival) == pytest.approx(weights @ rival.gains)
        for other in weights * rng.uniform(0.8, 1.2, (5, 6)):  # the gains are a supergradient
            assert puzzle.closest(seen, other, chosen, new_rival(6)) <= other @ rival.gains * (1 + 1e-9)


@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_the_bounds_hold_and_are_not_empty(epsilon):
    """The reward says which state is next, and some pairs have few samples. The bounds are far too wide to miss."""
    rng, widths = np.random.default_rng(2), []
    for _ in range(25):
        discount, chances = rng.choice([0.3, 0.8]), random_mdp(rng)[1]
        goal, paid = aw.BestMDPPolicy([2] * 3, discount, epsilon=epsilon), rng.random((6, 3))
        seen, rewards = goal.belief(aw.Bounded(), 6), (chances.reshape(6, 3) * paid).sum(axis=1).reshape(3, 2)
        seen.pulls[:] = (10 ** (rng.uniform(1, 4) + rng.random(6))).round()
        seen.counts[:] = rng.multinomial(seen.pulls.astype(int), chances.reshape(6, 3))
        seen.totals[:] = seen.counts * paid
        seen.average[:] = seen.totals.sum(axis=1) / seen.pulls
        seen.squares[:] = (seen.counts * (paid - seen.average[:, None]) ** 2).sum(axis=1)
        fit(seen)
        outcomes = paid + discount * seen.process.solution.values
        variances = [np.cov(row, fweights=n.astype(int), ddof=0) for row, n in zip(outcomes, seen.counts, strict=True)]
        assert seen.process.variances == pytest.approx(np.array(variances), abs=1e-9)
        loss = fill_intervals(new_audit(seen.process), seen.process, math.log(100), ends := np.zeros((6, 2)))
        values = best_values(rewards, chances, discount)
        worth = (rewards + discount * chances @ values).ravel()
        assert ((ends[:, 0] <= worth) & (worth <= ends[:, 1])).all()
        assert (values - values_of(seen.process.solution.policy % 2, rewards, chances, discount)).max() <= loss + 1e-12
        widths.append(np.ptp(ends, axis=1).max())
    assert np.median(widths) < 0.7


@pytest.mark.parametrize(
    ("minimize", "answer", "value"),
    [(False, {"good": "run", "worn": "fix"}, 43 / 23), (True, {"good": "rest", "worn": "sell"}, 0.2)],
)
def test_find_gives_the_policy_and_its_values(minimize, answer, value):
    goal = aw.BestMDPPolicy(MACHINE, 0.5, minimize=minimize)
    result = aw.find(None, machine(np.random.default_rng(0)), goal=goal, model=aw.Bounded(-0.5, 1), budget=5000, seed=0)
    assert (result.decided, result.answer, result.shortfall) == (True, answer, 0)
    first = result.table().iloc[0]
    assert first.low < value < first.high
    assert first.estimate == pytest.approx(value, abs=0.05)
    assert set(result.history().next_state) == set(MACHINE)


def test_a_tie_stays_undecided_until_a_tolerance_allows_it():
    result = aw.find(None, lambda pair: (1, 0), goal=aw.BestMDPPolicy([2], 0.5), budget=200)
    assert (result.decided, list(result.table().state)) == (False, ["likely best", "contender"])
    assert aw.find(None, lambda pair: (1, 0), goal=aw.BestMDPPolicy([2], 0.5, epsilon=0.5)).decided


def test_a_simulation_and_a_plan_see_past_the_first_reward():
    problem, goal = aw.problems.mdp([0.1, 0, 1], [[1, 0], [0, 1], [0, 1]]), aw.BestMDPPolicy([2, 1], 0.6)
    study = aw.simulate(problem, goal=goal, runs=1, seed=0)["auto"]
    assert (study.answer.tolist(), study.correct.all(), study.decided.all()) == ([[False, True, True]], True, True)
    truth = np.array([[[0.1, 1, 0], [0, 0, 1], [1, 0, 1]]])
    assert not goal.correct(aw.Bernoulli(), goal.arms, truth, np.array([[True, False, True]])).any()
    plan = aw.plan(problem, goal=goal, seconds=0.001)
    assert "take 1 in state 0" in " ".join(repr(plan).split())
    assert (plan.lower_bound, plan.characteristic_time > 1) == (0, True)
    with pytest.raises(aw.ArmwiseError, match=r"problems\.mdp"):
        aw.simulate(aw.problems.bernoulli(arms=3), goal=goal)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: aw.BestMDPPolicy(3, 0.5), "must map each state"),
        (lambda: aw.BestMDPPolicy({"a": "xy"}, 0.5), "list of names"),
        (lambda: aw.BestMDPPolicy({"a": ["x", "x"]}, 0.5), "each once"),
        (lambda: aw.BestMDPPolicy([1, 1], 0.5), "No state has two"),
        (lambda: aw.BestMDPPolicy([2] * 101, 0.5), "limit of 100"),
        (lambda: aw.BestMDPPolicy([2], 1), "discount must be"),
        (lambda: aw.Experiment(None, goal=aw.BestMDPPolicy([2], 0.99999)), "Lower the discount"),
        (lambda: aw.Experiment(None, goal=aw.BestMDPPolicy([2], 0.5), model=aw.Gaussian()), "needs a range"),
        (lambda: aw.Experiment(None, goal=aw.BestMDPPolicy([2], 0.5), reward_window=5), "fresh next state"),
        (lambda: aw.Experiment(None, goal=aw.BestMDPPolicy([2], 0.5), policy="betting"), "'top-two'"),
        (lambda: aw.Experiment(None, goal=aw.BestMDPPolicy([2], 0.5)).allocate(), "totals lack"),
        (lambda: aw.find(None, lambda pair: 1, goal=aw.BestMDPPolicy([2], 0.5), budget=9), "an outcome is a pair"),
        (lambda: aw.find(None, lambda pair: (1, 7), goal=aw.BestMDPPolicy([2], 0.5), budget=9), "next state 7"),
        (lambda: aw.problems.mdp([0.5, 0.5], [[0.5, 0.4], [1, 0]]), "sum to 1"),
        (lambda: aw.problems.mdp([0.5, 0.5], [[1, 0]]), "each reward a row"),
        (lambda: read_outcome("0.5", (0, 1)), "reward and the next state"),
    ],
)
def test_bad_input_is_refused(build, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        build()


def test_an_outcome_is_told_once():
    experiment = aw.Experiment(None, goal=aw.BestMDPPolicy([2, 2], 0.5))
    id = experiment.ask().id
    for _ in range(2):
        experiment.tell(id, read_outcome("0.5 1", (0, 1)))
    with pytest.raises(aw.ConflictError):
        experiment.tell(id, (0.5, 0))
    assert experiment.history().next_state.tolist() == [1]
