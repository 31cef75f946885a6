import pickle
import re
from html.parser import HTMLParser

import numpy as np
import pytest

import armwise as aw
from armwise.experiment.reading import timeline
from armwise.results.pages import charts, progress
from armwise.storage.stored_log import StoredLog

pytestmark = pytest.mark.usefixtures("plain")
RATES = {"a": 0.2, "b": 0.7, "c": 0.4}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)
        self.headline = re.search("<h1>(.*)</h1>", html)[1]
        self.sections = re.findall(r'<(?:section|header) id="(\w+)"', html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href") or name.startswith("on")]
        assert not any(re.search(r"\b(nan|inf)\b", value) for name, value in attributes if name in ("d", "style"))

    def handle_data(self, data):
        self.text += data


def play(experiment, rounds, rates=RATES, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(rounds):
        decision = experiment.ask()
        experiment.tell(decision.id, int(rng.random() < rates[decision.arm]))
    return experiment


def make(arms=RATES, **settings):
    return aw.Experiment(arms, **{"model": aw.Bernoulli(), "seed": 1} | settings)


def test_a_verdict_comes_first_and_its_evidence_is_complete():
    result = play(make(), 500).result()
    page = Page(result.to_html())
    assert result.decided
    assert page.headline == "“b” is the best"
    assert page.sections == ["verdict", "intervals", "traffic", "evidence", "method"]
    assert f"{100 * result.table().estimate['b']:.1f}%" in page.text
    assert result.guarantee in page.text
    assert result._trend.moments[-1].evidence[[0, 2]].tolist() == [1, 1]


def test_an_open_question_and_an_empty_one_claim_nothing():
    assert Page(play(make(), 12).result().to_html()).headline.startswith("No winner yet")
    page = Page(make().result().to_html())
    assert (page.headline, page.sections) == ("No results to compare yet", ["verdict", "intervals", "method"])


@pytest.mark.parametrize("settings", [{}, {"goal": aw.Earn()}, {"policy": "rounds"}, {"goal": aw.Best(epsilon=0.1)}])
@pytest.mark.parametrize("stored", [False, True])
def test_each_moment_is_what_the_result_said_then(settings, stored, tmp_path, monkeypatch):
    monkeypatch.setattr(timeline, "_STRETCH", 7)
    experiment, rng = make(**settings, storage=tmp_path / "x.db" if stored else None), np.random.default_rng(0)
    said = {}
    with experiment.transaction():
        for _ in range(8):
            for decision in rng.permutation(np.array(list(experiment.ask_many(10)), object)):
                experiment.tell(decision.id, int(rng.random() < RATES[decision.arm]))
                result = experiment.result()
                said[result.samples] = result
    moments = experiment.result()._trend.moments[1:]
    assert len(moments) > 40
    for moment in moments:
        then = said[moment.samples]
        assert (moment.decided, moment.contenders) == (then.decided, len(then.contenders))
        assert min(moment.shortfall, 1) == pytest.approx(then.shortfall)
        np.testing.assert_allclose(moment.estimate, then.table().estimate[list(RATES)])
    assert moments[-1].traffic.tolist() == experiment.history().arm.value_counts()[list(RATES)].tolist()


def test_the_next_page_reads_only_what_is_new_and_old_results_keep_theirs(tmp_path, monkeypatch):
    experiment = play(make(goal=aw.Earn(), storage=tmp_path / "x.db"), 60)
    early, early_again = experiment.result(), experiment.result()
    first, late = early.to_html(), play(experiment, 20).result()
    starts, read = [], StoredLog.asks
    monkeypatch.setattr(StoredLog, "asks", lambda log, start, end: starts.append(start) or read(log, start, end))
    resumed = late.to_html()
    assert min(starts) == 60
    assert resumed == aw.Experiment.open(tmp_path / "x.db").result().to_html()
    assert early_again.to_html() == first


def test_a_page_changes_no_later_choice_and_survives_pickling():
    watched, alone = play(make(), 30), play(make(), 30)
    page = watched.result().to_html()
    assert pickle.loads(pickle.dumps(watched.result())).to_html() == page
    assert play(watched, 30).history().equals(play(alone, 30).history())


def test_totals_and_retired_arms_are_in_the_traffic():
    experiment = make()
    experiment.tell_totals(experiment.allocate().id, {"a": (100, 20), "b": (110, 25), "c": (90, 20)})
    experiment.result().to_html()
    experiment.change_arms(add=["d"], retire=["b"])
    result = experiment.result()
    assert result._trend.moments[-1].traffic.tolist() == [100, 110, 90, 0]
    assert "“b” (used 110 times)" in Page(result.to_html()).text


def test_names_stay_text_and_the_page_loads_nothing():
    long = [f"{'x' * 40}\n{k}{'y' * 40}" for k in (1, 2)]
    names = ["<script>alert(1)</script>", '"><img src=x onerror=y>', "{{ 7 * 7 }}", "\ud800", *long]
    html = play(make(names), 40, dict.fromkeys(names, 0.5)).result().to_html(title="<iframe>")
    page = Page(html)
    assert not page.tags & {"script", "img", "iframe"}
    assert page.links == ["data:,"]
    assert all(name in page.text for name in [*names[:3], *long, "#5 …1yyy", "#6 …2yyy"])
    assert b"url(" not in html.encode()


@pytest.mark.parametrize("goal", [aw.Best(minimize=True), aw.Earn(half_life=20), aw.Earn(horizon=30)])
@pytest.mark.parametrize("size", [0, 1e-12, 1, 1e18])
def test_rewards_of_any_size_can_be_drawn(goal, size):
    experiment, rng = aw.Experiment([1, (2, 3)], goal=goal, model=aw.Gaussian(), seed=0), np.random.default_rng(0)
    for _ in range(30):
        experiment.tell(experiment.ask().id, size * rng.normal(-3))
    assert "traffic" in Page(experiment.result().to_html()).sections


def test_a_search_on_examples_has_a_page():
    result = aw.find(list(RATES), lambda arm, k: float(k % 10 < 10 * RATES[arm]), examples=range(200), seed=0)
    assert Page(result.to_html()).headline == "“b” is the best"


def test_thousands_of_arms_make_a_short_page():
    experiment = make(range(4000))
    experiment.tell(experiment.ask().id, 1)
    html = experiment.result().to_html()
    assert "3,988 more options" in html
    assert len(html) < 150_000


def test_save_writes_the_page_and_only_to_a_page(tmp_path):
    result = make().result()
    result.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == result.to_html()
    for path, complaint in [("runs.db", "must end in .html"), ("no/report.html", "cannot be written")]:
        with pytest.raises(aw.ArmwiseError, match=complaint):
            result.save(tmp_path / path)


def test_axes_have_round_ticks_in_their_places():
    assert charts.count_axis(2500).ticks == [(0, "0"), (40, "1k"), (80, "2k")]
    assert charts.axis(-1, 1, "{:g}".format).ticks == [(0, "-1"), (25, "-0.5"), (50, "0"), (75, "0.5"), (100, "1")]


def test_a_users_own_policy_has_a_page():
    class Alternate(aw.Policy):
        heard = 0

        def choose(self, turn, rng):
            return self.heard % 3

        def learn(self, arm, score):
            self.heard += 1

    experiment = play(make(goal=aw.Earn(), policy=Alternate()), 10)
    assert "evidence" in Page(experiment.result().to_html()).sections
    assert experiment.ask().arm == "b"


def test_hypotheses_have_a_page():
    likely, rare = {"buys": 0.8, "leaves": 0.2}, {"buys": 0.1, "leaves": 0.9}
    worlds = {"x": {"a": likely, "b": rare}, "y": {"a": rare, "b": likely}}
    experiment = make(["a", "b"], goal=aw.Earn(), model=aw.Hypotheses(worlds, rewards={"buys": 9, "leaves": 0}))
    for _ in range(5):
        experiment.tell(experiment.ask().id, "buys")
    assert "It averages 9.00" in Page(experiment.result().to_html()).text


def test_evidence_starts_again_with_the_examples():
    experiment = make(examples=100)
    play(experiment, 30).add_arm("d")
    result = play(experiment, 12, RATES | {"d": 0.5}).result()
    assert [moment.samples for moment in progress._latest_run(result._trend.moments)][-1] == result.samples == 12
    assert "evidence" in Page(result.to_html()).sections
