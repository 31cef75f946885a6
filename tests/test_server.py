"""The routes, in process, against the library called directly."""

import re

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import armwise as aw
from armwise.server import limits, parts, registry
from armwise.server.app import create_app

ARMS = ["a", "b", 3]
AT = "/experiments/checkout"


@pytest.fixture
def client(plain, tmp_path):
    with TestClient(create_app(tmp_path / "runs.db"), base_url="http://localhost") as client:
        assert create(client).status_code == 201
        yield client


def create(client, **changes):
    body = {"name": "checkout", "arms": ARMS, "goal": "Earn", "model": "bernoulli", "policy": "thompson", "seed": 1}
    return client.post("/experiments", json=body | changes)


def post(client, verb, key=None, at=AT, **body):
    return client.post(f"{at}/{verb}", json=body, headers={"Idempotency-Key": key} if key else {})


def error(response):
    return response.status_code, response.json()["error"]


def test_the_service_chooses_as_the_library_does(client):
    twin = aw.Experiment(ARMS, goal=aw.Earn(), model=aw.Bernoulli(), policy="thompson", seed=1)
    for _ in range(20):
        served, expected = post(client, "ask").json(), twin.ask()
        assert (served["id"], served["arm"]) == (expected.id, expected.arm)
        assert served["probability"] == pytest.approx(expected.probability, abs=1e-3)
        assert post(client, "tell", id=served["id"], reward=served["arm"] == 3).json() == {"stored": True}
        twin.tell(expected.id, expected.arm == 3)
    assert client.get(f"{AT}/result").json() == twin.result().to_dict() | {"done": False}


@pytest.mark.parametrize(("verb", "body"), [("ask", {}), ("ask_many", {"n": 3}), ("allocate", {})])
def test_a_retry_gets_the_same_answer_after_a_restart(client, tmp_path, verb, body):
    first = post(client, verb, "one", **body).json()
    with TestClient(create_app(tmp_path / "runs.db"), base_url="http://localhost") as restarted:
        assert post(restarted, verb, "one", **body).json() == first
        assert post(restarted, verb, "two", **body).json() != first
        assert error(post(restarted, "ask_many", "one", n=7)) == (409, "conflict")


def test_units_eligible_arms_and_changes(client):
    first = post(client, "ask", unit="ann", eligible=[3]).json()
    assert (first["arm"], first["probability"]) == (3, 1)
    assert post(client, "ask", unit="ann").json() == first
    for _ in range(2):
        assert post(client, "change_arms", add=["d"], retire=[3]).json() == {"arms": ["a", "b", "d"]}
    assert {row["arm"] for row in post(client, "ask_many", n=9, eligible=["d", 3]).json()["decisions"]} == {"d"}


def test_batches_cancels_and_totals_count_once(client):
    post(client, "ask_many", n=4)
    split = post(client, "allocate").json()
    totals = [{"arm": row["arm"], "count": 100, "total": 10} for row in split["weights"]]
    assert error(post(client, "tell_many", ids=[3, 99], rewards=[1, 1])) == (404, "not_found")
    assert error(post(client, "tell_totals", id=split["id"], totals=totals * 2)) == (422, "invalid")
    for _ in range(2):
        assert post(client, "tell_many", ids=[0, 1, 2], rewards=[0, 1, 1]).is_success
        assert post(client, "cancel", id=3).is_success
        assert post(client, "tell_totals", id=split["id"], totals=totals).is_success
    assert error(post(client, "tell", id=0, reward=1)) == (409, "conflict")
    assert client.get(f"{AT}/result").json()["samples"] == 303


def test_a_late_reward_has_its_own_error(client):
    create(client, name="brief", reward_window=1e-4)
    post(client, "ask", at="/experiments/brief")
    assert error(post(client, "tell", at="/experiments/brief", id=0, reward=1)) == (409, "late_reward")


def test_creating_again_is_safe_and_settings_are_kept(client, tmp_path):
    settings = {
        "name": "shop/é?",
        "goal": {"kind": "Earn", "settings": {"horizon": 50}},
        "model": {"kind": "Bernoulli", "settings": {"prior": [2, 5]}},
    }
    assert [create(client, **settings).status_code for _ in range(2)] == [201, 200]
    assert error(create(client, name="shop/é?")) == (409, "conflict")
    stored = aw.Experiment.open(tmp_path / "runs.db", "shop/é?")
    assert (stored.goal, stored.model) == (aw.Earn(horizon=50), aw.Bernoulli(prior=(2, 5)))
    assert post(client, "ask", at="/experiments/shop%2F%C3%A9%3F").is_success
    listed = client.get("/experiments").json()["experiments"]
    assert [(row["name"], row["asked"]) for row in listed] == [("checkout", 0), ("shop/é?", 1)]


