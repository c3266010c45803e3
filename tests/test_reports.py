import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import sklearn.metrics

from geophys_jax.cli import detect, merge, verify
from geophys_jax.report import detect_page, folder_scores, pages, score_page, stills
from perf import reports
from tests import buckets
from tests.browser import chromium, opened  # noqa: F401
from tests.jobs import clips, job  # noqa: F401
from tests.support import clip, read_csv
from tests.test_workers import stuck  # noqa: F401

# ruff: noqa: F811

HOSTILE = "<img src=x onerror=alert(1)>\"'" + os.fsdecode(b"\xff")
AS_TEXT = HOSTILE.replace("\udcff", "\\udcff")


def cells(page, table):
    rows = page.locator(f"{table} tbody tr").all()
    return [row.locator("td").all_inner_texts() for row in rows]


def pictures(page):
    """How many there are, once all are seen to have loaded."""
    widths = page.locator("img").evaluate_all("all => all.map((img) => img.naturalWidth)")
    assert all(widths)
    return len(widths)


def test_shards_merged_elsewhere_compare_the_folders_given(job, chromium, tmp_path, monkeypatch):
    folders = ["runs/one", "runs/two", HOSTILE]
    for seed in range(7):
        os.renames(clip(tmp_path / "a.mp4", seed, 6), f"{folders[max(seed - 4, 0)]}/{seed}/a.mp4")
    Path("runs/two/bad.mp4").touch()
    for index, status in enumerate((2, 0)):
        job(*folders, "--out=out", f"--shard_index={index}", "--shard_count=2", status=status)
    os.remove("out/report.html")
    monkeypatch.chdir("out")
    assert merge.main(["."]) == 2
    rows = [row for row in read_csv("scores.csv") if row["status"] == "ok"]
    scores = np.array([float(row["score"]) for row in rows])
    for row in rows:
        seconds, frame = float(row["suspicious_seconds"]), int(row["suspicious_frame"])
        assert seconds == pytest.approx(frame / 24, abs=1e-3)
    with opened(chromium, Path("report.html"), 360) as page:
        table = {row[0]: row for row in cells(page, "#folders")}
        assert set(table) == {"runs/one", "runs/two", AS_TEXT}
        low, high = scipy.stats.ttest_1samp(scores[:5], 0).confidence_interval()
        assert table["runs/one"][1] == f"{scores[:5].mean():.4g} [{low:.4g}, {high:.4g}]"
        assert table["runs/two"][-2:] == ["2", "1"]
        for end, place in (("#worst", scores.argmax()), ("#best", scores.argmin())):
            assert page.locator(f"{end} .name").first.inner_text() == rows[place]["video"]
        assert pictures(page) == 7 and cells(page, "#failures")[0][1] == "empty"


def test_detect_shows_its_mistakes(chromium, cheap_flags, tmp_path):
    clips(tmp_path, 3)
    lines = ["0.mp4,1.mp4,<script>alert(1)</script>", "1.mp4,0.mp4,b", "2.mp4,typo.mp4,b"]
    (tmp_path / "list.csv").write_text("\n".join(["plausible,implausible,group", *lines]))
    assert detect.main([f"--pairs={tmp_path}/list.csv", f"--out={tmp_path}", *cheap_flags]) == 2
    (wrong,) = [row for row in read_csv(tmp_path / "pairs.csv") if row["correct"] == "0"]
    with opened(chromium, tmp_path / "report.html", 360) as page:
        assert page.inner_text("h1") == "Right on 33.3% of 3 pairs"
        names = [Path(wrong[role]).name for role in ("plausible", "implausible")]
        assert page.locator("#mistakes .name").all_inner_texts() == names
        assert "<script>alert(1)</script>" in page.inner_text("main") and pictures(page) == 4
        assert page.locator("#roc polyline.ours").first.get_attribute("points")


def test_verify_shows_the_picks_and_the_curve(chromium, cheap_flags, tmp_path):
    videos = clips(tmp_path / "<b>pool", 3)
    truth = tmp_path / "truth.csv"
    truth.write_text("video,score\n" + "".join(f"{v},{10 * n}\n" for n, v in enumerate(videos)))
    flags = [str(videos[0].parent), f"--out={tmp_path}/out", *cheap_flags]
    assert verify.main([*flags, f"--truth={truth}"]) == 0
    pick = read_csv(tmp_path / "out/ranking.csv")[0]
    with opened(chromium, tmp_path / "out/report.html", 360) as page:
        assert cells(page, "#picks")[0][:3] == ["<b>pool", Path(pick["video"]).name, "3"]
        assert cells(page, "#worth")[0][3:6] == ["10", pick["truth"], "20"]
        points = page.locator("#worth polyline.ours").first.get_attribute("points")
        assert len(points.split()) == 3 and pictures(page) == 2


