"""Long videos: overlapping windows, the limits, and what the cache makes of them."""

import dataclasses
import hashlib
import itertools
import json
import math
import struct
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import geophys_jax as gp
from geophys_jax import files
from geophys_jax.backbones.readouts import Readout
from geophys_jax.benchmarks import measured
from geophys_jax.cli import detect, score, verify
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.pipeline import devices, intake
from geophys_jax.pipeline.shelf import Shelf
from geophys_jax.video import clips, limits, reading, windows
from geophys_jax.video.decode import VideoFile
from geophys_jax.video.pixels import MOTION_VIEW
from geophys_jax.video.sampling import Sampling
from tests.support import clip, long_clip, long_frames, read_csv

ACCELERATION = Preset("a", (Member("dinov2-small", "1", Measurement("acceleration")),))


@pytest.fixture(scope="module")
def options(random_weights):
    """Windows of 60 neighbouring frames, at 24 or 30 a second."""
    return {
        "preset": ACCELERATION,
        "weights_dir": random_weights,
        "precision": "float32",
        "window": 2,
    }


@pytest.fixture(scope="module")
def short_windows(options):
    return gp.Scorer(**options, cache=False)


@settings(max_examples=100)
@given(st.integers(4, 5000), st.sampled_from([1, 8, 23.976, 25, 60, None]), st.floats(1, 30))
def test_windows_cover_a_video_at_one_step_with_little_waste(count, fps, seconds):
    plan = windows.plan_untimed(count, Sampling(fps=fps, window=seconds))
    whole = windows.whole(plan)
    assert whole.frames == list(range(0, count, whole.stride))
    assert whole.times == pytest.approx(np.divide(whole.frames, fps) if fps else [], abs=1e-3)
    for window in plan:
        span = (window.frames[-1] - window.frames[0]) / (fps or 30)
        assert len(window.frames) <= 60 and (span <= seconds or window.stride == 1)
    for early, late in itertools.pairwise(plan):
        assert early.frames[-windows.OVERLAP :] == late.frames[: windows.OVERLAP]
        assert abs(len(early.frames) - len(late.frames)) <= 3
    assert sum(len(window.frames) for window in plan) <= 1.3 * len(whole.frames)


@pytest.mark.parametrize(
    ("count", "sampling", "number", "stride"),
    [
        (936, Sampling(fps=60), 1, 16),
        (600, Sampling(), 1, 10),
        (620, Sampling(), 2, 10),
        (620, Sampling(fps=29.97), 2, 10),
        (9000, Sampling("authors"), 1, 150),
        (9000, Sampling(window=math.inf), 1, 150),
        (9000, Sampling(fps=30, start=100, end=104), 1, 2),
        (9000, Sampling(fps=30, step=1), 6, 30),
    ],
)
def test_which_videos_get_windows(count, sampling, number, stride):
    plan = windows.plan_untimed(count, sampling)
    assert (len(plan), plan[0].stride) == (number, stride)


def test_a_brief_event_is_found_and_timed(short_windows, tmp_path):
    video = long_clip(tmp_path / "a.avi", 300, flash=203)
    result, in_memory = short_windows.score([video, long_frames(300, flash=203)])
    assert result.info.frames == list(range(300)) and len(result.windows) == 6
    assert result.worst.start < 203 / 24 < result.worst.end
    assert result.score == result.worst.score == max(w.score for w in result.windows)
    assert result.times[np.nanargmax(result.curves["speed"])] == pytest.approx(203 / 24, abs=0.05)
    assert {len(curve) for curve in result.curves.values()} == {len(result.times)} == {300}
    assert in_memory.score == pytest.approx(result.score) and np.isnan(in_memory.times).all()

    stretch = long_frames(300, flash=203)[result.worst.first_frame : result.worst.last_frame + 1]
    (alone,) = short_windows.score([stretch])
    assert alone.signals == pytest.approx(result.signals, nan_ok=True)
    assert alone.windows == (alone.worst,)


