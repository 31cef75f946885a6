"""A stored search pays for nothing twice, whatever happens between runs."""

from collections import Counter

import numpy as np
import pytest

import armwise as aw

pytestmark = pytest.mark.usefixtures("plain")

SKILL = {"small": 0.3, "medium": 0.55, "large": 0.8}
EXAMPLES = np.random.default_rng(0).random(400).tolist()


class Crash(BaseException):
    pass


class Scorer:
    def __init__(self, crash_at=()):
        self.finished, self.started, self.crash_at = Counter(), 0, crash_at

    def __call__(self, skill, difficulty):
        self.started += 1
        if self.started in self.crash_at:
            raise Crash
        self.finished[skill, difficulty] += 1
        return skill > difficulty


@pytest.fixture
def search(tmp_path):
    def run(score, arms=SKILL, **settings):
        return aw.find(arms, score, **{"examples": EXAMPLES, "storage": tmp_path / "runs.db", "seed": 0} | settings)

    return run


def test_a_crashed_search_goes_on_as_an_unbroken_one(search):
    score = Scorer(crash_at=(5, 23))
    for _ in range(2):
        with pytest.raises(Crash):
            search(score)
    result, unbroken = search(score), search(Scorer(), storage=None)
    assert result.history().equals(unbroken.history())
    assert (result.decided, max(score.finished.values()), result.spent) == (True, 1, unbroken.spent + 2)
    assert search(score).spent == result.spent == score.started


def test_the_budget_is_a_lifetime_total(search):
    score = Scorer()
    assert [search(score, budget=budget).spent for budget in (10, 10, 5, 25)] == [10, 10, 10, 25]
    assert score.started == 25


def test_costs_are_carried_over(search):
    def costly(skill, difficulty):
        return skill > difficulty, 0.1

    assert [search(costly, budget=budget, max_cost=0.5).spent for budget in (1, 1, 2)] == [0.6, 0.6, 1.6]
    with pytest.raises(aw.ConflictError, match="counts costs"):
        search(Scorer())


def test_other_arms_reuse_every_score_and_the_beaten_come_back(search):
    score = Scorer()
    assert search(score).answer == "large"
    result = search(score, {"small": 0.3, "medium": 0.55})
    assert (result.answer, result.decided) == ("medium", True)
    assert search(score, SKILL | {"huge": 0.97}).answer == "huge"
    paid = score.started
    assert search(score, SKILL, budget=paid).decided
    assert (max(score.finished.values()), score.started) == (1, paid)


def test_arms_can_change_without_examples(search):
    rng, calls = np.random.default_rng(0), []

    def score(rate):
        calls.append(rate)
        if len(calls) == 4:
            raise Crash
        return rng.random() < rate

    settings = {"examples": None, "budget": 3000, "goal": aw.Best(0.001)}
    with pytest.raises(Crash):
        search(score, [0.1, 0.4, 0.9], **settings)
    rest = [rate for rate in (0.1, 0.4, 0.9) if rate != calls[-1]]
    result = search(score, [*rest, 0.65], **settings)
    assert (result.answer, result.decided, result.spent) == (max(*rest, 0.65), True, len(calls))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"arms": SKILL | {"large": 0.9}}, "'large' has changed"),
        ({"examples": EXAMPLES[::-1]}, "same order"),
        ({"examples": EXAMPLES[1:]}, "examples is 400"),
        ({"examples": None, "budget": 50}, "none are given"),
        ({"goal": aw.Best(0.01)}, "delta=0.01"),
    ],
)
def test_scores_are_not_reused_for_something_else(search, change, cause):
    search(Scorer(), budget=10)
    with pytest.raises(aw.ConflictError, match=cause):
        search(lambda *_: pytest.fail("nothing may be paid for"), **change)


def test_a_second_search_under_one_name_stops_the_first(search):
    def intrude(skill, difficulty):
        search(Scorer(), budget=3)
        return 1

    with pytest.raises(aw.ConflictError, match="one at a time"):
        search(intrude)
