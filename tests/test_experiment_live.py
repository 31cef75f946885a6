"""The short ways of `ask` and `tell` in memory: they match the general ones, under threads and Ctrl-C too."""

import contextlib
import copy
import pickle
import signal
import sys
import threading

import numpy as np
import pytest

import armwise as aw

pytestmark = pytest.mark.usefixtures("plain")


def start(**settings):
    return aw.Experiment(["a", "b", "c"], goal=aw.Earn(), model=aw.Bernoulli(), seed=0, **settings)


def test_single_calls_log_what_batches_of_one_log():
    single, batched = start(clock=lambda: 5.0), start(clock=lambda: 5.0)
    for reward in [0, True, 1.0, False, np.float32(1), 0.0] * 5:
        decision, (twin,) = single.ask(), batched.ask_many(1)
        assert decision == twin == pickle.loads(pickle.dumps(decision))
        assert (repr(decision), decision.position) == (repr(twin), 0)
        single.tell(decision.id, reward)
        single.tell(decision.id, reward)
        batched.tell_many([twin.id], [reward])
    assert single.history(times=True).equals(batched.history(times=True))


def test_a_click_is_refused_by_a_model_that_lacks_it():
    experiment = aw.Experiment(["a", "b"], model=aw.Bounded(1, 5))
    with pytest.raises(aw.ArmwiseError, match="not 0"):
        experiment.tell(experiment.ask().id, 0)


@pytest.mark.parametrize("id", ["0", 0.0])
def test_an_id_of_another_type_is_named_as_such(id):
    (experiment := start()).ask()
    with pytest.raises(aw.UnknownIdError, match="is an int, so convert it"):
        experiment.tell(id, 1)


def test_a_key_is_refused_for_a_unit_that_was_served_before_it():
    experiment = start()
    experiment.ask(unit="early")
    first = experiment.ask(unit="late", key="k")
    for call in (experiment.ask, lambda **given: experiment.rank(1, **given)):
        with pytest.raises(aw.ConflictError, match="another unit"):
            call(unit="early", key="k")
    assert experiment.ask(unit="late", key="k") == first


def test_threads_that_switch_constantly_lose_nothing():
    experiment, interval = start(policy="uniform"), sys.getswitchinterval()

    def work():
        for _ in range(200):
            experiment.tell(experiment.ask().id, 1)

    threads = [threading.Thread(target=work) for _ in range(4)]
    sys.setswitchinterval(1e-6)
    try:
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
    finally:
        sys.setswitchinterval(interval)
    assert experiment.history().reward.tolist() == [1] * 800
    assert experiment.result().samples == 800


@pytest.mark.parametrize("call", [lambda it: it.ask(), lambda it: it.tell(0, 1)])
def test_ctrl_c_ends_a_wait_for_another_thread_and_leaves_it_the_lock(call):
    experiment, inside, release, ids = start(), threading.Event(), threading.Event(), []

    def hold():
        with experiment.transaction():
            inside.set()
            release.wait(20)
            ids.append(experiment.ask().id)

    (thread := threading.Thread(target=hold)).start()
    inside.wait(20)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            call(experiment)
    finally:
        signal.signal(signal.SIGALRM, handler)
        release.set()
    thread.join()
    assert [*ids, experiment.ask().id] == [0, 1]


def test_ctrl_c_at_any_moment_frees_the_lock():
    """A repeated reward never reaches the engine, so many of the signals land around the lock."""
    experiment, free = start(), []
    experiment.tell(experiment.ask().id, 1)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in np.linspace(1e-5, 2e-4, 500):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                for _ in range(10_000):
                    experiment.tell(0, 1)
    finally:
        signal.signal(signal.SIGALRM, handler)
    (thread := threading.Thread(target=lambda: free.append(experiment.ask().id), daemon=True)).start()
    thread.join(20)
    assert free == [1]


def test_a_split_finds_its_events_among_many():
    experiment = start(policy="uniform")
    splits = [experiment.allocate(key=k) for k in range(30)]
    for k, split in enumerate(splits):
        experiment.tell_totals(split.id, dict.fromkeys("abc", (100, k)))
    assert experiment.allocate(key=7) == splits[7]
    experiment.tell_totals(7, dict.fromkeys("abc", (100, 7)))
    with pytest.raises(aw.ConflictError, match="other totals"):
        experiment.tell_totals(7, dict.fromkeys("abc", (100, 8)))


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.copy, copy.deepcopy])
def test_an_experiment_says_how_to_share_it_rather_than_be_copied(duplicate):
    with pytest.raises(TypeError, match="storage="):
        duplicate(start())


MDP = aw.BestMDPPolicy([2, 2], 0.5)
CLUES = aw.Hypotheses({"x": {"a": {0: 0.5, 1: 0.5}, "b": {0: 0.9, 1: 0.1}}, "y": {"a": {1: 1}, "b": {0: 0.2, 1: 0.8}}})
SCENES = {
    "pool": (aw.Pool([[k] for k in range(30)]), aw.Earn(), aw.Bernoulli(), [0, 1, 1], [None]),
    "top fraction": (aw.Pool(range(30)), aw.TopFraction(0.3), aw.Bernoulli(), [0, 1, 1], [None]),
    "per context": (["a", "b"], aw.BestPerContext(["u", 7]), aw.Bernoulli(), [0, 1, 1], [None, "u", 7, None]),
    "subsets": (aw.Subsets(4, 2), aw.Earn(), aw.Linear(1.0), [0.5, [1, 2], np.float32(2)], [None]),
    "mdp": (None, MDP, aw.Bernoulli(), [(0, 1), (1, 0), [1, 1]], [None]),
    "hypotheses": (CLUES.actions, aw.Earn(), CLUES, [1, 1, 1, 0], [None]),
}


@pytest.mark.parametrize("scene", SCENES)
def test_single_calls_in_a_scene_log_what_batches_of_one_log(scene):
    arms, goal, model, rewards, contexts = SCENES[scene]
    single, batched = (aw.Experiment(arms, goal=goal, model=model, seed=0, clock=lambda: 5.0) for _ in range(2))
    for turn in range(40):
        context, reward = contexts[turn % len(contexts)], rewards[turn % len(rewards)]
        decision, (twin,) = single.ask(context=context), batched.ask_many(1, context=context)
        assert decision == twin
        assert repr(decision) == repr(twin)
        assert decision.arm is not None  # as an empty slot of a pool would give
        single.tell(decision.id, reward)
        batched.tell_many([twin.id], [reward])
    assert single.history().equals(batched.history())