def test_joined_curves_are_those_of_the_whole_path(short_windows):
    video = long_frames(70, held=3)
    (trajectory,) = short_windows.trajectories([video])
    (result,) = short_windows.results([video], [trajectory])
    (readout,) = ACCELERATION.readouts
    path = windows.join(window.arrays[readout] for window in trajectory.windows())
    for name, curve in gp.curves(path).items():
        np.testing.assert_allclose(result.curves[name], curve, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(measured.member_values(trajectory, ACCELERATION), result.values)
    assert result.score in measured.five_signals(trajectory, [readout]).astype(np.float32).tolist()


def test_a_running_score_ends_at_the_whole_videos(short_windows):
    video = long_frames(100, flash=90)
    feed = short_windows.running(len(video))
    results = [feed(video[start : start + 25]) for start in range(0, 100, 25)]
    assert [len(result.times) for result in results] == [25, 50, 75, 100]
    assert results[-1].score == pytest.approx(short_windows.score([video])[0].score, rel=1e-3)


def test_comparing_and_picking(short_windows):
    pool = [long_frames(130, flash=121), long_frames(130), long_frames(70, flash=3)]
    assert short_windows.compare(*pool[:2]).implausible == 0
    ranked = short_windows.best_of(pool, guard=False, agreement=1e-3)
    assert ranked.index == 1 and len(ranked.disagreement) == 3


def test_the_commands_see_what_thinning_would_miss(options, tmp_path):
    (pool := tmp_path / "pool").mkdir()
    long_clip(pool / "calm.avi", 130), long_clip(pool / "flash.avi", 130, flash=121)
    (tmp_path / "pairs.csv").write_text("plausible,implausible\npool/calm.avi,pool/flash.avi\n")
    common = ["--backbone=dinov2-small", "--layer=1", "--precision=float32", "--window=2"]
    common += [f"--weights_dir={options['weights_dir']}", f"--cache_dir={tmp_path / 'cache'}"]

    def run(command, table, *arguments):
        out = tmp_path / f"out{len(list(tmp_path.iterdir()))}"
        assert command.main([*common, *arguments, f"--out={out}"]) == 0
        return read_csv(out / table)

    calm, flash = run(score, "scores.csv", str(pool), "--window=inf")
    assert calm["score"] == flash["score"]
    calm, flash = run(score, "scores.csv", str(pool))
    assert calm["score"] != flash["score"] and flash["frames_used"] == "130"
    scores = {calm["score"], flash["score"]}
    (pair,) = run(detect, "pairs.csv", f"--pairs={tmp_path / 'pairs.csv'}")
    assert {pair["plausible_score"], pair["implausible_score"]} == scores
    assert {row["score"] for row in run(verify, "ranking.csv", str(pool))} == scores


def events(path, sampling):
    return reading.read(path, sampling, [MOTION_VIEW], 1)


@pytest.fixture
def passes(monkeypatch):
    made, frames = [], VideoFile.frames
    monkeypatch.setattr(VideoFile, "frames", lambda *a: made.append(1) or frames(*a))
    return made


def test_memory_does_not_grow_with_length_and_one_pass_does(tmp_path, passes):
    def peak(count):
        video = long_clip(tmp_path / f"{count}.avi", count)
        tracemalloc.start()
        assert sum(1 for _ in events(video, Sampling(window=2))) > count // 60
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    assert peak(1000)[0] < 1.2 * peak(300)[0]
    assert len(passes) == 2


def test_a_shelf_keeps_few_windows_in_memory():
    shelf, readout = Shelf(), Readout("dinov2-small", "1")
    tracemalloc.start()
    for number in range(100):
        shelf.add(readout, np.full((60, 1024), number, np.float32))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 6 * 60 * 1024 * 4
    assert [array.mean() for array in shelf.of_readout(readout)] == list(range(100))


@pytest.mark.parametrize(
    ("name", "count"),
    # OpenCV lists the packets of one of the last file's two streams, and decodes the other.
    [("av1_video.mkv", 1), ("no_duration.webm", 1), ("nasa_13013.mp4", 2)],
)
def test_a_real_file_is_planned_from_its_packets(shared, passes, name, count):
    path = shared / "data" / "formats" / name
    *_, plan = events(path, Sampling(window=2))
    assert len(plan) > 1 and len(passes) == count
    file = VideoFile(path)
    list(file.frames(()))
    whole = windows.whole(plan)
    assert whole.times == pytest.approx(file.times[whole.frames], abs=1e-3)


@pytest.mark.parametrize("claimed", [30, 100, 400])
def test_a_wrong_guess_of_the_length_is_put_right(tmp_path, monkeypatch, claimed):
    video = long_clip(tmp_path / "a.avi", 200)
    *expected, plan = events(video, Sampling(window=2))
    opened = VideoFile.__init__

    def mislead(file, *arguments):
        opened(file, *arguments)
        file.times = np.arange(claimed) / 24

    monkeypatch.setattr(VideoFile, "__init__", mislead)
    monkeypatch.setattr(VideoFile, "scan", lambda _: None)
    pixels = []
    *found, last = events(video, Sampling(window=2))
    for event in found:
        pixels = [] if event is None else [*pixels, event]
    assert last == plan
    for ours, theirs in zip(pixels, expected, strict=True):
        np.testing.assert_array_equal(ours.views[MOTION_VIEW], theirs.views[MOTION_VIEW])


class TestLimits:
    def test_8k_and_an_hour_are_within_them(self):
        limits.check_size(8192, 4320)
        limits.check_length(240 * 3600, 3600)
        assert len(windows.plan(np.arange(108_000) / 30, Sampling())) == 225

    def test_a_file_of_huge_frames(self, scorer, tmp_path):
        (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W12000 H6000 F25:1 C420jpeg\nFRAME\n")
        (result,) = scorer.score([tmp_path / "a.y4m"])
        assert result.status == "too_large" and "12000x6000" in result.detail

    @pytest.mark.parametrize("side", [9000, 20000])
    def test_a_folder_of_huge_frames(self, scorer, tmp_path, side):
        for number in range(4):
            Image.new("RGB", (8, 8)).save(path := tmp_path / f"{number}.bmp")
            data = path.read_bytes()
            path.write_bytes(data[:18] + struct.pack("<ii", side, side) + data[26:])
        assert scorer.score([tmp_path])[0].status == "too_large"

    def test_five_hours_are_refused_without_decoding(self, tmp_path, passes):
        video = long_clip(tmp_path / "a.avi", 1800, fps=0.1)
        with pytest.raises(gp.VideoError) as caught:
            list(events(video, Sampling()))
        assert caught.value.status == "too_long" and not passes

    def test_a_large_file_is_refused_before_it_is_hashed(self, options, tmp_path, monkeypatch):
        monkeypatch.setattr(intake, "_SLOW_TO_HASH", 0)
        hashed, sha256 = [], files.sha256
        monkeypatch.setattr(files, "sha256", lambda path: hashed.append(path) or sha256(path))
        videos = [long_clip(tmp_path / "a.avi", 1800, fps=0.1), clip(tmp_path / "b.mp4", count=4)]
        results = gp.Scorer(**options, cache_dir=tmp_path / "cache").score(videos)
        assert [result.status for result in results] == ["too_long", "ok"]
        assert hashed == videos[1:]

    def test_a_folder_of_too_many_frames(self, options, scorer, tmp_path, monkeypatch):
        for number in range(6):
            cv2.imwrite(str(tmp_path / f"{number}.png"), long_frames(1)[0])
        assert gp.Scorer(**options, fps=1 / 3600).score([tmp_path])[0].status == "too_long"
        monkeypatch.setattr(limits, "MAX_TOTAL_FRAMES", 5)
        assert scorer.score([tmp_path])[0].status == "too_long"


class TestCache:
    @pytest.fixture
    def cached(self, options, tmp_path):
        return lambda **more: gp.Scorer(**options | more, cache_dir=tmp_path / "cache")

    @pytest.fixture
    def decoded(self, monkeypatch):
        seen, read = [], clips.read
        monkeypatch.setattr(clips, "read", lambda v, *rest: seen.append(v) or read(v, *rest))
        return seen

    def store_as_version_0_1(self, scorer, video, folder, count, stride):
        """An entry of random features, named and written as that release did."""
        sampling = {"rule": "even", "start": 0.0, "end": None, "step": None, "fps": None}
        readout = {
            "backbone": "dinov2-small",
            "layer": "1",
            "route": "mean",
            "prep": "direct",
            "noise": False,
        }
        weights = scorer.pipeline.backbones["dinov2-small"]["sha256"]
        identity = [weights, "float32", devices.device().platform]
        text = json.dumps([files.sha256(video), sampling, readout, identity], sort_keys=True)
        key = hashlib.sha256(text.encode()).hexdigest()
        kept = list(range(0, count, stride))
        info = {
            "frames": kept,
            "total_frames": count,
            "fps": 24.0,
            "stride": stride,
            "motion": 7.0,
            "manner": "",
        }
        (path := folder / "trajectories-v1" / key[:2]).mkdir(parents=True)
        array = np.random.default_rng(0).random((len(kept), 384), np.float32)
        np.savez(path / f"{key}.npz", info=json.dumps(info).encode(), array=array)

    def test_a_released_entry_of_a_short_clip_is_a_hit(self, cached, tmp_path, decoded):
        video = long_clip(tmp_path / "a.avi", 120)
        self.store_as_version_0_1(cached(), video, tmp_path / "cache", 120, 2)
        for window in (None, 8):
            (result,) = cached(window=window).score([video])
            assert result.motion == 7 and not decoded
            np.testing.assert_allclose(result.times, np.arange(60) / 12, atol=1e-3)

    def test_a_released_entry_of_a_long_video_is_not(self, cached, tmp_path, decoded):
        video = long_clip(tmp_path / "a.avi", 540, held=64)
        self.store_as_version_0_1(cached(), video, tmp_path / "cache", 540, 9)
        (result,) = cached(window=None).score([video])
        assert (result.info.stride, len(result.windows), decoded) == (8, 2, [video])
        assert cached(window=math.inf).score([video])[0].motion == 7

    def test_every_window_comes_back_and_only_for_the_same_length(self, cached, tmp_path, decoded):
        video = long_clip(tmp_path / "a.avi", 300, held=32)
        first, again = (cached().score([video])[0] for _ in range(2))
        assert len(decoded) == 1 and len(first.windows) == 6
        for name in ("windows", "info", "fingerprint"):
            assert getattr(first, name) == getattr(again, name)
        assert len(cached(window=5).score([video])[0].windows) == 3

    def test_damage_in_the_last_window_is_noticed(self, cached, tmp_path, decoded):
        video, scorer = long_clip(tmp_path / "a.avi", 100), cached()
        (first,) = scorer.score([video])
        (entry,) = (tmp_path / "cache").rglob("*.npz")
        data = entry.read_bytes()
        entry.write_bytes(data[:-2000] + b"flip" + data[-1996:])
        (again,) = scorer.score([video])
        assert len(decoded) == 2
        assert dataclasses.astuple(again.worst) == dataclasses.astuple(first.worst)
