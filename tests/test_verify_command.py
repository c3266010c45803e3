from pathlib import Path

import cv2
import numpy as np
import pytest

from geophys_jax import files, score_tables
from geophys_jax.benchmarks.demo import write_video
from geophys_jax.benchmarks.physics_iq import submission
from geophys_jax.cli import verify
from geophys_jax.errors import GeoPhysError
from geophys_jax.report import export
from geophys_jax.video.pool_folders import Pool, find_pools
from geophys_jax.weights import store
from tests.support import clip, frames, read_csv, read_json

VIEW = "0001_perspective-left_trimmed-ball-ramp"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(cheap_flags):
    return lambda *arguments: verify.main([*arguments, "--out=out", "--nocache", *cheap_flags])


def touch(*names):
    """Files that differ. A name that ends in a slash is an empty folder."""
    for name in names:
        Path(f"{name}.").parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            Path(name).mkdir(exist_ok=True)
        else:
            Path(name).write_text(name)


def found(*paths):
    pools = submission.split_by_view(find_pools(paths, [Path("root/out")]))
    return {pool.label: list(map(str, pool.videos)) for pool in pools}


def test_a_root_of_pools_names_its_empty_ones():
    touch("root/a/10.mp4", "root/a/2.mp4", "root/a/logs/", "root/b/", "root/out/", "root/c/d/1.mov")
    assert found("root", "root/a", "absent") == {
        "root/a": ["root/a/2.mp4", "root/a/10.mp4"],
        "root/c/d": ["root/c/d/1.mov"],
        "root/b": ["root/b"],
        "absent": ["absent"],
    }


def test_frame_folders_and_loose_files_are_candidates():
    touch(*(f"pool/{name}/{n}.png" for name in "ab" for n in range(4)), "pool/c/", "x/1.mp4")
    assert found("pool") == {"pool": ["pool/a", "pool/b", "pool/c"]}
    assert found("pool/a", "pool/b") == {"pool": ["pool/a", "pool/b"]}
    assert found("pool/a", "x/1.mp4", "gone.mp4") == {"files": ["pool/a", "x/1.mp4", "gone.mp4"]}


def test_videos_named_after_views_compete_by_view():
    other = "0002_perspective-center_trimmed-ball-ramp"
    touch(*(f"{seed}/{view}.mp4" for seed in "ab" for view in (VIEW, other)))
    assert found("a", "b") == {view: [f"a/{view}.mp4", f"b/{view}.mp4"] for view in (VIEW, other)}


def test_ragged_pools_with_failures_and_decoys(run, monkeypatch):
    for seed, name in enumerate(("a/x", "a/y", f"{VIEW}/z")):
        clip(Path(f"root/{name}.mp4"), seed)
    write_video(Path("root/a/frozen.mp4"), [frames()[0]] * 12)
    touch("root/a/broken.mp4", "root/empty/")
    before = {path: files.sha256(path) for path in Path("root").rglob("*.mp4")}
    loads, load = [], store.load
    monkeypatch.setattr(store, "load", lambda *args: loads.append(1) or load(*args))

    assert run("root", "absent", "--export=picks") == 2
    rows = read_csv("out/ranking.csv")
    assert list(rows[0])[:5] == ["pool", "video", "rank", "score", "status"]
    best, second, frozen, broken = (row for row in rows if row["pool"] == "root/a")
    assert [row["rank"] for row in (best, second, frozen, broken)] == ["1", "2", "3", ""]
    assert float(best["margin"]) == pytest.approx(float(second["score"]) - float(best["score"]))
    assert (frozen["held_back"], float(frozen["motion"])) == ("frozen", 0)
    assert [row["status"] for row in rows[-2:]] == ["empty", "missing"]
    assert {path.name: files.sha256(path) for path in Path("picks").iterdir()} == {
        "a.mp4": before[Path(best["video"])],
        f"{VIEW}.mp4": before[Path(f"root/{VIEW}/z.mp4")],
    }
    assert before == {path: files.sha256(path) for path in Path("root").rglob("*.mp4")}
    summary = read_json("out/summary.json")
    assert [summary[key] for key in ("pools", "picks", "videos", "failed")] == [4, 2, 7, 3]
    assert summary["export"]["wrong_durations"] == {f"picks/{VIEW}.mp4": 0.5}
    assert summary["settings"]["rules"]["guard"] is True and len(loads) == 1


def test_names_and_order_do_not_change_the_pick(run):
    for pool, seeds in (("a", (0, 1, 2)), ("b", (2, 0, 1)), ("c", (1, 2, 0))):
        for place, seed in enumerate(seeds):
            clip(Path(f"root/{pool}/{place}.mp4"), seed, count=6)
    assert run("root", "--agreement", "--export=picks") == 0
    assert len({files.sha256(path) for path in Path("picks").iterdir()}) == 1


def test_a_time_range_leaves_out_conditioning_frames(run):
    lead_in = frames(0, 6)
    write_video(Path("pool/stops.mp4"), [*lead_in, *[lead_in[-1]] * 6], 12)
    Path("pool/moves").mkdir()
    for number, frame in enumerate(frames(0, 12)):
        cv2.imwrite(f"pool/moves/{number}.png", frame)
    assert run("pool", "--start=0.5", "--fps=12", "--export=picks") == 0
    rows = read_csv("out/ranking.csv")
    assert [(row["held_back"], row["frames_used"]) for row in rows] == [("", "6"), ("frozen", "6")]
    assert len(list(Path("picks/pool").iterdir())) == 12