def test_a_report_reaches_a_bucket_with_pictures_from_it(job, tmp_path):
    with buckets.in_memory() as bucket:
        bucket.pipe({f"b/clips/{v.name}": v.read_bytes() for v in clips(tmp_path, 2)})
        for _ in range(2):
            job("gs://b/clips", "--out=gs://b/out")
        assert bucket.cat_file("b/out/report.html").count(b"data:image/jpeg") == 2
    assert not Path("gs:").exists()


def test_a_report_that_fails_costs_no_table_and_leaves_no_old_one(job, monkeypatch, capsys):
    first, second = clips(Path("clips"), 2)
    job(first, "--out=out")
    assert Path("out/report.html").exists()
    monkeypatch.setattr(score_page, "render", lambda *_: 1 / 0)
    job(first, second, "--out=out")
    assert len(read_csv("out/scores.csv")) == 2 and not Path("out/report.html").exists()
    assert "have no report" in capsys.readouterr().err


def test_no_page_but_its_own_commands_is_replaced(tmp_path):
    def write(kind):
        page = f'<meta name="geophys-report" content="{kind} 1">'
        return pages.write(tmp_path, kind, lambda: page).name

    assert [write("score"), write("explain")] == ["report.html"] * 2
    assert "score" in (tmp_path / "score.report.html").read_text()
    write("score")
    assert sorted(os.listdir(tmp_path)) == ["explain.report.html", "report.html"]
    (tmp_path / "report.html").write_text("mine")
    assert write("score") == "score.report.html"
    assert (tmp_path / "report.html").read_text() == "mine"


def test_bad_files_cost_only_their_own_thumbnails(stuck, tmp_path, monkeypatch):
    good = clip(tmp_path / "good.mp4")
    os.mkfifo(tmp_path / "pipe.mp4")
    bad = [tmp_path / "pipe.mp4", tmp_path / "gone.mp4", shutil.copy(__file__, tmp_path / "a.mp4")]
    assert stills.thumbnails([(good, 3)])[0]
    monkeypatch.setattr(stills, "THUMBNAIL_SECONDS", 3)
    found = stills.thumbnails([(good, 3), (good, 99), *((v, 0) for v in (*bad, stuck))])
    assert list(map(bool, found)) == [True] + [False] * 5


@pytest.mark.parametrize("command", ["score", "detect", "verify"])
def test_a_page_stays_small_with_many_videos_folders_and_failures(command):
    few, many = (len(getattr(reports, command)(count, [])()) for count in (1000, 10_000))
    assert many < min(1.5 * few, 80_000)


def test_the_roc_curve_is_scikit_learns():
    scores = np.random.default_rng(0).integers(0, 9, (40, 2)) + np.array([0.0, 2.0])
    scores[1::2, 0] = scores[::2, 0]  # Two pairs share each plausible video.
    rows = [
        {"plausible": n // 2, "implausible": n, "plausible_score": a, "implausible_score": b}
        for n, (a, b) in enumerate(scores)
    ]
    once = np.append(scores[::2, 0], scores[:, 1])
    expected = sklearn.metrics.roc_curve(np.arange(60) >= 20, once, drop_intermediate=False)
    np.testing.assert_allclose(detect_page.roc(rows), expected[:2], atol=1e-12)


@pytest.mark.parametrize("hits", [0, 3, 12])
def test_the_share_called_implausible_has_wilsons_interval(hits):
    found = folder_scores.figures(np.arange(12.0), np.ones(12), 11.5 - hits)["flagged"]
    expected = scipy.stats.binomtest(hits, 12).proportion_ci(method="wilson")
    assert found.interval == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("parents", "given", "expected"),
    [
        (["g/a/1", "g/a/2", "g/ab/1"], ["g"], ["g/a", "g/a", "g/ab"]),
        (["", "a/1"], [], [".", "a"]),
        (["gs://b/x", "gs://b/y/1"], [], ["gs://b/x", "gs://b/y"]),
    ],
)
def test_folders_are_compared_where_their_paths_first_differ(parents, given, expected):
    assert folder_scores.labels(parents, given) == expected
