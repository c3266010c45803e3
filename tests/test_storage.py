"""The cache's limit, folders that jobs share, and buckets."""

import concurrent.futures
import os
import shutil
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import geophys_jax as gp
from geophys_jax import files
from geophys_jax.backbones import registry, transformer
from geophys_jax.cli import verify
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.pipeline import housekeeping, track
from geophys_jax.video import clips, stored
from geophys_jax.weights import store
from perf import synthetic
from tests import buckets
from tests.support import clip, frames, read_csv

ENTRY_GB = 7.1e-6  # Of four frames.


@pytest.fixture
def cached(cheap, tmp_path):
    return lambda **more: gp.Scorer(**cheap | {"cache_dir": tmp_path / "cache"} | more)


@pytest.fixture
def decoded(monkeypatch):
    seen, read = [], clips.read
    monkeypatch.setattr(clips, "read", lambda v, *rest: seen.append(v) or read(v, *rest))
    return seen


@pytest.fixture
def videos(tmp_path):
    return [clip(tmp_path / f"{seed}.mp4", seed, count=4) for seed in range(4)]


def age(paths, seconds):
    for path in paths:
        os.utime(path, (then := path.stat().st_mtime - seconds, then))


def test_the_least_recently_used_entries_go_and_nothing_else(cached, videos, tmp_path, decoded):
    scorer, top = cached(cache_limit_gb=3.6 * ENTRY_GB), tmp_path / "cache" / "trajectories-v1"
    foreign = [top / "notes.txt", top / "ab" / "mine.npz", top / "x" / f"{'a' * 64}.npz"]
    for path in foreign:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(100_000))
    for number in (0, 1, 2, 0, 3):
        age(top.rglob("*.npz"), 10)
        scorer.score([videos[number]])
    decoded.clear()
    scorer.score([videos[0], videos[2], videos[3]])
    assert not decoded and len(list(top.rglob("*.npz"))) == 3 + 2
    cached(cache_limit_gb=1e-9)
    assert set(filter(os.path.isfile, top.rglob("*"))) == set(foreign)
    with pytest.raises(gp.GeoPhysError, match="positive"):
        cached(cache_limit_gb=0)


def test_a_full_cache_is_listed_rarely(tmp_path, monkeypatch):
    listings, entries = [], housekeeping.Housekeeper._entries
    counted = lambda keeper: listings.append(1) or entries(keeper)  # noqa: E731
    monkeypatch.setattr(housekeeping.Housekeeper, "_entries", counted)
    keeper = housekeeping.Housekeeper(tmp_path, 1e-6)
    (tmp_path / "00").mkdir()
    for number in range(2000):
        (path := tmp_path / "00" / f"{number:064x}.npz").write_bytes(b"x")
        keeper.note_written(path, 1)
    assert 900 <= len(os.listdir(tmp_path / "00")) <= 1000 and len(listings) <= 21


def test_abandoned_writes_are_removed_but_not_another_jobs_current_one(cached, videos, tmp_path):
    cached().score(videos[:1])
    (entry,) = (tmp_path / "cache").rglob("*.npz")
    old, current, other = (entry.with_name(f".{c * 32}.npz") for c in "abz")
    for path in (old, current, other):
        shutil.copy(entry, path)
    age([old, other], 2 * 3600)
    entry.unlink()
    cached().score(videos[:1])
    assert set(entry.parent.iterdir()) == {entry, current, other}


def test_jobs_that_share_a_small_cache_agree(cached, scorer, videos):
    expected = [result.score for result in scorer.score(videos)] * 3
    jobs = [cached(cache_limit_gb=2.5 * ENTRY_GB) for _ in range(2)]
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        for results in pool.map(lambda job: job.score(videos * 3), jobs):
            assert [result.score for result in results] == pytest.approx(expected, rel=1e-4)


