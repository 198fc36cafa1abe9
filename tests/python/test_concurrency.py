"""Threads, signals, pickling and fork."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import edgeinfer as ort
import onnx
from support.onnx_models import random_floats
from support.program import EXAMPLE

FOR_EVER = {"trips": 2**62}
PICTURES = [random_floats(batch, 1, 28, 28) for batch in (8, 1, 5, 16)]
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def scores(session, pictures):
    return session.run(None, {"picture": pictures})[0]


def assert_scores(results, pictures):
    judge = ort.InferenceSession(EXAMPLE / "model.onnx")
    for got, given in zip(results, pictures, strict=True):
        np.testing.assert_allclose(got, scores(judge, given), atol=1e-6)


@pytest.fixture
def classifier():
    return ort.InferenceSession(EXAMPLE / "model.onnx", ort.SessionOptions(intra_op_num_threads=2))


@pytest.fixture
def busy(counter):
    """A session that another thread is running without end. The main thread gets on only if that has freed the GIL."""
    session, options = ort.InferenceSession(counter), ort.RunOptions()
    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(session.run, None, FOR_EVER, options)
        time.sleep(0.1)
        yield session
        options.terminate = True
        assert type(endless.exception()) is ort.Cancelled


def test_threads_share_a_session(classifier):
    with ThreadPoolExecutor(4) as pool:
        assert_scores(pool.map(scores, [classifier] * 100, PICTURES * 25), PICTURES * 25)


def test_a_run_does_not_wait_for_another(busy):
    assert busy.run(None, {"trips": 5}) == [5]


def test_terminate_holds_until_it_is_cleared_and_stops_no_other_run(counter):
    session, options = ort.InferenceSession(counter), ort.RunOptions()
    options.terminate = True
    with pytest.raises(ort.Cancelled, match="model.onnx: the run was cancelled"):
        session.run(None, {"trips": 1}, options)
    assert session.run(None, {"trips": 2}) == [2]
    options.terminate = False
    assert session.run(None, {"trips": 3}, options) == [3]


def test_timeout(counter):
    session, options = ort.InferenceSession(counter), ort.RunOptions()
    options.timeout = 0.02
    with pytest.raises(ort.TimedOut, match="after 0.02 s"):
        session.run(None, FOR_EVER, options)
    assert session.run(None, {"trips": 2}) == [2]


def test_ctrl_c_stops_a_run_and_leaves_the_session_usable(counter):
    script = f"""
import signal, edgeinfer
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(60)
session = edgeinfer.InferenceSession({str(counter)!r})
for _ in range(2):
    try:
        print("running", flush=True)
        session.run(None, {FOR_EVER})
    except KeyboardInterrupt:
        print("interrupted", session.run(None, {{"trips": 7}})[0], flush=True)
"""
    env = {**os.environ, "PYTHONPATH": os.path.dirname(ort.__path__[0])}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) as child:
        for _ in range(2):
            assert child.stdout.readline() == "running\n"
            time.sleep(0.2)
            child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == "interrupted 7\n"
    assert child.returncode == 0


def test_a_handler_that_does_not_raise_runs_during_the_run(counter):
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("only the main thread has signal handlers")
    session, options = ort.InferenceSession(counter), ort.RunOptions()
    options.timeout = 60
    previous = signal.signal(signal.SIGALRM, lambda *_: setattr(options, "terminate", True))
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(ort.Cancelled, match="cancelled"):
            session.run(None, FOR_EVER, options)
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("model", ["model.onnx", (EXAMPLE / "model.onnx").read_bytes()], ids=["path", "bytes"])
def test_pickling_keeps_the_model_and_its_options(model, monkeypatch, tmp_path):
    monkeypatch.chdir(EXAMPLE)
    options = ort.SessionOptions(optimized_model_filepath=tmp_path / "saved.onnx")
    options.add_free_dimension_override_by_name("batch", 8)
    pickled = pickle.dumps(ort.InferenceSession(model, options))
    (tmp_path / "saved.onnx").unlink()
    monkeypatch.chdir(tmp_path)
    session = pickle.loads(pickled)
    assert session.get_inputs()[0].shape == [8, 1, 28, 28]
    assert_scores([scores(session, PICTURES[0])], PICTURES[:1])
    assert not (tmp_path / "saved.onnx").exists()


@pytest.mark.parametrize("changed", ["model.onnx", "weights"])
def test_a_pickle_never_stands_for_another_model(changed, tmp_path):
    onnx.save(
        onnx.load(EXAMPLE / "model.onnx"), tmp_path / "model.onnx", save_as_external_data=True, location="weights"
    )
    pickled = pickle.dumps(ort.InferenceSession(tmp_path / "model.onnx"))
    session = ort.InferenceSession(tmp_path / "model.onnx")
    content = (tmp_path / changed).read_bytes()
    (tmp_path / changed).write_bytes(content)
    assert_scores([scores(pickle.loads(pickled), PICTURES[0])], PICTURES[:1])

    (tmp_path / changed).write_bytes(content[::-1] if changed == "weights" else content.replace(b"batch", b"count"))
    with pytest.raises(ort.Error, match="changed since the session was pickled"):
        pickle.loads(pickled)
    with pytest.raises(ort.Error, match="the file has changed since"):
        pickle.dumps(session)
    assert_scores([scores(session, PICTURES[0])], PICTURES[:1])


def test_sessions_hold_no_descriptors():
    before = len(os.listdir("/proc/self/fd"))
    sessions = [ort.InferenceSession(EXAMPLE / "model.onnx") for _ in range(20)]
    assert len(os.listdir("/proc/self/fd")) - before < len(sessions) / 2


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(classifier, method):
    jobs = [(classifier, None, {"picture": pictures}) for pictures in PICTURES]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert_scores([y for (y,) in pool.starmap_async(ort.InferenceSession.run, jobs).get(60)], PICTURES)


def in_a_forked_child(function):
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(target=lambda: results.put(function()), daemon=True).start()
    return results.get(timeout=60)


def test_a_session_that_has_run_survives_fork(classifier):
    before = scores(classifier, PICTURES[3])
    np.testing.assert_array_equal(in_a_forked_child(lambda: scores(classifier, PICTURES[3])), before)
    np.testing.assert_array_equal(scores(classifier, PICTURES[3]), before)


def test_a_session_survives_fork_in_the_middle_of_a_run(busy):
    assert in_a_forked_child(lambda: busy.run(None, {"trips": 4})) == [4]
