"""The budget is never passed, whether it counts calls or cost."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import armwise as aw

ARMS = ["a", "b", "c"]


@pytest.mark.parametrize("n_jobs", [1, 3, 50])
def test_a_tie_spends_the_budget_exactly_and_is_undecided(n_jobs):
    calls = []
    result = aw.find(ARMS, lambda arm: calls.append(arm) or 0.5, budget=37, n_jobs=n_jobs)
    assert len(calls) == result.spent == result.samples == 37
    assert (result.decided, result.stopped, sorted(result.contenders)) == (False, "budget", ARMS)
    assert result.shortfall > 0


def test_deciding_on_the_last_call_counts_as_decided():
    run = {"arms": [0.1, 0.9], "score": float, "seed": 0}
    assert aw.find(**run, budget=aw.find(**run, budget=1000).samples).stopped == "decided"


def test_retries_come_out_of_the_budget_and_the_failure_is_reported():
    divisors = iter([1, 0, 0, 0, 0])
    result = aw.find(ARMS, lambda arm: 1 / next(divisors), budget=5, retries=10)
    assert (result.stopped, result.spent, result.failures, result.samples) == ("budget", 5, 4, 1)
    assert any("4 calls failed" in note and "ZeroDivisionError" in note for note in result.notes)


@pytest.mark.parametrize(("budget", "cost", "calls"), [(0.3, 0.1, 3), (1, 0.01, 100), (0.7, 0.07, 10), (0.29, 0.1, 2)])
def test_decimal_costs_add_up_as_written(budget, cost, calls):
    result = aw.find(ARMS, lambda arm: (0.5, cost), budget=budget, max_cost=cost)
    assert result.samples == calls
    assert result.spent <= budget


def test_rounding_in_the_scorer_is_not_an_overrun():
    assert aw.find(ARMS, lambda arm: (0.5, 3 * 0.1), budget=0.9, max_cost=0.3).spent == 0.9


@pytest.mark.parametrize("n_jobs", [1, 8])
def test_a_cheap_call_frees_the_rest_of_its_reserve(n_jobs):
    result = aw.find(ARMS, lambda arm: (0.5, 1), budget=20, max_cost=5, n_jobs=n_jobs)
    assert (result.spent, result.samples, result.stopped) == (16, 16, "budget")


def test_cost_is_added_up_without_a_budget():
    assert aw.find(ARMS, lambda arm, example: (0.5, 0.1), examples=range(4), max_cost=1).spent == 1.2


@settings(deadline=None, max_examples=40, derandomize=True)
@given(st.lists(st.none() | st.integers(1, 10), min_size=1), st.integers(10, 200), st.integers(1, 6))
def test_no_mix_of_costs_and_failures_passes_the_budget(costs, budget, n_jobs):
    upcoming, charged = itertools.cycle(costs), []

    def score(arm):
        cost = next(upcoming)
        charged.append(cost or 10)
        if cost is None:
            raise TimeoutError
        return 0.5, cost

    result = aw.find(ARMS, score, budget=budget, max_cost=10, n_jobs=n_jobs, on_failure="worst")
    assert result.spent == sum(charged) <= budget


def test_a_cost_above_the_most_stops_the_run_and_is_counted_in_full():
    costs = iter([1, 1, 7])
    with pytest.raises(aw.EvaluationError, match=r"\(0.5, 7\).*above max_cost=2") as caught:
        aw.find(ARMS, lambda arm: (0.5, next(costs)), budget=100, max_cost=2)
    assert (caught.value.result.spent, caught.value.result.samples) == (9, 3)


@pytest.mark.parametrize("value", [0.5, (0.5,), (0.5, -1), (0.5, float("nan")), (0.5, "1")])
def test_an_unreadable_cost_is_an_error_and_is_charged_the_most(value):
    with pytest.raises(aw.EvaluationError, match="cost") as caught:
        aw.find(ARMS, lambda arm: value, budget=100, max_cost=2)
    assert (caught.value.result.spent, caught.value.result.samples) == (2, 0)


def test_a_cost_without_max_cost_is_explained():
    with pytest.raises(aw.EvaluationError, match="pass max_cost"):
        aw.find(ARMS, lambda arm: (0.5, 1), budget=100)
