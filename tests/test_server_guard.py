"""Tokens, origins and hosts. Requests are made in process, and the refused binds never reach a socket."""

import socket
import sys

import pytest
from fastapi.testclient import TestClient

import armwise as aw
from armwise.cli import main
from armwise.server.app import create_app

TOKEN = "a-token-for-these-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ASK = "/experiments/default/ask"


@pytest.fixture
def experiment(plain, tmp_path):
    return aw.Experiment(["a", "b"], storage=tmp_path / "runs.db")


@pytest.fixture
def connect(experiment, tmp_path):
    return lambda token=None: TestClient(create_app(tmp_path / "runs.db", token=token), base_url="http://localhost")


def test_every_data_route_needs_the_token(connect):
    with connect(TOKEN) as client:
        routes = [
            (method, route.path.replace("{name:path}", "default"))
            for route in client.app.routes
            for method in route.methods
        ]
        assert len(routes) > 15
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": b"Basic \xff="}):
            open_ = {
                path for how, path in routes if client.request(how, path, json={}, headers=headers).status_code != 401
            }
            assert open_ == {"/health", "/openapi.json"}
        assert client.post(ASK, json={}, headers=BEARER | {"Host": "bandits.example"}).json()["id"] == 0
        assert client.get("/openapi.json").json()["paths"]["/metrics"]["get"]["security"] == [{"token": []}]


def test_a_browser_password_reads_and_never_writes(connect):
    with connect(TOKEN) as client:
        assert client.get("/").headers["WWW-Authenticate"].startswith("Basic")
        assert client.get("/experiments/default/report", auth=("anyone", TOKEN)).status_code == 200
        assert client.get("/", auth=(TOKEN, "wrong")).status_code == 401
        assert client.post(ASK, json={}, auth=("anyone", TOKEN)).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "localhost.rebound.example"},
    ],
)
def test_another_origin_can_neither_read_nor_write(connect, experiment, headers):
    with connect() as client:
        for method, path in (("POST", ASK), ("OPTIONS", ASK), ("GET", "/experiments")):
            response = client.request(method, path, json={}, headers=headers)
            assert response.status_code == 403
            assert "access-control-allow-origin" not in response.headers
    assert experiment.ask().id == 0


@pytest.mark.parametrize("kind", [None, "text/plain; x=application/json", "application/x-www-form-urlencoded"])
def test_a_form_post_is_refused_even_without_an_origin(connect, kind):
    with connect() as client:
        assert client.post(ASK, content="{}", headers={"Content-Type": kind} if kind else {}).status_code == 415


def test_loopback_names_and_links_are_served(connect):
    with connect() as client:
        for host in ("127.0.0.1:81", "[::1]:81", "LOCALHOST"):
            assert client.get("/", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200
        assert client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).is_success


@pytest.mark.parametrize(
    ("options", "token", "missing", "words"),
    [
        (["--host", "0.0.0.0"], None, None, "needs a token"),
        (["--host", "0"], None, None, "needs a token"),
        (["--host", "0.0.0.0"], "", None, "at least 16"),
        (["--token-file", "absent"], None, None, "cannot be read"),
        ([], None, "uvicorn", "pip install 'armwise[server]'"),
    ],
)
def test_the_command_refuses_before_it_binds(monkeypatch, tmp_path, capsys, options, token, missing, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It went on to bind."))
    monkeypatch.delenv("ARMWISE_TOKEN", raising=False)
    if token is not None:
        monkeypatch.setenv("ARMWISE_TOKEN", token)
    if missing:
        monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(SystemExit, match="2"):
        main(["serve", "--storage", "runs.db", *options])
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
