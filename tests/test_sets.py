"""Bets on answers that are sets: Top, BetterThan and Above under rules 1 and 2."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import armwise as aw
from armwise.board import Setup, new_board
from armwise.evidence.pair_bets import Hunch, bet_on_pair
from armwise.evidence.round_bets import new_scorecard
from armwise.evidence.sets.book import PROVEN, new_book
from armwise.evidence.standings import new_standings
from armwise.experiment.totals import as_batch
from armwise.problems import Drift

pytestmark = pytest.mark.usefixtures("plain")

RATES = {"a": 0.5, "b": 0.9, "c": 0.1, "d": 0.75}
ANSWERS = [
    (aw.Top(2), ["b", "d"]),
    (aw.Top(3, epsilon=0.05), ["a", "b", "d"]),
    (aw.BetterThan("a"), ["b", "d"]),
    (aw.BetterThan("d", -0.45), ["a", "b"]),
    (aw.BetterThan("a", 0.1, epsilon=0.05, minimize=True), ["c"]),
]
ABOVE = (aw.Above(0.3), ["a", "b", "d"])


def start(goal, arms=tuple(RATES), **options):
    return aw.Experiment(arms, **{"goal": goal, "model": aw.Bernoulli(), "seed": 0} | options)


def play(experiment, asks=5000, size=10, rates=RATES, seed=0):
    """Rewards come back in reverse order."""
    rng = np.random.default_rng(seed)
    for _ in range(asks // size):
        for decision in reversed(list(experiment.ask_many(size))):
            experiment.tell(decision.id, int(rng.random() < rates[decision.arm]))
        if experiment.done:
            break
    return experiment.result()


def send(experiment, units, rates, rng):
    split = experiment.allocate()
    counts = rng.multinomial(units, list(split.weights.values()))
    totals = {arm: (int(n), int(rng.binomial(n, rates[arm]))) for arm, n in zip(split.weights, counts, strict=True)}
    experiment.tell_totals(split.id, totals)


@pytest.mark.parametrize("margin", [0.0, 0.25, -0.3])
@pytest.mark.parametrize("hunch", [Hunch(3.0), Hunch(3.0, 0.4, 0.9, 0.05, 0.5)])
def test_a_bet_on_one_pair_is_fair_on_the_margin_and_loses_past_it(margin, hunch):
    """Every outcome of four draws among three arms, with its exact chance."""
    weights, draws = np.array([0.2, 0.5, 0.3]), 4
    factors = {}
    for cells in itertools.product(range(draws + 1), repeat=4):
        if sum(cells) <= draws:
            counts, ones = [cells[0] + cells[1], cells[2] + cells[3], draws - sum(cells)], [cells[0], cells[2], 0]
            batch = as_batch(np.array([counts, ones, ones], float), aw.Bernoulli(), False)
            factors[*cells, counts[2]] = math.exp(bet_on_pair(0, 1, margin, 0.0, draws, batch, weights, hunch)[0])

    def mean(arm, opponent):
        chances = [0.2 * arm, 0.2 * (1 - arm), 0.5 * opponent, 0.5 * (1 - opponent), 0.3]
        return stats.multinomial.pmf(list(factors), draws, chances) @ list(factors.values())

    assert [mean(rate + margin, rate) for rate in (0.35, 0.6)] == pytest.approx([1, 1])
    assert mean(0.6 + margin, 0.5) < 1 < mean(0.4 + margin, 0.5)


@pytest.mark.parametrize("margin", [0.2, -0.2])
def test_a_bet_without_replacement_is_fair_on_the_margin(margin):
    scores = np.array([[0.9, 0.3, 0.6, 0.2], [0.3, 0.7, 0.4, 0.6]]) + np.array([[margin / 2], [-margin / 2]])
    setup, wealths = Setup(2, aw.Bounded(), aw.Top(1), 4, exact=True), []
    for order in itertools.permutations(range(4)):
        card, log = new_scorecard(setup, 1), 0.0
        for column in scores.T[list(order)]:
            null = card.null(0, 1, margin)
            log += card.bet(0, column[1] - column[0] + margin, 0.5, null, 1 + null - margin, False)[1]
            card.total[:], card.scored[:] = card.total + column, card.scored + 1
            card.current.closed += 1
        wealths.append(math.exp(log))
    assert np.mean(wealths) == pytest.approx(1)
    assert np.std(wealths) > 0.05


@pytest.mark.parametrize("policy", ["betting", "rounds"])
@pytest.mark.parametrize(("goal", "answer"), ANSWERS, ids=str)
def test_late_rewards_and_totals_give_the_answer(goal, answer, policy):
    batched, rng = start(goal, policy=policy), np.random.default_rng(0)
    for _ in range(10):
        send(batched, 500, RATES, rng)
    for result in (play(start(goal, policy=policy)), batched.result()):
        assert (result.decided, sorted(result.answer)) == (True, answer)


@pytest.mark.parametrize("model", [aw.Gaussian(0.2), aw.Gaussian()], ids=str)
@pytest.mark.parametrize(("goal", "answer"), [*ANSWERS, ABOVE], ids=str)
def test_unbounded_rewards_on_shared_examples(goal, answer, model):
    rng = np.random.default_rng(0)
    result = aw.find(
        list(RATES), lambda arm, x: rng.normal(RATES[arm] + x, 0.15), examples=rng.normal(0, 0.1, 500), goal=goal,
        model=model, seed=0
    )  # fmt: skip
    assert (result.decided, sorted(result.answer)) == (True, answer)


@pytest.mark.parametrize("seed", range(6))
def test_exact_questions_are_always_settled_even_with_ties(seed):
    rng = np.random.default_rng(seed)
    scores = (rng.random((6, 30)) < rng.choice([0.1, 0.5, 0.9], (6, 1))) * 0.7
    scores[1] = rng.permutation(scores[0])
    goals = [aw.Top(2), aw.Top(4, epsilon=0.1), aw.BetterThan(0), aw.BetterThan(2, -0.1, epsilon=0.05)]
    for goal in [*goals, aw.Above(scores[0].mean()), aw.Above(0.3, epsilon=0.1)]:
        goal = type(goal)(**vars(goal) | {"delta": 1e-3})
        runs = aw.simulate(aw.problems.table(scores), goal=goal, exact=True, runs=1, seed=seed)["auto"]
        assert (runs.decided & runs.correct).all(), goal


@pytest.mark.parametrize("policy", ["betting", "rounds"])
def test_a_steep_common_drift_lists_no_equal_arm(policy):
    problem = aw.problems.bernoulli([0.5, 0.5, 0.5], drift=Drift([-0.45, 0.45], 300))
    goal = aw.BetterThan(0, delta=0.01)
    runs = aw.simulate(problem, goal=goal, policies=policy, runs=4, budget=400, seed=0)[policy]
    assert not runs.decided.any()


def test_marks_in_an_a_a_test_share_delta():
    """The bound is the promise itself. A large δ makes errors common enough to count."""
    rng, rates, marked = np.random.default_rng(0), dict.fromkeys(range(7), 0.3), 0
    for _ in range(30):
        experiment = start(aw.BetterThan(0, delta=0.3), tuple(rates))
        for _ in range(8):
            send(experiment, 300, rates, rng)
        marked += "better" in set(experiment.result().table().state)
    assert marked <= 0.3 * 30


def test_a_row_that_is_reopened_keeps_its_losses_and_not_its_winnings():
    book = new_book(Setup(200, aw.Bernoulli(), aw.Top(2), names=range(200)), 0.05)
    assert book.log.shape == (64, 200)
    book.log[book.find(0, 7)], book.log[book.find(0, 8)] = -2.0, PROVEN
    book.backing.bonus[book.find(0, 7)] = PROVEN
    for arm in range(100, 164):
        book.clock.surveys += 1
        assert book.log[book.find(arm, 7)] == 0
    assert book.log[book.find(0, 7)] == book.log[book.find(0, 8)] == -2
    assert not book.backing.bonus.any()


def test_arms_without_a_first_row_can_win_and_too_many_pairs_are_refused():
    rates, rng = dict.fromkeys(range(70), 0.2) | {68: 0.9, 69: 0.8}, np.random.default_rng(0)
    experiment = start(aw.Top(2), tuple(rates))
    for _ in range(2):
        send(experiment, 7000, rates, rng)
    assert (experiment.done, experiment.result().answer) == (True, [68, 69])
    with pytest.raises(aw.ArmwiseError, match="limit is 1,000,000"):
        start(aw.Top(500), range(1001), policy="betting")


@pytest.mark.parametrize("policy", ["betting", "rounds"])
def test_arms_come_and_go_and_a_wrong_history_only_costs_time(policy, tmp_path):
    (past := tmp_path / "past.csv").write_text("arm,reward\n" + "a,1\nb,0\nc,1\n" * 20)
    experiment = start(aw.Top(2), ["a", "b", "c"], policy=policy)
    experiment.warm_start(past)
    assert sorted(play(experiment).answer) == ["a", "b"]
    experiment.add_arm("d")
    assert not experiment.done
    assert sorted(play(experiment).answer) == ["b", "d"]
    experiment.retire_arm("b")
    result = play(experiment)
    assert (result.decided, sorted(result.answer)) == (True, ["a", "d"])
    with pytest.raises(aw.ArmwiseError, match="nothing to steer"):
        start(aw.Above(0.5)).warm_start(past)


@pytest.mark.parametrize(
    ("goal", "policy"), [(aw.Top(2), "betting"), (aw.BetterThan("a", 0.1), "rounds"), (aw.Above(0.6), "auto")], ids=str
)
def test_a_reopened_experiment_goes_on_as_an_unbroken_one(goal, policy, tmp_path):
    unbroken = start(goal, policy=policy)
    with start(goal, policy=policy, storage=tmp_path / "runs.db", name="sets") as stored:
        for experiment in (unbroken, stored):
            play(experiment, 30)
            send(experiment, 40, RATES, np.random.default_rng(0))
            play(experiment, 21, 7)
    with aw.Experiment.open(tmp_path / "runs.db", "sets") as reopened:
        assert list(reopened.ask_many(20).arms) == list(unbroken.ask_many(20).arms)
        assert reopened.result().table().equals(unbroken.result().table())


@pytest.mark.parametrize("policy", ["betting", "rounds"])
@pytest.mark.parametrize("goal", [aw.Top(2), aw.BetterThan("a", 0.1)], ids=str)
def test_silence_counts_once_its_window_ends_and_nothing_is_marked_too_soon(goal, policy):
    now, rng = [0.0], np.random.default_rng(0)
    goal = type(goal)(**vars(goal) | {"min_duration": "7d"})
    experiment = start(goal, policy=policy, reward_window="1h", clock=lambda: now[0])
    for day in range(8):
        assert not experiment.done
        assert day == 0 or all("likely" in state for state in experiment.result().table().state if state != "control")
        for decision in experiment.ask_many(250):
            if rng.random() < RATES[decision.arm]:
                experiment.tell(decision.id, 1)
        now[0] += 86_400
    assert (experiment.done, experiment.result().answer) == (True, ["b", "d"])


@pytest.mark.parametrize("policy", ["betting", "rounds"])
@pytest.mark.parametrize(("margin", "answer"), [(1e300, []), (1.5, []), (-1.5, ["b", "c", "d"])])
def test_a_margin_past_the_range_is_settled_at_once(margin, answer, policy):
    result = play(start(aw.BetterThan("a", margin), policy=policy), 100)
    assert (result.decided, sorted(result.answer)) == (True, answer)


@pytest.mark.parametrize(
    ("goal", "assumed"),
    [
        (aw.Top(2), "same arms are on top at every moment"),
        (aw.BetterThan("a"), "no arm trades places with the control"),
        (aw.BetterThan("a", -0.1), "gaps between arms are steady"),
        (aw.Above(0.3), "between passing and failing"),
    ],
)
def test_the_guarantee_says_what_may_drift(goal, assumed):
    assert assumed in start(goal).result().guarantee


def test_an_undecided_result_marks_what_is_settled_and_sends_traffic_to_the_rest():
    experiment = start(aw.BetterThan("a"))
    experiment.tell_totals(experiment.allocate().id, {"a": (999, 99), "b": (999, 200), "c": (999, 101), "d": (999, 30)})
    result, weights = experiment.result(), experiment.allocate().weights
    assert list(result.table().state) == ["better", "likely better", "control", "not better"]
    assert "the 1 arm still in doubt" in result.guarantee
    assert weights["a"] + weights["c"] > 0.95


@pytest.mark.parametrize("goal", [aw.Top(2, epsilon=1), aw.BetterThan("a", 1), aw.BetterThan("a", -1)], ids=str)
def test_a_margin_as_wide_as_the_range_is_settled_in_rounds(goal):
    assert play(start(goal, policy="rounds"), 300).decided


def surveyed(book, standings, board, estimates, draws):
    board.estimate[:], standings.sums[0], standings.levels.draws = estimates, draws / len(estimates), draws
    book.guess(standings, board)
    book.survey(standings, board)
    return [book.find(*book.pairing.duel(n, board.chosen)[:2]) for n in range(book.pairing.arrange(board.chosen))]


def opened(goal, arms):
    setup = Setup(arms, aw.Bernoulli(), goal, names=range(arms))
    return new_book(setup, 0.05), new_standings(setup, True), new_board(arms)


@pytest.mark.parametrize("goal", [aw.Top(2), aw.BetterThan(0)], ids=str)
def test_grants_never_add_to_the_wealth_that_delta_allows(goal):
    """The U pairs' own wealth, the reserve and all the grants that a duel holds began as δ times the threshold."""
    (book, standings, board), rng = opened(goal, 5), np.random.default_rng(0)
    sets, estimates, held = goal.union(aw.Bernoulli(), range(5)).sets, rng.random(5), []
    book.log[:] = rng.normal(0, 1, book.log.shape)
    for step in range(40):
        estimates = rng.random(5) if step % 8 == 7 else estimates
        reserve, chosen = book.backing.fund.reserve, board.chosen.copy()
        cells = surveyed(book, standings, board, estimates, 1e6 * 1.1**step)
        held = [*(held if (chosen == board.chosen).all() else []), reserve - book.backing.fund.reserve]
        granted = [math.exp(book.log[cell]) * math.expm1(book.backing.bonus[cell]) for cell in cells]
        assert granted == pytest.approx([sum(held)] * len(cells))
        assert 0 < sum(held) <= 0.05 * math.exp(book.threshold) - sets - book.backing.fund.reserve + 1e-9


def test_grants_prove_their_own_answer_alone_and_mark_no_arm():
    book, standings, board = opened(aw.Top(2), 4)
    *won, last = surveyed(book, standings, board, [0.8, 0.7, 0.3, 0.2], 1000)
    for cell in won:
        book.earn(*cell, book.threshold - 0.5, True)
    surveyed(book, standings, board, [0.8, 0.7, 0.3, 0.2], 1000)
    assert (book.clock.doubts, board.open.all(), board.now.answer) == (1, True, -1)
    surveyed(book, standings, board, [0.8, 0.3, 0.7, 0.2], 1000)
    assert book.clock.doubts == 4
    book.earn(*last, book.threshold - 0.5, True)
    surveyed(book, standings, board, [0.8, 0.7, 0.3, 0.2], 1000)
    assert (board.now.answer, board.open.any()) == (0, False)
