"""BestQuantile and BestCVaR, as users meet them."""

import numpy as np
import pytest
from scipy import stats

import armwise as aw

pytestmark = pytest.mark.usefixtures("plain")

P90 = aw.BestQuantile(0.9, minimize=True)


def find(goal, model, draws, budget=3000):
    rng = np.random.default_rng(0)
    return aw.find(list(draws), lambda arm: draws[arm](rng), goal=goal, model=model, budget=budget, seed=0)


def test_the_lowest_percentile_needs_no_model_and_is_shown_in_the_rewards_units(tmp_path):
    draws = {"spiky": lambda rng: 900 if rng.random() < 0.3 else 20, "even": lambda rng: rng.uniform(300, 400)}
    result = find(P90, None, draws)
    assert (result.decided, result.answer) == (True, "even")  # though its mean and its median are the higher
    assert "90% quantile is lower" in result.guarantee
    even = result.table().iloc[0]
    assert 300 < even.low < 390 <= even.high
    assert even.estimate == pytest.approx(390, abs=10)
    result.save(tmp_path / "report.html")
    assert "Its 90% quantile is" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("minimize", "answer"), [(False, "sure"), (True, "split")])
def test_a_quantile_is_the_same_value_whichever_way_is_better(minimize, answer):
    """Exactly half of "split" is 0, so its median is 0 and not 10."""
    goal = aw.BestQuantile(0.5, minimize=minimize)
    seen = goal.supposing(aw.Real(), [[0, 10], [5]])
    assert ["split", "sure"][seen.average.argmax()] == answer
    assert goal.of_law(aw.problems.distributions([[0, 10], [5]]).laws[0]) == 0


@pytest.mark.parametrize(
    ("goal", "model", "draw"),
    [
        (aw.BestQuantile(0.5), None, lambda rng: rng.integers(3)),
        (P90, None, lambda rng: -1e75),
        (aw.BestCVaR(0.2), aw.Bounded(0, 1), lambda rng: rng.random() < 0.5),
        (aw.BestCVaR(0.8, "upper"), aw.Bounded(0, 1), lambda rng: 1),
        (aw.BestCVaR(0.8, "upper"), aw.Bernoulli(), lambda rng: rng.random() < 0.7),
    ],
)
def test_equal_values_on_an_atom_are_decided_without_a_tolerance(goal, model, draw):
    assert find(goal, model, {"a": draw, "b": draw}).decided


def test_equal_continuous_arms_need_a_tolerance():
    draws = dict.fromkeys("ab", np.random.Generator.normal)
    assert not find(aw.BestQuantile(0.5), None, draws, budget=600).decided
    assert find(aw.BestQuantile(0.5, epsilon=1), None, draws, budget=600).decided


@pytest.mark.parametrize(
    ("goal", "answer"),
    [
        (aw.BestCVaR(0.4), "calm"),
        (aw.BestCVaR(0.6, "upper"), "wild"),
        (aw.BestCVaR(0.6, minimize=True), "calm"),
        (aw.BestCVaR(0.4, "lower", minimize=True), "wild"),
    ],
    ids=str,
)
@pytest.mark.parametrize("model", [aw.Gaussian(), aw.Bounded(-4, 4)], ids=str)
def test_the_tail_is_the_one_that_was_asked_for(goal, model, answer):
    spread = (lambda rng: rng.choice([-1, 1])) if model.bounded else np.random.Generator.normal
    result = find(goal, model, {"calm": lambda rng: spread(rng) / 2, "wild": lambda rng: 4 * spread(rng)})
    assert (result.decided, result.answer) == (True, answer)
    value = (4 if answer == "wild" else 0.5) * (1 if model.bounded else 0.9659) * (1 if goal.tail == "upper" else -1)
    assert result.table().iloc[0].low <= value <= result.table().iloc[0].high


def test_heavy_tails_are_judged_only_while_they_keep_to_the_bound():
    goal, draws = aw.BestCVaR(0.5, minimize=True), {"a": lambda rng: 98, "b": lambda rng: 102}
    result = find(goal, aw.Real(5, centre=100), draws)
    assert (result.decided, result.answer, result.table().estimate.tolist()) == (True, "a", [98, 102])
    result = find(goal, aw.Real(5), draws, budget=100)
    assert not result.decided
    assert "Raise moment_bound" in result.notes[0]


@pytest.mark.parametrize(
    ("problem", "goal", "answer"),
    [
        (aw.problems.exponential([1, 5]), aw.BestCVaR(0.9, minimize=True), 0),
        (aw.problems.poisson([1, 5]), aw.BestCVaR(0.3, epsilon=0.5), 1),
        (aw.problems.gaussian([0, 2]), aw.BestQuantile(0.3), 1),
        (aw.problems.discrete([0, 1, 99], [[6, 1, 3], [0, 1, 0]]), aw.BestQuantile(0.3), 1),
        (aw.problems.distributions([stats.cauchy(3), [0, 0, 1, 1e9]]), aw.BestQuantile(0.4), 0),
    ],
)
def test_a_simulation_judges_by_the_tail(problem, goal, answer):
    runs = aw.simulate(problem, goal=goal, runs=1, budget=3000, seed=0)["auto"]
    assert (runs.answer[0], runs.decided[0], runs.correct[0]) == (answer, True, True)


