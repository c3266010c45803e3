"""Real decoding processes, hung, stopped and killed."""

import contextlib
import importlib
import inspect
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

import geophys_jax as gp
from geophys_jax import threads
from geophys_jax.pipeline import trajectories
from geophys_jax.video import workers
from tests.support import ROOT, clip, long_clip, read_clip


def my_workers(parent=None):
    children = (parent or psutil.Process()).children()
    return [p for p in children if is_alive(p) and "worker_main" in " ".join(p.cmdline())]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until_gone(processes):
    deadline = time.monotonic() + 20
    while any(map(is_alive, processes)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def stuck(tmp_path):
    """A playlist that leaves FFmpeg waiting on the pipe beside it."""
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "stuck.mp4").write_text("ffconcat version 1.0\nfile pipe\n")
    return tmp_path / "stuck.mp4"


@pytest.fixture
def one_at_a_time(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 1)


def test_a_file_that_hangs_the_decoder_costs_one_row(scorer, stuck, tmp_path, monkeypatch):
    good = clip(tmp_path / "a.mp4", count=4)
    (expected,) = scorer.score([good])
    monkeypatch.setattr(workers, "STALL_SECONDS", 2)
    before, hung, after = scorer.score([good, stuck, good])
    assert hung.status == "timed_out"
    assert before.score == after.score == expected.score
    assert len(my_workers()) == len(workers._idle)


def test_a_result_does_not_wait_for_the_next_video_nor_leaving_for_a_hung_one(
    scorer, stuck, tmp_path
):
    videos = [clip(tmp_path / "a.mp4", count=5), stuck]  # Odd, so its last chunk is not full.
    outcomes = scorer.trajectories(videos)
    assert next(scorer.results(videos, outcomes)).ok
    with (tmp_path / "pipe").open("wb"):
        (hung,) = set(my_workers()) - {psutil.Process(w.process.pid) for w in workers._idle}
        outcomes.close()
        wait_until_gone([hung])


def test_a_file_that_kills_each_worker_costs_one_row(scorer, stuck, tmp_path, one_at_a_time):
    pipe, done = tmp_path / "pipe", threading.Event()

    def kill_the_readers():
        while not done.wait(0.02):
            with contextlib.suppress(OSError, psutil.Error):  # A worker may go at any moment.
                for worker in my_workers():
                    if pipe in map(Path.readlink, Path(f"/proc/{worker.pid}/fd").iterdir()):
                        worker.kill()

    threading.Thread(target=kill_the_readers, daemon=True).start()
    with pipe.open("r+b", buffering=0):  # So that a decoder can open it, and then waits.
        crashed, after = scorer.score([stuck, clip(tmp_path / "a.mp4", count=4)])
    done.set()
    assert (crashed.status, after.status) == ("crashed", "ok")
    assert "Killed" in crashed.detail


def test_a_worker_killed_within_a_long_video_costs_nothing(cheap, tmp_path, monkeypatch):
    scorer = gp.Scorer(**cheap, cache=False, window=2)
    video = long_clip(tmp_path / "a.avi", 350)
    (expected,) = scorer.score([video])
    started, start = [], trajectories._start

    def kill_at_first(*arguments):
        for worker in () if started else my_workers():
            worker.kill()
        started.append(1)
        return start(*arguments)

    monkeypatch.setattr(trajectories, "_start", kill_at_first)
    (result,) = scorer.score([video])
    assert result.windows == expected.windows
    assert len(started) > len(expected.windows) + 1


def test_a_stopped_worker_is_replaced(scorer, tmp_path, monkeypatch, one_at_a_time):
    video = clip(tmp_path / "a.mp4", count=4)
    read_clip(video)
    stopped = psutil.Process(workers._idle[-1].process.pid)
    stopped.suspend()
    monkeypatch.setattr(workers, "STALL_SECONDS", 1)
    assert [result.status for result in scorer.score([video] * 2)] == ["timed_out", "ok"]
    assert not is_alive(stopped)


def slow_but_alive(tick):
    for _ in range(30):
        time.sleep(0.05)
        tick()
    yield sorted({"jax", "flax"} & sys.modules.keys())


def test_a_slow_video_is_not_a_hung_one_and_workers_are_reused(tmp_path, monkeypatch):
    (tmp_path / "slow.py").write_text(f"import sys, time\n{inspect.getsource(slow_but_alive)}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(workers, "_idle", [])
    read_clip(clip(tmp_path / "a.mp4", count=4))
    first = list(workers._idle)
    monkeypatch.setattr(workers, "STALL_SECONDS", 1)
    slow = importlib.import_module("slow").slow_but_alive
    assert list(workers.Crew().stream(slow, size=0)) == [[]]  # And it has not imported JAX.
    assert workers._idle == first
    workers._end_idle()


def test_workers_that_cannot_start_stop_the_run(scorer, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_idle", [])
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(gp.GeoPhysError, match="could not start"):
        scorer.score([clip(tmp_path / "a.mp4")])


SCRIPT_WITHOUT_A_GUARD = """
import pathlib, sys
from geophys_jax.video import reading, sampling, workers
print("ran", flush=True)
try:
    stuck = pathlib.Path(sys.argv[1])
    list(workers.Crew().stream(reading.read, stuck, sampling.Sampling(), [], 1, size=0))
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_hung_worker_dies_quietly_with_its_parent(stuck, tmp_path, how):
    (tmp_path / "script.py").write_text(SCRIPT_WITHOUT_A_GUARD)
    parent = subprocess.Popen(
        [sys.executable, tmp_path / "script.py", stuck],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    with (tmp_path / "pipe").open("wb"):
        (worker,) = my_workers(psutil.Process(parent.pid))
        worker.send_signal(signal.SIGINT)
        parent.send_signal(how)
        assert parent.communicate(timeout=20)[0] == b"ran\n"
        wait_until_gone([worker])
