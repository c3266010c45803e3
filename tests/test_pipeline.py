import dataclasses
import shutil

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import geophys_jax as gp
from geophys_jax.backbones import registry, transformer
from geophys_jax.backbones.readouts import Readout
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.pipeline import devices, encoder, measuring
from geophys_jax.pipeline.trajectories import Pipeline
from geophys_jax.video import clips
from geophys_jax.video.sampling import Sampling
from geophys_jax.weights import store
from perf import synthetic
from tests.support import clip, frames

EVERY_ROUTE = Preset(
    "every route",
    tuple(
        Member("dinov2-small", "1", Measurement("curvature", route, steps=steps))
        for route, steps in [
            *((route, "raw") for route in ("mean", "cls", "flat", "tokens")),
            ("tokens", "l2"),
        ]
    ),
)


@pytest.fixture(scope="module")
def by_chunk_size(random_weights):
    options = {"weights_dir": random_weights, "precision": "float32"}
    return {size: gp.Scorer(EVERY_ROUTE, chunk_size=size, **options) for size in (1, 7)}


@pytest.fixture
def decoded(monkeypatch):
    """The videos that get decoded."""
    seen, read = [], clips.read
    monkeypatch.setattr(clips, "read", lambda v, *rest: seen.append(v) or read(v, *rest))
    return seen


@settings(max_examples=4)
@given(st.lists(st.integers(2, 12), min_size=2, max_size=4))
def test_chunk_size_and_neighbours_have_no_effect(by_chunk_size, lengths):
    videos = [frames(seed, length) for seed, length in enumerate(lengths)]
    for video, packed in zip(videos, by_chunk_size[7].score(videos), strict=True):
        (alone,) = by_chunk_size[1].score([video])
        assert packed.status == alone.status == ("ok" if len(video) >= 4 else "too_short")
        np.testing.assert_allclose(packed.values, alone.values, rtol=1e-4)


def test_clips_on_the_device_share_chunks_with_each_other_and_the_host(by_chunk_size, monkeypatch):
    scorer, videos = by_chunk_size[7], [frames(seed, n) for seed, n in enumerate((4, 5, 8, 4))]
    expected = [result.values for result in scorer.score(videos)]
    calls, encode = [], encoder.Encoder.encode
    monkeypatch.setattr(encoder.Encoder, "encode", lambda *a: calls.append(1) or encode(*a))
    monkeypatch.setattr(devices, "results_lag", lambda: 2)  # As on an accelerator.
    monkeypatch.setattr(scorer.pipeline.encoders[0], "chunks_at_once", 1)
    mixed = [video if n == 1 else jax.device_put(video) for n, video in enumerate(videos)]
    found = scorer.results(videos, scorer.trajectories(mixed))
    np.testing.assert_allclose([result.values for result in found], expected, rtol=1e-3)
    assert len(calls) == 3


def test_one_compilation_serves_all_lengths(scorer):
    compiles = []

    def note(event, *_, **__):
        compiles.extend([event] if "backend_compile" in event else [])

    scorer.score([frames(0, 9)])
    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        assert all(result.ok for result in scorer.score([frames(1, n) for n in (4, 13, 61, 120)]))
        assert not compiles
        jax.jit(lambda x: x + 17)(1)
        assert compiles
    finally:
        jax.monitoring.unregister_event_duration_listener(note)


def test_repeated_frames_are_encoded_once_and_step_by_exactly_zero(by_chunk_size, monkeypatch):
    calls, encode = [], encoder.Encoder.encode
    monkeypatch.setattr(encoder.Encoder, "encode", lambda *a: calls.append(1) or encode(*a))
    (trajectory,) = by_chunk_size[1].trajectories([frames()[[0, 1, 1, 1, 2, 3]]])
    assert len(calls) == 4
    for readout, array in trajectory.arrays.items():
        steps = array[:-1, 0] if "tokens" in readout.route else np.diff(array, axis=0)
        assert steps.any(axis=1).tolist() == [True, False, False, True, True]


def test_bfloat16_resolves_steps_of_one_grey_level(cheap):
    if jax.default_backend() != "cpu":
        pytest.skip("only a CPU encodes the changes between frames")
    calm = frames(0, 1, 224, 224).repeat(8, axis=0) // 2
    for t in range(len(calm)):
        calm[t, 3 * t : 3 * t + 9, :9] += 1
    exact, fast = (gp.Scorer(**cheap | {"precision": p}) for p in ("float32", "bfloat16"))
    alone, _, after_another = fast.score([calm, frames(1), calm])
    feed = fast.running(total_frames=8)
    assert alone.signals == after_another.signals == [feed(calm[:3]), feed(calm[3:])][1].signals
    assert alone.signals == pytest.approx(exact.score([calm])[0].signals, rel=0.02)


def test_several_layers_come_from_one_pass_that_stops_at_the_last(random_weights, monkeypatch):
    blocks, call = [], transformer.Block.__call__
    monkeypatch.setattr(transformer.Block, "__call__", lambda *a: blocks.append(1) or call(*a))

    def run(*layers):
        readouts = [Readout("dinov2-small", layer) for layer in layers]
        options = {"cache_dir": None, "chunk_size": 5, "precision": "float32"}
        pipeline = Pipeline(readouts, weights_dir=random_weights, **options)
        return next(pipeline.run([frames(0, 5)], [Sampling()])).arrays[readouts[0]]

    together = run("2", "3", "1")
    assert len(blocks) == 3
    np.testing.assert_allclose(together, run("2"), atol=1e-3)


