import dataclasses
import itertools
import json
import math

import numpy as np
import pytest
from scipy.stats import entropy

import armwise as aw
from armwise.models.appraisal import new_appraisal
from armwise.numerics.mixture import best_mixture

pytestmark = pytest.mark.usefixtures("plain")

POLICIES = ["auto", "thompson", "ucb", "ids", "variance-ids"]
SHOP = {
    "thrifty": {"coupon": {"buys": 0.6, "leaves": 0.4}, "premium": {"leaves": 1}},
    "lavish": {"coupon": {"buys": 0.2, "leaves": 0.8}, "premium": {"buys": 0.5, "leaves": 0.5}},
    "absent": {"coupon": {"leaves": 0.9, "complains": 0.1}, "premium": {"leaves": 1}},
}
PRICES = {"coupon": {"buys": 2}, "premium": {"buys": 10}, "leaves": 0, "complains": -1}
MODEL = aw.Hypotheses(SHOP, PRICES, {"thrifty": 5, "lavish": 3, "absent": 2})


def live(model=MODEL, policy="thompson", **goal):
    return aw.Experiment(model.actions, goal=aw.Earn(**goal), model=model, policy=policy, seed=0)


def ids_of(experiment, arm):
    decisions = experiment.ask_many(40)
    return decisions.ids[decisions.arms == arm].tolist()


def from_array(chances, rewards, prior):
    nested = {h: {a: dict(enumerate(row)) for a, row in enumerate(table)} for h, table in enumerate(chances)}
    return aw.Hypotheses(nested, {a: dict(enumerate(row)) for a, row in enumerate(rewards)}, dict(enumerate(prior)))


def appraised(model, variance=False, posterior=None, eligible=None, pending=0):
    arms = len(model.actions)
    out, eligible = new_appraisal(arms), np.ones(arms, bool) if eligible is None else eligible
    posterior = model.posterior(arms) if posterior is None else posterior
    model.appraiser(arms, False, variance).appraise(posterior, np.full(arms, pending), eligible, out)
    return out