def test_hypotheses_take_outcomes(client):
    coin = {"heads": 0.9, "tails": 0.1}, {"heads": 0.2, "tails": 0.8}
    chances = {"left": dict(zip("ab", coin, strict=True)), "right": dict(zip("ba", coin, strict=True))}
    model = {"kind": "Hypotheses", "settings": {"chances": chances, "rewards": {"heads": 1, "tails": 0}}}
    assert create(client, name="coins", arms=["a", "b"], model=model).status_code == 201
    post(client, "ask", at="/experiments/coins")
    assert post(client, "tell", at="/experiments/coins", id=0, reward="heads").is_success


def test_a_list_is_an_outcome_that_is_a_tuple_and_never_a_number(client, tmp_path):
    chances = {"h": {arm: {(0, 1): 0.5, (1, "x"): 0.5} for arm in "ab"}}
    model = aw.Hypotheses(chances, rewards={(0, 1): 0, (1, "x"): 1})
    experiment = aw.Experiment(["a", "b"], goal=aw.Earn(), model=model, storage=tmp_path / "runs.db", name="full")
    experiment.ask_many(2)
    assert post(client, "tell", at="/experiments/full", id=0, reward=[0, 1]).is_success
    assert post(client, "tell_many", at="/experiments/full", ids=[1], rewards=[[1, "x"]]).is_success
    assert experiment.history().outcome.tolist() == [(0, 1), (1, "x")]
    post(client, "ask_many", n=2)
    assert error(post(client, "tell", id=0, reward=[1])) == (422, "invalid")
    for rewards in ([[1], [0]], [[1], 0], [[], []]):
        assert error(post(client, "tell_many", ids=[0, 1], rewards=rewards)) == (422, "invalid")


def test_the_document_has_every_field_of_a_result(client):
    documented = client.get("/openapi.json").json()["components"]["schemas"]["Result"]["properties"]
    assert documented.keys() == client.get(f"{AT}/result").json().keys() | {"inclusion"}  # only under SparseLinear


@pytest.mark.parametrize("role", ["goal", "model", "policy"])
def test_no_setting_of_any_part_crashes_it(role):
    for label, kind in parts.KINDS[role].items():
        for setting in kind.__dataclass_fields__:
            for value in ("x", [[]], {"a": None}, 10**400, -1):
                try:
                    assert isinstance(parts.build(role, label, {setting: value}), kind)
                except aw.ArmwiseError:
                    continue


@pytest.mark.parametrize(
    "changes",
    [
        {"goal": "Experiment"},
        {"goal": {"kind": "Best", "settings": {"delta": 2}}},
        {"policy": {"kind": "thompson", "settings": {"nothing": 1}}},
        {"arms": list(range(limits.ARMS + 1))},
        {"arms": ["a", "a"]},
        {"storage": "other.db"},
        {"name": ".."},
    ],
)
def test_a_bad_definition_creates_nothing(client, changes):
    assert error(create(client, **{"name": "bad"} | changes)) == (422, "invalid")
    assert len(client.get("/experiments").json()["experiments"]) == 1


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("{", 400),
        ("[" * 100_000, 400),
        ('{"id":0,"reward":NaN}', 422),
        ('{"id":0,"reward":"\\ud800"}', 400),
        ("[]", 422),
    ],
    ids=range(5),
)
def test_odd_bodies_are_refused(client, text, status):
    assert client.post(f"{AT}/tell", content=text, headers={"Content-Type": "application/json"}).status_code == status


def test_limits(client, monkeypatch):
    large, headers = b" " * (limits.BODY_BYTES + 1), {"Content-Type": "application/json"}
    for content in (large, iter([large])):
        assert error(client.post(f"{AT}/ask", content=content, headers=headers)) == (413, "too_large")
    assert error(post(client, "ask_many", n=limits.BATCH + 1)) == (422, "invalid")
    assert "1,003 arms" in post(client, "change_arms", add=list(range(10, 1010))).json()["message"]
    monkeypatch.setattr(limits, "EXPERIMENTS", 1)
    assert (create(client, name="more").status_code, create(client).status_code) == (409, 200)
    monkeypatch.setattr(limits, "WAITING", 0)
    assert error(post(client, "ask")) == (429, "busy")