def test_a_reopened_experiment_makes_the_same_choices(tmp_path):
    def play(experiment, rewards):
        for reward in rewards:
            decision = experiment.ask()
            experiment.tell(decision.id, reward + (decision.arm == "b") / 4)

    rewards, path = np.random.default_rng(0).normal(size=80), tmp_path / "runs.db"
    play(whole := aw.Experiment(["a", "b", "c"], goal=P90, seed=0), rewards)
    with aw.Experiment(["a", "b", "c"], goal=P90, seed=0, storage=path) as first:
        play(first, rewards[:50])
    with aw.Experiment.open(path) as second:
        play(second, rewards[50:])
        assert (second.goal, second.model) == (P90, aw.Real())
        assert second.history().arm.tolist() == whole.history().arm.tolist()


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: aw.BestQuantile(95), "level must be"),
        (lambda: aw.BestCVaR(0.95), "use level 0.05"),
        (lambda: aw.BestCVaR(0.05, minimize=True), "use level 0.95"),
        (lambda: aw.BestCVaR(0.05, "left"), "tail must be"),
        (lambda: aw.Real(1, moment_order=1), "moment_order must be"),
        (lambda: aw.Real(centre=3), "describe a moment_bound"),
        (lambda: aw.Experiment(["a", "b"], model=aw.Real()), "To compare means"),
        (lambda: aw.Experiment(["a", "b"], model=aw.Real(), goal=aw.Earn()), "To compare means"),
        (lambda: aw.Experiment(["a", "b"], model=aw.Real(), goal=aw.BestCVaR(0.1)), "moment_bound"),
        (lambda: aw.Experiment(["a", "b"], model=aw.Real(1), goal=P90), "would ignore"),
        (lambda: aw.Experiment(["a", "b"], goal=P90, examples=10), "Shared examples"),
        (lambda: aw.Experiment(["a", "b"], goal=P90).allocate(), "Totals do not give the 90% quantile"),
        (lambda: aw.Experiment(range(2001), goal=P90), "at most 2,000 arms"),
        (lambda: aw.problems.distributions([0.5, 0.4]), "does not fix its tails"),
        (lambda: aw.problems.distributions([[1, np.nan], [1]]), "all finite"),
        (lambda: aw.problems.distributions([stats.lognorm, [1]]), "SciPy distribution"),
        (lambda: aw.BestCVaR(0.1).supposing(aw.Real(1), [[0, 1], [0, 3]]), "Arm 1 has a moment of 4.5"),
    ],
)
def test_what_makes_no_sense_is_refused(attempt, words):
    with pytest.raises(aw.ArmwiseError, match=words):
        attempt()


@pytest.mark.parametrize("policy", ["track-and-stop", "game", "uniform"])
def test_other_sampling_rules_work(policy):
    runs = aw.simulate(aw.problems.gaussian([0, 3]), goal=aw.BestQuantile(0.5), policies=policy, runs=1, seed=0)
    assert runs[policy].decided[0] & runs[policy].correct[0]


def test_a_plan_takes_distributions_means_a_problem_or_an_experiment():
    goal, model = aw.BestCVaR(0.9, minimize=True), aw.Exponential()
    usual = aw.plan([1, 2], goal=aw.Best(minimize=True), model=model).characteristic_time
    for truth in ([1, 2], [stats.expon(scale=1), stats.expon(scale=2)], aw.problems.exponential([1, 2])):
        assert aw.plan(truth, goal=goal, model=model).characteristic_time == pytest.approx(usual, rel=0.002)
    samples = [[0, 1, 2, 9], [0, 3, 4, 9]]
    times = [aw.plan(truth, goal=aw.BestQuantile(0.4)) for truth in (samples, aw.problems.distributions(samples))]
    assert 0 < times[0].characteristic_time == times[1].characteristic_time < np.inf
    experiment = aw.Experiment(["a", "b"], goal=P90, seed=0)
    for reward in range(40):
        experiment.tell(experiment.ask().id, reward)
    assert 0 < aw.plan(experiment).samples[0] < np.inf
    with pytest.raises(aw.ArmwiseError, match="means do not fix"):
        aw.plan([(1, 1), (2, 1)], goal=P90)


@pytest.mark.parametrize("goal", [aw.BestQuantile(0.5, epsilon=1), aw.BestCVaR(0.5, epsilon=1)], ids=str)
def test_a_verdict_with_a_tolerance_rules_out_only_arms_shown_to_be_no_better(goal, plain):
    rng, means = np.random.default_rng(0), {"a": 0, "b": 0, "far": -50}
    model = aw.Gaussian(1) if isinstance(goal, aw.BestCVaR) else None
    experiment = aw.Experiment(list(means), goal=goal, model=model, policy="uniform", seed=0)
    while not experiment.done:
        decision = experiment.ask()
        experiment.tell(decision.id, rng.normal(means[decision.arm]))
    result = experiment.result()
    assert sorted(result.contenders) == ["a", "b"]
    assert list(result.table().state) == ["winner", "contender", "ruled out"]


@pytest.mark.parametrize("goal", [P90, aw.BestCVaR(0.3, tail="upper")], ids=["quantile", "CVaR"])
def test_remembering_the_costs_of_duels_changes_no_choice(goal, monkeypatch):
    """Rewards are coarse, so that duels tie. Asks come in batches and some are cancelled, so that weights also fall."""

    def choices():
        experiment, rng = aw.Experiment(range(6), goal=goal, model=aw.Bounded(), seed=0), np.random.default_rng(0)
        for _ in range(50):
            for decision in experiment.ask_many(4):
                if rng.random() < 0.2:
                    experiment.cancel(decision.id)
                else:
                    experiment.tell(decision.id, rng.binomial(8, 0.4 + decision.arm / 100) / 8)
        return experiment.history().arm.tolist()

    remembering = choices()
    monkeypatch.setattr(type(goal), "challenger", lambda self, puzzle: puzzle)
    assert remembering == choices()