def test_an_ensemble_decodes_each_video_once(random_weights, tmp_path, decoded):
    members = [
        Member("dinov2-small", "1", Measurement("curvature")),
        Member("dinov2-small", "1", Measurement("curvature"), prep="hf"),
        Member("vonenet", "vone_block", Measurement("acceleration")),
    ]
    scorer = gp.Scorer(Preset("three", tuple(members)), weights_dir=random_weights, cache=False)
    (result,) = scorer.score([clip(tmp_path / "a.mp4", count=5)])
    assert len(set(result.values)) == 3 and len(decoded) == 1


def test_a_video_model_takes_a_step_for_every_two_frames(tmp_path, monkeypatch):
    config = transformer.ViTConfig(24, 1, 2, patch=16, size=32)
    tiny = registry.transformer("vjepa2-large", config, video=True)
    monkeypatch.setitem(registry.BACKBONES, tiny.name, tiny)
    synthetic.port_random_weights(tiny.name, tmp_path)
    scorer = gp.Scorer(backbone=tiny.name, layer=1, weights_dir=tmp_path)
    short, odd, whole = scorer.score([frames(0, n) for n in (7, 19, 60)])
    assert short.status == "too_short"
    assert [len(result.curves["speed"]) for result in (odd, whole)] == [9, 30]
    (long,) = gp.Scorer(backbone=tiny.name, layer=1, weights_dir=tmp_path, fps=10, window=6).score(
        [frames(0, 131)]
    )
    assert len(long.windows) == 3 and len(long.curves["speed"]) == 65
    np.testing.assert_allclose(long.times, np.arange(65) / 5)


def test_features_that_overflow_are_a_failure_and_are_not_cached(cheap, tmp_path, monkeypatch):
    load = store.load

    def enormous(*arguments):
        params, origin = load(*arguments)
        params["1"]["up"]["kernel"] *= 1e8
        return params, origin

    monkeypatch.setattr(store, "load", enormous)
    scorer = gp.Scorer(**cheap | {"precision": "float16"}, cache_dir=tmp_path / "cache")
    assert scorer.score([clip(tmp_path / "a.mp4", count=4)])[0].status == "non_finite"
    assert not list(tmp_path.rglob("*.npz"))


def test_more_videos_than_one_batch_keep_their_order(scorer, tmp_path):
    videos = [frames(n, 4) if n % 3 else tmp_path / "gone" for n in range(2 * measuring.BATCH + 1)]
    expected = [scorer.score([video])[0].score for video in videos]
    np.testing.assert_allclose([r.score for r in scorer.score(videos)], expected, rtol=1e-3)


class TestCache:
    @pytest.fixture
    def options(self, cheap, tmp_path):
        return cheap | {"cache_dir": tmp_path / "cache"}

    def test_it_follows_content_and_not_names(self, options, tmp_path, decoded):
        scorer, a = gp.Scorer(**options), clip(tmp_path / "a.mp4")
        (first,) = scorer.score([a])
        (copied,) = scorer.score([shutil.copy(a, tmp_path / "b.mp4")])
        assert (copied.signals, copied.info, decoded) == (first.signals, first.info, [a])
        (replaced,) = scorer.score([clip(a, seed=1)])
        assert replaced.score != first.score

    def test_another_signal_costs_no_encoding(self, options, tmp_path, decoded):
        scorer, a = gp.Scorer(**options), clip(tmp_path / "a.mp4")
        (first,) = scorer.score([a])
        member = dataclasses.replace(scorer.preset.members[0], measurement=Measurement("curvature"))
        other = gp.Scorer(Preset("b", (member,)), **options | {"backbone": None, "layer": None})
        assert other.score([a])[0].score == pytest.approx(first.signals["curvature"])
        assert len(decoded) == 1

    def test_other_settings_or_weights_miss(self, options, tmp_path, decoded, monkeypatch):
        a = clip(tmp_path / "a.mp4", count=8)
        for change in ({}, {"layer": 2}, {"precision": "bfloat16"}, {"start": 0.1}, {}):
            gp.Scorer(**options | change).score([a])
        assert len(decoded) == 4
        load = store.load
        monkeypatch.setattr(store, "load", lambda *a: (load(*a)[0], {"sha256": "other"}))
        gp.Scorer(**options).score([a])
        assert len(decoded) == 5

    @pytest.mark.parametrize("damage", [lambda d: b"", lambda d: d[:999] + b"flip" + d[1003:]])
    def test_a_damaged_entry_is_computed_again(self, options, tmp_path, decoded, damage):
        scorer, a = gp.Scorer(**options), clip(tmp_path / "a.mp4")
        (first,) = scorer.score([a])
        (entry,) = options["cache_dir"].rglob("*.npz")
        entry.write_bytes(damage(entry.read_bytes()))
        assert [scorer.score([a])[0].score for _ in range(2)] == [first.score] * 2
        assert len(decoded) == 2

    def test_a_full_disk_leaves_no_entry_and_loses_no_score(self, options, tmp_path, monkeypatch):
        def half_write(file, _):
            file.write(b"half")
            raise OSError(28, "No space left on device")

        monkeypatch.setattr(np, "save", half_write)
        assert gp.Scorer(**options).score([clip(tmp_path / "a.mp4")])[0].ok
        assert not [path for path in options["cache_dir"].rglob("*") if path.is_file()]