def test_an_experiment_works_after_giving_up_its_connections(client, monkeypatch):
    monkeypatch.setattr(registry, "_CONNECTED", 1)
    create(client, name="other")
    assert [post(client, "ask", at=at).json()["id"] for at in (AT, "/experiments/other") * 2] == [0, 0, 1, 1]


def test_metrics(client):
    post(client, "ask_many", n=2)
    assert error(post(client, "ask", at="/experiments/none")) == (404, "not_found")
    families = text_string_to_metric_families(client.get("/metrics").text)
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["armwise_asked_total", "checkout"] == 2
    assert values["armwise_request_seconds_count", "ask", "404"] == 1
    assert values["armwise_group_size_sum",] == 1


def test_the_list_links_to_each_report_and_names_stay_text(client):
    create(client, name="<b>x</b>/#?", arms=["<script>", "b"])
    page = client.get("/").text
    assert "&lt;b&gt;x" in page
    assert "<b>" not in page
    reports = [client.get(link) for link in re.findall(r'href="(experiments/.*?)"', page)]
    assert [report.status_code for report in reports] == [200, 200]
    assert "&lt;script&gt;" in reports[0].text
    assert "<script>" not in reports[0].text


ROWS = [[1, 0.5], [0, 1], [1, -1]]


@pytest.mark.parametrize(
    ("served", "arms", "occasion", "reward"),
    [
        (ARMS, ARMS, lambda k: {"context": {"country": "DEFR"[k % 3 :], "age": None if k == 4 else 20 + k}}, 1),
        (ROWS, ROWS, lambda k: {"context": [k, True]}, 1),
        (None, None, lambda k: {"arms": ROWS[: 2 + k % 2]}, 0.5),
        ({"kind": "Subsets", "settings": {"items": ARMS, "size": 2}}, aw.Subsets(ARMS, 2), lambda k: {}, [1, 2]),
        (
            {"kind": "polytope", "settings": {"A": [[1, 1]], "b": [1], "low": 0}},
            aw.Polytope([[1, 1]], [1], low=0),
            lambda k: {},
            -1,
        ),
    ],
)
def test_features_are_served_as_the_library_does(client, served, arms, occasion, reward):
    assert create(client, name="more", arms=served, model="Linear").status_code == 201
    twin, at = aw.Experiment(arms, goal=aw.Earn(), model=aw.Linear(), policy="thompson", seed=1), "/experiments/more"
    for k in range(8):
        answer, expected = post(client, "ask", at=at, **occasion(k)).json(), twin.ask(**occasion(k))
        assert answer["arm"] == (list(expected.arm) if isinstance(expected.arm, tuple) else expected.arm)
        assert answer["probability"] == (
            None if isinstance(expected.arm, tuple) else pytest.approx(expected.probability)
        )
        assert post(client, "tell", at=at, id=answer["id"], reward=reward).status_code == 200
        twin.tell(expected.id, reward)
    assert client.get(f"{at}/result").json()["samples"] == 8
    assert client.get(f"{at}/report").status_code == 200


def test_a_list_of_contexts_gets_a_decision_each(client):
    create(client, name="more", model="Logistic")
    assert len(post(client, "ask_many", at="/experiments/more", context=[{"a": 1}, {}]).json()["decisions"]) == 2
    assert error(post(client, "ask", at="/experiments/more", context={"a": "one"})) == (422, "invalid")
    assert error(post(client, "ask", context={"a": 1})) == error(post(client, "ask_many")) == (422, "invalid")


@pytest.mark.parametrize(
    ("kind", "settings", "arms", "outcome", "answer"),
    [
        ("BestQuantile", {"level": 0.5, "minimize": True}, [900, 5], lambda arm: arm, 5),
        ("BestMove", {"tree": {"a": [None, None], "b": None}}, None, lambda path: "a" in path, "a"),
        ("BestMDPPolicy", {"actions": {"on": 2}, "discount": 0.2}, None, lambda pair: [pair[1], "on"], {"on": 1}),
    ],
)
def test_tails_trees_and_mdps_are_served(client, kind, settings, arms, outcome, answer):
    goal, at = {"kind": kind, "settings": settings}, "/experiments/other"
    assert client.post("/experiments", json={"name": "other", "arms": arms, "goal": goal}).status_code == 201
    asked = post(client, "ask_many", at=at, n=120).json()["decisions"][::-1]
    post(client, "tell_many", at=at, ids=[row["id"] for row in asked], rewards=[outcome(row["arm"]) for row in asked])
    result = client.get(f"{at}/result").json()
    assert (result["decided"], result["answer"]) == (True, answer)