def test_a_video_replaced_between_hashing_and_decoding(cached, scorer, videos, monkeypatch):
    old, new = (result.score for result in scorer.score(videos[:2]))
    original, hashing = shutil.copy(videos[0], videos[3]), stored.content_hash
    replacements = [videos[1]]

    def hash_then_replace(path):
        digest = hashing(path)
        if replacements:
            shutil.copy(replacements.pop(), path)
        return digest

    monkeypatch.setattr(stored, "content_hash", hash_then_replace)
    job = cached()
    assert [job.score([video])[0].score for video in (videos[0], original)] == [new, old]
    replacements += [videos[1], original]
    assert job.score([videos[2]])[0].status == "changed"


def test_one_backbones_overflow_does_not_waste_anothers_work(
    random_weights, videos, tmp_path, monkeypatch
):
    members = [
        Member("dinov2-small", "1", Measurement("curvature"), prep=p) for p in ("direct", "hf")
    ]
    options = {"weights_dir": random_weights, "precision": "float32"}
    scorer = gp.Scorer(Preset("two", tuple(members)), cache_dir=tmp_path / "cache", **options)
    to_host = track.to_host

    def overflow(readout, array, length):
        return to_host(readout, array * (np.inf if readout.prep == "direct" else 1), length)

    monkeypatch.setattr(track, "to_host", overflow)
    (result,) = scorer.score(videos[:1])
    assert result.status == "non_finite" and np.isnan(result.score)
    assert len(list((tmp_path / "cache").rglob("*.npz"))) == 1
    monkeypatch.undo()
    assert scorer.score(videos[:1])[0].ok


def test_results_stream_in_constant_memory(cached, videos, tmp_path):
    scorer, inputs = cached(), [videos[0], tmp_path / "gone.mp4"] * 300
    scorer.score(inputs[:2])
    tracemalloc.start()
    results = scorer.results(inputs, scorer.trajectories(inputs))
    held = [tracemalloc.get_traced_memory()[0] for n, _ in enumerate(results) if n % 10 == 0]
    tracemalloc.stop()
    assert min(held[-10:]) - max(held[5:15]) < 200 * ENTRY_GB * 1e9 / 2


@pytest.fixture
def tiny(monkeypatch, tmp_path):
    """The name of a backbone whose default source is a small local file."""
    config = transformer.ViTConfig(24, 2, 2, patch=14, size=28)
    backbone = registry.transformer("dinov2-small", config)
    monkeypatch.setitem(registry.BACKBONES, backbone.name, backbone)
    sources = []

    def keep_source(name, folder, source):
        sources.append(shutil.copy(source, tmp_path / "model.safetensors"))

    with monkeypatch.context() as patch:
        patch.setattr(store, "port", keep_source)
        synthetic.port_random_weights(backbone.name, tmp_path)
    fetch = store.sources.fetch
    monkeypatch.setattr(store.sources, "fetch", lambda n, _, s: fetch(n, str(sources[0]), s))
    return backbone.name


@pytest.fixture
def bucket():
    with buckets.in_memory() as memory:
        yield memory


@pytest.mark.parametrize("place", ["weights", "gs://b/weights"])
def test_jobs_may_race_to_port_weights(tiny, bucket, tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    folder = files.user_folder(place, "weights")
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: store.load(tiny, ["1"], folder), range(2))
    np.testing.assert_equal(first, second)
    store.port(tiny, folder)
    np.testing.assert_equal(store.load(tiny, ["1"], folder), first)
    assert len(files.listing(folder / tiny)) == 2


def test_a_full_disk_keeps_the_earlier_weights(tiny, tmp_path, monkeypatch):
    def fail(*_):
        raise ValueError("RESOURCE_EXHAUSTED: No space left on device")

    earlier = store.load(tiny, ["1"], tmp_path / "weights")
    with monkeypatch.context() as patch, pytest.raises(gp.GeoPhysError, match="No space left"):
        patch.setattr(store, "_save", fail)
        store.port(tiny, tmp_path / "weights")
    np.testing.assert_equal(store.load(tiny, ["1"], tmp_path / "weights"), earlier)


