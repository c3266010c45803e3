"""Many cached videos at once."""

import ast
import dataclasses
import itertools
import types
from pathlib import Path

import numpy as np
import pytest

from geophys_jax.benchmarks.datasets import Dataset
from geophys_jax.jobs import resuming
from geophys_jax.pipeline import measuring
from geophys_jax.pipeline.cache import Cache
from geophys_jax.pipeline.shelf import Shelf
from geophys_jax.pipeline.trajectories import Trajectory
from geophys_jax.video.sampling import Sampling
from geophys_jax.video.windows import ClipInfo


def walks(preset, count):
    random = np.random.default_rng(0)
    for length in random.integers(4, 61, count).tolist():
        path = random.standard_normal((length, 384), np.float32).cumsum(0)
        yield Trajectory(ClipInfo(list(range(length)), length, None, 1), {preset.path: path})


def test_a_video_has_the_same_numbers_alone_and_among_many(scorer):
    many = list(walks(scorer.preset, measuring.TOGETHER + 11))
    for together, trajectory in zip(scorer.results(many, many), many, strict=True):
        (alone,) = scorer.results([trajectory], [trajectory])
        assert (alone.score, alone.signals) == (together.score, together.signals)
        np.testing.assert_equal(alone.curves, together.curves)


@pytest.mark.parametrize(("seconds_each", "most"), [(1e-4, range(16, 65)), (0.1, [1])])
def test_only_a_quick_run_of_videos_is_held_back(scorer, monkeypatch, seconds_each, most):
    now, many = [0.0], list(walks(scorer.preset, 200))

    def trajectories(*_):
        for trajectory in many:
            now[0] += seconds_each
            yield trajectory

    monkeypatch.setattr(resuming, "time", types.SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(Dataset, "trajectories", trajectories)
    dataset = Dataset([Path(f"{n}.mp4") for n in range(len(many))])
    batches = [[video for video, _ in batch] for batch in resuming._batches(scorer, dataset)]
    assert list(itertools.chain(*batches)) == dataset.videos
    assert max(map(len, batches)) in most
    assert list(map(len, batches[:10])) == [1] * 10


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_header_that_was_seen_before_is_not_parsed_again(scorer, tmp_path, monkeypatch, order):
    """In Python 3.11 parsing can fail in a thread, and the video would be encoded again."""
    (walk,), readout = walks(scorer.preset, 1), scorer.preset.path
    array, info = np.asarray(walk.arrays[readout], order=order), walk.info
    cache, sampling = Cache(tmp_path, {readout.backbone: ""}), Sampling()
    for content, motion in (("a", 0.25), ("b", 0.75)):
        cache.write(content, sampling, readout, [dataclasses.replace(info, motion=motion)], [array])
    assert cache.read("a", sampling, readout, Shelf())
    with monkeypatch.context() as patch:
        patch.delattr(ast, "literal_eval")
        found = cache.read("b", sampling, readout, shelf := Shelf())
    assert found == [dataclasses.replace(info, motion=0.75)]
    np.testing.assert_array_equal(shelf.of_window(0)[readout], array)