def test_totals_name_a_leaf_by_its_path(client):
    goal, at = {"kind": "BestMove", "settings": {"tree": {"a": [None, None], "b": None}}}, "/experiments/other"
    client.post("/experiments", json={"name": "other", "arms": None, "goal": goal})
    split = post(client, "allocate", at=at).json()
    totals = [{"arm": row["arm"], "count": 100, "total": 90 if "a" in row["arm"] else 10} for row in split["weights"]]
    assert post(client, "tell_totals", at=at, id=split["id"], totals=totals).json() == {"stored": True}
    assert client.get(f"{at}/result").json()["answer"] == "a"


def test_an_error_does_not_say_where_the_database_is(client, tmp_path):
    message = client.get("/experiments/unknown/result").json()["message"]
    assert "no experiment called 'unknown'" in message
    assert str(tmp_path) not in message


def test_a_failing_database_is_described_in_the_log_alone(client, monkeypatch, caplog):
    def fail(*_, **__):
        raise aw.StorageError('connection to server at "db.internal" failed')

    monkeypatch.setattr(aw.Experiment, "ask", fail)
    answer = post(client, "ask")
    assert error(answer) == (503, "storage")
    assert "db.internal" not in answer.text
    assert "db.internal" in caplog.text


def test_arms_that_python_named_by_tuples_or_fractions_can_be_named(client, tmp_path):
    arms, at = [("left", 0), ("left", 1), 9.99], "/experiments/own"
    aw.Experiment(arms, goal=aw.Earn(), storage=tmp_path / "runs.db", name="own")
    for arm in (["left", 1], 9.99):
        assert post(client, "ask", at=at, eligible=[arm]).json()["arm"] == arm
    changed = post(client, "change_arms", at=at, add=[["right", 0]], retire=[["left", 0]])
    assert changed.json()["arms"] == [["left", 1], 9.99, ["right", 0]]


@pytest.mark.parametrize(
    ("verb", "body", "message"),
    [
        ("tell", {"id": "0"}, "id (it is '0'): should be a valid integer. reward is missing."),
        ("cancel", {"id": 0, "why": 1}, "The body has no field why. It takes: id."),
        (
            "ask",
            {"context": {"tags": []}},
            "context.tags: should be a valid number or a valid boolean or a valid string.",
        ),
        ("ask", {"arms": [[1, 2], [3, None]]}, "arms.1.1 (it is None): should be a valid number."),
        ("ask", {"arms": [[0] * 501]}, "arms.0: List should have at most 500 items after validation, not 501."),
        ("ask_many", {"context": [{"a": 1}, {"a": {}}]}, "context.1.a: should be a valid number or"),
        ("rank", {"k": 0}, "k (it is 0): should be greater than or equal to 1."),
    ],
)
def test_a_fault_is_named_by_its_place_in_the_body(client, verb, body, message):
    answer = post(client, verb, **body)
    assert error(answer) == (422, "invalid")
    assert answer.json()["message"].startswith(message)


def test_a_setting_beside_its_kind_is_named(client):
    message = create(client, goal={"kind": "Earn", "horizon": 5}).json()["message"]
    assert message == "The body has no field goal.horizon. See /openapi.json."


def test_offered_rows_reach_the_log_as_they_were_sent(client, tmp_path):
    create(client, name="rows", arms=None, model="Linear")
    rows, at = [[0.1, -2, 3e9], [4, 0.5, -6]], "/experiments/rows"
    arm = post(client, "ask", at=at, arms=rows).json()["arm"]
    history = aw.Experiment.open(tmp_path / "runs.db", "rows").history()
    assert history.filter(like="features.").to_numpy().tolist() == [rows[arm]]
    for misshapen in ([[1, 2, 3], [4]], [[], []], []):
        assert error(post(client, "ask", at=at, arms=misshapen)) == (422, "invalid")
