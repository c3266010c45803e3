"""What the tests of batch jobs share."""

import subprocess
import sys

import pytest

from geophys_jax.cli import score
from geophys_jax.pipeline.trajectories import Pipeline
from tests.support import ROOT, clip


def clips(folder, count):
    folder.mkdir(exist_ok=True)
    return [clip(folder / f"{seed}.mp4", seed, count=4) for seed in range(count)]


def start(*arguments, **options):
    """`bin/score` in a process of its own."""
    command = [sys.executable, ROOT / "bin" / "score", *map(str, arguments)]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, **piped, **options)


@pytest.fixture
def job(cheap_flags, tmp_path, monkeypatch):
    """Runs the command here, without the cache. Returns the names of the videos that it read."""
    monkeypatch.chdir(tmp_path)
    read, run = [], Pipeline.run

    def noting(pipeline, videos, *rest):
        read.extend(video.name for video in videos)
        return run(pipeline, videos, *rest)

    def job(*arguments, status=0):
        read.clear()
        assert score.main([*cheap_flags, "--nocache", *map(str, arguments)]) == status
        return list(read)

    monkeypatch.setattr(Pipeline, "run", noting)
    return job
