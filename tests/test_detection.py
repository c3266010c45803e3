"""Marking and metrics, on made-up scores."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from geophys_jax.benchmarks import detection, metrics, scenes
from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.report import detection as report
from geophys_jax.results import VideoScore


def preset(members=1, **options):
    made = [Member("dinov2-small", str(i + 1), Measurement("curvature")) for i in range(members)]
    return Preset("test", tuple(made), **options)


def evaluate(values, chosen, groups=None, **options):
    """`values` holds each pair's two videos' values, or None for one that failed."""
    pairs, scores = [], {}
    for i, both in enumerate(values):
        videos = Path(f"good{i}"), Path(f"bad{i}")
        pairs.append(Pair(*videos, {"group": groups[i]} if groups else {}))
        for video, value in zip(videos, both, strict=True):
            scores[video] = VideoScore(str(video), "corrupt")
            if value is not None:
                own = dict(zip(chosen.member_names, np.atleast_1d(value), strict=True))
                score = chosen.score(np.atleast_1d(value))
                scores[video] = VideoScore(str(video), "ok", score, measurements=own)
    return detection.evaluate(pairs, scores, chosen, **options)


def test_a_tie_is_half_and_a_failed_pair_is_wrong():
    rows, summary = evaluate([(1, 2), (3, 3), (2, 1), (1, None)], preset(), list("aaab"))
    assert [row["correct"] for row in rows] == [1, 0.5, 0, None]
    assert rows[3]["status"] == "corrupt"
    assert (summary["pairs"], summary["failed"], summary["ties"]) == (4, 1, 1)
    assert (summary["accuracy"], summary["accuracy_of_scored"]) == (0.375, 0.5)
    assert summary["macro_accuracy"] == 0.25
    assert summary["groups"]["b"]["failed"] == 1
    assert summary["auc"] == pytest.approx(7 / 12)


@pytest.mark.parametrize("members", [1, 3])
def test_nothing_scored_is_no_accuracy(members):
    _, summary = evaluate([(None, None)] * 6, preset(members))
    assert (summary["accuracy"], summary["auc"], summary["accuracy_of_scored"]) == (0, None, None)


def test_any_is_right_is_only_a_labelled_ceiling():
    noise = np.random.default_rng(0).uniform(1, 2, (600, 2, 4))
    _, summary = evaluate(noise, preset(4, vote="majority"))
    assert summary["ceilings"]["oracle_any"] == pytest.approx(15 / 16, abs=0.03)
    for accuracy in (summary["accuracy"], *summary["rules"].values(), *summary["members"].values()):
        assert accuracy == pytest.approx(0.5, abs=0.06)
    (row,) = (r for r in report.tables(summary, "test")["results"] if r["method"] == "oracle_any")
    assert "needs the label" in row["source"]


def test_scenes_that_a_preset_was_fitted_on_are_set_apart():
    values = [(1, 2), (1, 2), (2, 1)]
    _, summary = evaluate(values, preset(threshold=1.5), list("aab"), seen={Path("bad0")})
    assert summary["pairs_seen_in_fit"] == 2
    assert (summary["unseen"]["pairs"], summary["unseen"]["accuracy"]) == (1, 0)
    assert summary["single_video_accuracy"] == pytest.approx(2 / 3)
    assert any("WARNING" in line for line in report.notes(summary))


def test_a_shared_video_counts_once_in_the_auc():
    pairs = [Pair(Path(good), Path(bad)) for good, bad in ("ab", "ac", "ad", "ef")]
    scores = np.array([(0, 1), (0, 1), (0, 1), (2, 1)], float)
    marked = detection.Marked(pairs, np.ones(4), scores, scenes.find(pairs).names)
    assert marked.figures(marked.everything)["auc"] == 0.5


def test_intervals_resample_scenes_and_not_pairs():
    scene = np.repeat(np.arange(100), 20)
    low, high = metrics.mean((scene % 2).astype(float), scene).interval
    assert (low, high) == pytest.approx((0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05), abs=0.015)
    assert metrics.mean(np.ones(80), scene[:80]).interval is None


def test_the_auc_and_its_interval_match_a_plain_bootstrap():
    random = np.random.default_rng(1)
    scene, labels = np.repeat(np.arange(30), 6), np.tile([False, True], 90)
    scores = np.round(random.normal(size=180) + labels * random.normal(1, 1, 30)[scene], 1)
    estimate = metrics.auc(labels, scores, scene)
    assert estimate.value == pytest.approx(roc_auc_score(labels, scores))
    drawn = np.arange(180).reshape(30, 6)[random.integers(0, 30, (500, 30))].reshape(500, -1)
    plain = [roc_auc_score(labels[rows], scores[rows]) for rows in drawn]
    assert estimate.interval == pytest.approx(np.percentile(plain, [2.5, 97.5]), abs=0.02)


def test_pairs_that_share_a_video_are_one_scene():
    def find(column, names):
        listed = zip(("ab", "ac", "de", "fg"), names, strict=True)
        found = scenes.find([Pair(Path(v[0]), Path(v[1]), {column: n}) for v, n in listed])
        return "".join(found.names), found.source

    assert find("scene", "wxyY") == ("wwyy", "scene")
    assert find("group", "wxyz") == ("wwyz", "group")
    assert find("group", "wwww") == find("note", "wxyz") == ("aadf", "shared videos")


def test_names_are_escaped_in_the_documents():
    _, summary = evaluate([(1, 2)], preset(), ["a|b_c&d"])
    documents = report.documents(report.tables(summary, "test"), report.notes(summary))
    assert r"a\|b_c&d" in documents["table.md"]
    assert r"b\_c\&d" in documents["table.tex"]
