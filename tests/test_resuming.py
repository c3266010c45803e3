import errno
import itertools
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from geophys_jax.cli import prepare
from geophys_jax.jobs import manifest, records
from geophys_jax.jobs.journal import Journal
from geophys_jax.pipeline import devices
from geophys_jax.report import outputs
from geophys_jax.weights import store
from tests import buckets, trees
from tests.jobs import clips, job, start  # noqa: F401
from tests.support import clip, read_csv, read_json

# ruff: noqa: F811


def recorded(out):
    return sum(len(list(Journal(folder).read())) for folder in Path(out).glob(".progress/*"))


def test_a_real_run_is_stopped_in_three_ways_and_goes_on(job, cheap_flags, tmp_path, monkeypatch):
    count = len(clips(tmp_path / "clips", 30))
    with monkeypatch.context() as patch:  # In batches, as on an accelerator.
        patch.setattr(devices, "results_lag", lambda: 2)
        job("clips", "--out=whole")
    for stop, status in [(signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130)]:
        before = recorded("out")
        with start("clips", *cheap_flags, "--nocache", "--out=out") as process:
            while recorded("out") == before and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(stop)
            said = process.communicate()[0]
        assert process.returncode == status and "Traceback" not in said
        assert ("Run it again" in said) == (stop != signal.SIGKILL)
        assert os.listdir("out") == [".progress"]
    done = recorded("out")
    assert len(job("clips", "--out=out")) == count - done
    for name in ("scores.csv", "summary.json"):
        assert Path("out", name).read_bytes() == Path("whole", name).read_bytes()