def test_the_posterior_follows_bayes_rule_and_the_history_keeps_outcomes():
    experiment = live()
    first, second, third, *_ = ids_of(experiment, "coupon")
    experiment.tell(first, "leaves")
    experiment.tell_many([second, first, third], ["buys", "leaves", "leaves"])
    thrifty, lavish = 5 * 0.4 * 0.6 * 0.4, 3 * 0.8 * 0.2 * 0.8
    expected = {"thrifty": thrifty / (thrifty + lavish), "lavish": lavish / (thrifty + lavish), "absent": 0}
    assert experiment.posterior() == pytest.approx(expected)
    history = experiment.history().set_index("id")
    assert history.loc[[first, second], ["outcome", "reward"]].to_numpy().tolist() == [["leaves", 0], ["buys", 2]]
    assert history["outcome"].isna().sum() == history["reward"].isna().sum() == 37
    result = experiment.result()
    assert (result.answer, result.samples) == ("premium", 3)
    assert result.table().loc["coupon", "estimate"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(("goal", "premium"), [({}, 0.4), ({"minimize": True}, 0.6), ({"min_share": 0.25}, 0.45)])
def test_thompson_chooses_by_the_chance_of_being_best(goal, premium):
    model = aw.Hypotheses(SHOP, PRICES, {"thrifty": 6, "lavish": 3, "absent": 1})
    decisions = live(model, **goal).ask_many(2000)
    chosen = decisions.arms == "premium"
    assert decisions.probabilities == pytest.approx(np.where(chosen, premium, 1 - premium))
    assert chosen.mean() == pytest.approx(premium, abs=4 * 0.5 / math.sqrt(2000))  # four standard errors


def test_ucb_follows_a_hopeful_hypothesis_once_it_is_plausible():
    model = aw.Hypotheses(SHOP, PRICES, {"thrifty": 7, "lavish": 2, "absent": 0})
    assert list(live(model, "ucb").ask_many(5).arms) == ["coupon"] * 3 + ["premium"] * 2  # 2/7 ≥ 1/t from t = 4


def test_an_impossible_outcome_changes_nothing():
    experiment = live()
    ids = ids_of(experiment, "coupon")
    before = experiment.posterior(), experiment.history()
    with pytest.raises(aw.ArmwiseError, match=r"'complains' of 'coupon' has no chance.*'thrifty', 'lavish'"):
        experiment.tell_many(ids[:2], ["buys", "complains"])
    for unknown in ("sulks", 0, None, {}, math.nan):
        with pytest.raises(aw.ArmwiseError, match="an outcome must be one of 'buys', 'leaves', 'complains'"):
            experiment.tell(ids[0], unknown)
    assert experiment.posterior() == before[0]
    assert experiment.history().equals(before[1])
    experiment.tell(ids[0], "complains")
    with pytest.raises(aw.ArmwiseError, match=r"remains \('absent'\)"):
        experiment.tell(ids[1], "buys")
    with pytest.raises(aw.ConflictError, match=r"'complains'.*'leaves'"):
        experiment.tell(ids[0], "leaves")


def test_a_half_life_returns_the_posterior_towards_the_prior():
    experiment = live(half_life=1)
    ids = ids_of(experiment, "coupon")
    experiment.tell(ids[0], "complains")
    assert experiment.posterior() == pytest.approx({"thrifty": 0.25, "lavish": 0.15, "absent": 0.6})
    experiment.tell_many(ids[1:3], ["buys", "complains"])
    assert experiment.result().samples == 3


def test_a_hypothesis_comes_back_from_below_the_smallest_float():
    model = aw.Hypotheses({h: {a: {h: 1 - 1e-100, 1 - h: 1e-100} for a in "ab"} for h in (0, 1)})
    experiment = live(model)
    experiment.tell_many(experiment.ask_many(11).ids, [0] * 5 + [1] * 6)
    assert experiment.posterior()[1] == pytest.approx(1)


def test_the_fields_survive_json():
    model = full_feedback(np.random.default_rng(0).random((3, 2)))
    for original in (model, MODEL):
        copy = aw.Hypotheses(**json.loads(json.dumps(dataclasses.asdict(original))))
        assert copy == original
        assert hash(copy) == hash(original)
    assert model.check([0, 1]) == model.check(np.array([0, 1])) == model.check((0, 1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "chances must be a dict"),
        (({"h": {"a": 0.5, "b": 0.2}},), r"chances\['h'\]\['a'\] must be a dict"),
        (({"h": {"a": {1: 0.5}}},), "sum to 0.5"),
        (({"h": {"a": {1: -1, 0: 2}}},), "at least 0"),
        (({None: {"a": {1: 1}}},), "has the key None"),
        (({"h": {"a": {1: 0.5, 0: 0.5}}},), "at least two"),
        (({"h": {"a": {1: 1}, "b": {0: 1}}, "g": {"a": {1: 1}}},), "has 'b'"),
        (({"h": {"a": {1: 1}, "b": {1: 1}}},), "rewards that differ"),
        ((SHOP,), "'buys' of 'coupon' has no reward"),
        ((SHOP, PRICES | {"bys": 1}), "names 'bys'"),
        ((SHOP, PRICES | {"leaves": math.inf}), "finite number"),
        ((SHOP, PRICES, {"thrifty": 1}), "a weight to each"),
        ((SHOP, PRICES, dict.fromkeys(SHOP, 0)), "not all zero"),
    ],
)
def test_bad_models_are_refused(arguments, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        aw.Hypotheses(*arguments)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: aw.Experiment(["premium", "coupon"], goal=aw.Earn(), model=MODEL), "model.actions"),
        (lambda: aw.Experiment(MODEL.actions, model=MODEL), "serves the goal Earn"),
        (lambda: live(policy="horizon-index"), "These suit.*'ids'"),
        (lambda: live().allocate(), "ask_many"),
        (lambda: aw.Experiment([0, 1], goal=aw.Earn()).posterior(), "lists no hypotheses"),
        (lambda: aw.simulate(aw.problems.bernoulli(arms=2), goal=aw.Earn(5), model=MODEL), "problems.hypotheses"),
        (lambda: aw.simulate(aw.problems.one_sparse(4), goal=aw.Earn(5), batch=2), "batch and delay"),
        (lambda: aw.simulate(aw.problems.one_sparse(4), goal=aw.Earn(5, minimize=True)), "minimize"),
        (lambda: aw.simulate(aw.problems.one_sparse(4), goal=aw.Earn(5), model=aw.Bounded()), "Leave model out"),
    ],
)
def test_what_does_not_suit_is_refused(attempt, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        attempt()


@pytest.mark.parametrize("seed", range(6))
def test_appraisals_match_the_joint_distribution(seed):
    rng = np.random.default_rng(seed)
    chances = rng.random((9, 4, 5)) * (rng.random((9, 4, 5)) < 0.6) + 0.1 * np.eye(4, 5)
    chances /= chances.sum(axis=2, keepdims=True)
    rewards, prior, eligible = rng.random((4, 5)), rng.dirichlet(np.ones(9)), np.arange(4) != seed
    model = from_array(chances, rewards, prior)
    means = model.scale(False).score((chances * rewards).sum(axis=2))
    best = np.where(eligible, means, -1).argmax(axis=1)
    member = np.array([prior * (best == arm) for arm in np.unique(best)])
    alpha, joint = member.sum(axis=1), np.einsum("ih,hay->aiy", member, chances)
    information = np.array([entropy(alpha) + entropy(p.sum(axis=0)) - entropy(p.ravel()) for p in joint])
    variance = alpha @ (member @ means / alpha[:, None] - prior @ means) ** 2
    out = appraised(model, eligible=eligible)
    assert out.chance == pytest.approx(np.bincount(best, prior, 4))
    assert out.regret[eligible] == pytest.approx((prior @ means[range(9), best] - prior @ means)[eligible])
    assert out.gain[eligible] == pytest.approx(information[eligible])
    assert appraised(model, True, eligible=eligible).gain[eligible] == pytest.approx(variance[eligible])
    assert (appraised(model, eligible=eligible, pending=1).gain < out.gain)[eligible].all()


def test_ids_randomises_accurately_when_nearly_certain():
    doubt = 1e-40
    chances = np.array([[[0.5, 0.5], [0.75, 0.25]], [[0.5, 0.5], [0.25, 0.75]]])
    model = from_array(chances, [[0, 1], [0, 1]], [1, doubt])
    out = appraised(model)
    assert out.gain / doubt == pytest.approx([0, entropy([0.25, 0.75], [0.75, 0.25])])
    assert best_mixture(out.regret, out.gain, np.ones(2, bool)).weight / doubt == pytest.approx(1)


def full_feedback(rates):
    arms = range(rates.shape[1])
    outcomes = list(itertools.product((0, 1), repeat=len(arms)))
    tables = [{y: np.prod(np.where(y, row, 1 - row)) for y in outcomes} for row in rates]
    rewards = {arm: {y: y[arm] for y in outcomes} for arm in arms}
    return aw.Hypotheses({h: dict.fromkeys(arms, table) for h, table in enumerate(tables)}, rewards)


@pytest.mark.parametrize("seed", range(5))
def test_the_information_ratio_is_at_most_a_half_with_full_feedback(seed):
    rng = np.random.default_rng(seed)
    rates = rng.random((8, 3))
    model = full_feedback(rates)
    posterior = model.posterior(3)
    for _ in range(30):
        out = appraised(model, posterior=posterior)
        mixture = best_mixture(out.regret, out.gain, np.ones(3, bool))
        assert mixture.ratio <= 0.5
        posterior.hear(mixture.first, model.check(rng.random(3) < rates[0]))


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("minimize", [False, True])
def test_every_policy_learns_the_truth(policy, minimize):
    goal = aw.Earn(60, minimize=minimize)
    runs = aw.simulate(
        aw.problems.hypotheses(MODEL), goal=goal, policies=policy, runs=20, batch=2, delay=(0, 1), seed=0
    )
    # Choosing evenly loses 60 × (0.5 × 1.2 + 0.3 × 4.6 + 0.2 × 0.1) / 2 = 60.
    assert runs[policy].regret.mean() < 15


def test_an_independent_model_sees_the_rewards():
    problem = aw.problems.hypotheses(aw.Hypotheses({"h": {"a": {"x": 1}, "b": {"y": 1}}}, {"x": 1, "y": 0}))
    study = aw.simulate(problem, goal=aw.Earn(100), model=aw.Bernoulli(), policies="thompson", runs=5, seed=0)
    assert 0 < study["thompson"].regret.mean() < 5