def test_outside_scores_change_the_pick_and_the_export_follows(run):
    videos = [clip(Path(f"pool/{seed}.mp4"), seed, count=6) for seed in range(2)]
    Path("mine.csv").write_text("video,reward\n0.mp4,1\n1.mp4,2\n")
    fuse = ["--scores=mine.csv", "--scores_column=reward", "--scores_weight=2", "--export=picks"]
    for better, winner in (("higher", 1), ("lower", 0)):
        assert run("pool", f"--better={better}", *fuse) == 0
        assert Path("picks/pool.mp4").read_bytes() == videos[winner].read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "at least one folder"),
        (["absent"], "Found no videos"),
        (["pool", "--scores=mine.csv"], "--scores needs --better"),
        (["pool", "--scores=mine.csv", "--better=up"], "higher or lower"),
        (["pool", "--truth=out/ranking.csv"], "would overwrite"),
        (["pool", "--benchmark=physics_iq"], "--data_dir"),
        (["pool", "--export=pool"], "is an input"),
        (["pool", "--export=mine.csv"], "Cannot export"),
        (["pool", "--export=taken"], "would overwrite"),
        (["pool", "other/pool", "--export=picks"], "same name"),
    ],
)
def test_mistakes_stop_the_run_before_any_work(run, arguments, message, capsys, monkeypatch):
    touch("pool/a.mp4", "other/pool/a.mp4", "taken/pool.mp4")
    Path("mine.csv").write_text("video,score\na.mp4,1\n")
    monkeypatch.delattr(store, "load")
    assert run(*arguments) == 1
    assert message in capsys.readouterr().err


def test_export_uses_the_evaluators_name_and_replaces_only_an_earlier_pick():
    prompt = VIEW.replace("_trimmed", "_take-1_trimmed")
    touch(f"{prompt}/a.MP4", f"{prompt}/b.mov")
    (pool,) = find_pools([prompt])
    for index, suffix in ((1, "mov"), (0, "mp4")):
        export.check(Path("picks"), [pool])
        export.copy_pick(Path("picks"), pool, index)
        assert [path.name for path in Path("picks").iterdir()] == [f"{VIEW}.{suffix}"]


def test_export_never_replaces_an_input_that_is_linked_from_a_pool():
    touch("picks/pool.mp4", "pool/")
    Path("pool/a.mp4").symlink_to("../picks/pool.mp4")
    with pytest.raises(GeoPhysError, match="is an input"):
        export.check(Path("picks"), find_pools(["pool"]))


def read_scores(text):
    touch("root/p/c_0.mp4", "root/p/c_1.mp4", "root/q/c_0.mp4", "tables/")
    Path("tables/t.csv").write_text(text, encoding="utf-8")
    pools = [*find_pools(["root"]), Pool("absent", "absent", [Path("absent")])]
    return np.concatenate(score_tables.read_scores(Path("tables/t.csv"), pools))[:3]


@pytest.mark.parametrize(
    "text",
    [
        "video,score\nroot/p/c_0.mp4,1.5\nc_1.mp4,-2\nq/c_0,\nelsewhere.mp4,x",
        "pool,video,score\np,c_0.mp4,1.5\nroot/p,c_1,-2e0\nq,c_0.mp4,NaN",
        "video,score\n../root/p/c_0.mp4,1.5\nroot\\p\\c_1.mp4,-2\n../root/q/c_0.mp4,#N/A",
        "\ufeffRewards\nVideo;Score\np/c_0.mp4;1,5\np/c_1.mp4;\N{MINUS SIGN}2\nq/c_0.mp4;",
        "scenario_id,cand_000,cand_001\np,1.5,-2\nq,,7\nr,1,1",
    ],
)
def test_score_tables_as_users_write_them(text):
    np.testing.assert_array_equal(read_scores(text), [1.5, -2, np.nan])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,score\nc_0.mp4,1", "line 2: this could be"),
        ("video,score\np/c_0.mp4,1", "no value for 2 candidate"),
        ("video,score\nc_1.mp4,1\np/c_1.mp4,2", "lines 2 and 3 differ"),
        ("video;score\nc_1.mp4;1,234", "'1,234' is not a plain number"),
        ("clip,reward\nc_1.mp4,1", "video, score"),
    ],
)
def test_doubtful_score_tables_are_refused(text, message):
    with pytest.raises(GeoPhysError, match=message):
        read_scores(text)


def test_help_does_not_import_jax(run_binary):
    done = run_binary("verify", "--help", PYTHONPROFILEIMPORTTIME="1")
    assert "--export" in done.stdout and "absl" in done.stderr and " jax\n" not in done.stderr


def test_an_export_among_the_inputs_is_not_a_pool_next_time(cheap_flags, tmp_path):
    for seed in range(2):
        clip(tmp_path / "prompt" / f"{seed}.mp4", seed, count=5)
    flags = [f"--export={tmp_path / 'picks'}", f"--out={tmp_path / 'out'}", *cheap_flags]
    assert [verify.main([str(tmp_path), *flags]) for _ in range(2)] == [0, 0]
    assert len(read_csv(tmp_path / "out" / "ranking.csv")) == 2