@pytest.mark.parametrize("out", [["--out=out"], []])
def test_a_full_disk_tears_a_line_and_loses_no_other(job, out, tmp_path, monkeypatch, capsys):
    def full(descriptor):
        if next(calls) == 2:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size - 9)
            raise OSError(errno.ENOSPC, "No space left on device")

    clips(tmp_path / "clips", 3)
    calls = itertools.count()
    monkeypatch.setattr("geophys_jax.jobs.journal._FLUSH_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        job("clips", *out, status=1)
    assert "No space left" in capsys.readouterr().err
    assert job("clips", *out) == ["2.mp4"]
    (table,) = tmp_path.rglob("scores.csv")
    assert [row["status"] for row in read_csv(table)] == ["ok"] * 3
    assert bool(list(tmp_path.rglob("*.records"))) == bool(out)


def test_a_line_cut_or_changed_anywhere_is_not_whole():
    line = records.Record({"video": "a\nb\udcff", "score": 1.5}, "stamp").line()
    assert records.is_whole(line) and records.Record.of_line(line).line() == line
    for n in range(len(line)):
        assert not records.is_whole(line[:n])
        assert not records.is_whole(line[:n] + b"\0" + line[n + 1 :])


def test_a_replaced_video_is_scored_again_and_a_copied_one_is_not(job, tmp_path):
    first, second, _ = clips(tmp_path / "clips", 3)
    a, b = first.read_bytes(), second.read_bytes()
    # Of one size and time, as `cp -p` or an archive may leave them.
    size = max(len(a), len(b)) + 8
    a, b = (data + (n := size - len(data)).to_bytes(4) + b"free" + bytes(n - 8) for data in (a, b))
    first.write_bytes(a)
    times = first.stat()
    job("clips", "--out=out")
    first.write_bytes(b)
    os.utime(first, ns=(times.st_atime_ns, times.st_mtime_ns))
    shutil.copytree(Path("clips").rename("moved"), "clips")
    assert job("clips", "--out=out") == ["0.mp4"]
    scores = [row["score"] for row in read_csv("out/scores.csv")]
    assert scores[0] == scores[1] != scores[2]


def test_other_settings_have_other_records(job, tmp_path, monkeypatch):
    clip(tmp_path / "a.mp4", count=6)
    for change in ("--layer=1", "--layer=2", "--precision=bfloat16", "--start=0.05"):
        assert job("a.mp4", "--out=out", change) == ["a.mp4"]
    assert job("a.mp4", "--out=out", f"--cache_dir={tmp_path}") == []
    load = store.load
    monkeypatch.setattr(store, "load", lambda *a: (load(*a)[0], {"sha256": "other"}))
    assert job("a.mp4", "--out=out") == ["a.mp4"]


def test_failures_are_tried_again_after_the_rest(job, tmp_path):
    a, b, c = clips(tmp_path, 3)
    a.rename("away")
    job(a, b, "--out=out", status=2)
    Path("away").rename(a)
    assert job(a, b, c, c, "--out=out") == ["2.mp4", "0.mp4"]
    assert [row["video"] for row in read_csv("out/scores.csv")] == list(map(str, (a, b, c, c)))


def test_results_stay_as_they_were_unless_all_new_ones_are_written(tmp_path):
    class Full:
        def __str__(self):
            raise OSError(errno.ENOSPC, "No space left on device")

    outputs.write_results(tmp_path, {"a.csv": [{"x": 1}], "b.csv": [{"x": 1}]}, {"run": 1})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(OSError, match="No space"):
        outputs.write_results(tmp_path, {"a.csv": [{"x": 2}], "b.csv": [{"x": Full()}]}, {"run": 2})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_another_commands_table_keeps_its_own_summary(tmp_path):
    outputs.write_csv(tmp_path / "ranking.csv", [{"x": 1}])
    outputs.write_json(tmp_path / "summary.json", {"videos": 4, "pools": 1})
    outputs.write_results(tmp_path, {"scores.csv": [{"x": 2}]}, {"videos": 2})
    assert read_json(tmp_path / "ranking.summary.json")["videos"] == 4
    outputs.write_results(tmp_path, {"ranking.csv": [{"x": 3}]}, {"videos": 3})
    summaries = {path.name: read_json(path) for path in tmp_path.glob("*.json")}
    assert summaries == {
        "scores.summary.json": {"videos": 2, "tables": ["scores.csv"]},
        "summary.json": {"videos": 3, "tables": ["ranking.csv"]},
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "video\nsub/é.mp4\n/data/b.mp4\n"),
        ("m.csv", "\ufeffMy clips;\r\nid;Video \r\n1;sub\\é.mp4\r\n;\r\n2; /data/b.mp4"),
        ("m.txt", '\ufeffsub/é.mp4 \r\n\r\n"/data/b.mp4"'),
    ],
)
def test_manifests_as_people_save_them(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert manifest.read(tmp_path / name) == [tmp_path / "sub/é.mp4", Path("/data/b.mp4")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.csv", b"a.mp4\nb.mp4\n", "columns: video"),
        ("m.csv", b"video,id\n,1\n", "line 2: no video"),
        ("m.txt", b"\n", "lists no videos"),
        ("m.txt", "a.mp4".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_manifest_gets_its_cause(job, name, content, message, capsys):
    Path(name).write_bytes(content)
    job(f"--manifest={name}", status=1)
    assert message in capsys.readouterr().err


def test_a_job_resumes_with_its_manifest_and_results_in_a_bucket(job, tmp_path):
    a, b, c = clips(tmp_path, 3)
    job(a, b, c, "--out=local")
    with buckets.in_memory() as bucket:
        arguments = ["--manifest=gs://b/list.csv", "--out=gs://b/out"]
        bucket.pipe_file("b/list.csv", f"video\n{a}\n{b}\n".encode())
        job(*arguments)
        bucket.pipe_file("b/list.csv", f"video\n{a}\n{b}\n{c}\n".encode())
        assert job(*arguments, "--shard_index=0", "--shard_count=2") == ["2.mp4"]
        assert job(*arguments, "--shard_index=1", "--shard_count=2") == []
        assert bucket.cat_file("b/out/scores.csv") == Path("local/scores.csv").read_bytes()
    assert not Path("gs:").exists()


def test_a_video_replaced_in_a_bucket_is_scored_again(job, tmp_path):
    a, b = clips(tmp_path, 2)
    with buckets.in_memory() as bucket:
        bucket.pipe({"b/clips/0.mp4": a.read_bytes(), "b/clips/1.mp4": b.read_bytes()})
        job("gs://b/clips", "--out=out")
        bucket.pipe(
            {"b/clips/0.mp4": b.read_bytes(), "b/clips/list.txt": b"0.mp4\ngs://b/clips/1.mp4"}
        )
        assert job("--manifest=gs://b/clips/list.txt", "--out=out") == ["0.mp4"]
    rows = read_csv("out/scores.csv")
    assert [row["video"] for row in rows] == ["gs://b/clips/0.mp4", "gs://b/clips/1.mp4"]
    assert rows[0]["score"] == rows[1]["score"] != ""


def test_tfds_shards_are_read_from_a_bucket(job, tmp_path, monkeypatch):
    pytest.importorskip("array_record")
    monkeypatch.setattr("geophys_jax.benchmarks.builders._VIDEOS_PER_SHARD", 2)
    for seed in range(3):
        trees.small_clip(tmp_path / f"HeldOut/Videos/{trees.name_of(seed)}.mp4", seed)
    assert prepare.main(["--benchmark=intphys2", "--split=HeldOut", "--data_dir=.", "--out=t"]) == 0
    job("t", "--out=local")
    with buckets.in_memory() as bucket:
        bucket.pipe({f"b/{p}": p.read_bytes() for p in Path("t").rglob("*") if p.is_file()})
        job("gs://b/t", "--out=out")
        assert job("gs://b/t", "--out=out") == []
    local = [row | {"video": f"gs://b/{row['video']}"} for row in read_csv("local/scores.csv")]
    assert read_csv("out/scores.csv") == local and len(local) == 3