def test_weights_copied_to_a_bucket_and_back_open(tiny, bucket, tmp_path):
    expected = store.load(tiny, ["1"], tmp_path / "here")
    for path in filter(os.path.isfile, (tmp_path / "here").rglob("*")):
        bucket.put_file(str(path), f"b/{path.relative_to(tmp_path)}")
    remote = files.as_path("gs://b/here")
    np.testing.assert_equal(store.load(tiny, ["1"], remote), expected)
    store.port(tiny, remote)
    names = [name.removeprefix("b/here/") for name in bucket.find("b/here")]
    files.download(remote, names, tmp_path / "back")
    np.testing.assert_equal(store.load(tiny, ["1"], tmp_path / "back"), expected)


def test_inputs_and_cache_in_a_bucket(cached, scorer, bucket, videos, tmp_path, decoded):
    (folder := tmp_path / "frames").mkdir()
    for number, frame in enumerate(frames(count=4)):
        Image.fromarray(frame).save(folder / f"{number}.png")
        bucket.put_file(str(folder / f"{number}.png"), f"b/in/deep/frames/{number}.png")
    bucket.put_file(str(videos[0]), "b/in/a #1?.mp4")
    expected = [result.score for result in scorer.score([videos[0], folder])]
    decoded.clear()
    job = cached(cache_dir="gs://b/cache")
    for _ in range(2):
        results = job.score("gs://b/in/")
        assert [r.video for r in results] == ["gs://b/in/a #1?.mp4", "gs://b/in/deep/frames"]
        assert [r.score for r in results] == expected and len(decoded) == 2
    bucket.put_file(str(videos[1]), "b/in/a #1?.mp4")
    replaced, gone = job.score(["gs://b/in/a #1?.mp4", "gs://b/in/gone.mp4"])
    assert replaced.score != expected[0] and gone.status == "missing"
    bucket.pipe_file("b/cache/trajectories-v1/notes.txt", bytes(100_000))
    cached(cache_dir="gs://b/cache", cache_limit_gb=1.5 * ENTRY_GB)
    assert len(bucket.find("b/cache")) == 2


def test_pools_in_a_bucket(cheap_flags, bucket, videos, tmp_path, capsys):
    for number, video in enumerate(videos):
        bucket.put_file(str(video), f"b/pools/{number // 2}/{video.name}")
    arguments = ["gs://b/pools", "--cache_dir=gs://b/cache", f"--out={tmp_path / 'out'}"]
    assert verify.main([*arguments, *cheap_flags]) == 0
    pools = [row["pool"] for row in read_csv(tmp_path / "out" / "ranking.csv")]
    assert pools == ["gs://b/pools/0"] * 2 + ["gs://b/pools/1"] * 2
    assert verify.main([*arguments, *cheap_flags, f"--export={tmp_path / 'picks'}"]) == 1
    assert "local candidates" in capsys.readouterr().err


def test_a_bucket_that_refuses_costs_rows_or_the_cache(cached, bucket, videos, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("401: sign in")

    for method in ("ls", "_open"):
        monkeypatch.setattr(buckets.MemoryBuckets, method, refuse)
    local, remote = cached(cache_dir="gs://b/cache").score([videos[0], "gs://b/a.mp4"])
    assert local.ok and remote.status == "unreadable" and "sign in" in remote.detail
    with pytest.raises(OSError, match="sign in"):
        cached(weights_dir="gs://b/weights")


def test_a_bucket_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "upath", None)
    with pytest.raises(gp.GeoPhysError, match=r"\[gcs\]"):
        files.as_path("gs://b/a.mp4")


def test_a_mistyped_option_is_named(scorer, cheap):
    for call in (scorer.best_of, gp.best_of, gp.score):
        with pytest.raises(gp.GeoPhysError, match="Unknown option 'agrement'"):
            call([frames()], agrement=True)
