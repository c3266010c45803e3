import itertools
import shutil
import tracemalloc

import numpy as np
import pytest

from geophys_jax.benchmarks import best_of_n
from geophys_jax.benchmarks.demo import write_video
from geophys_jax.benchmarks.physics_iq import frames, measuring, metrics, names, scores
from geophys_jax.benchmarks.physics_iq.frames import Source
from geophys_jax.benchmarks.physics_iq.ground_truth import GroundTruth
from geophys_jax.benchmarks.physics_iq.masks import MotionMasks
from geophys_jax.benchmarks.physics_iq.metrics import Metrics
from geophys_jax.cli import verify
from geophys_jax.errors import GeoPhysError
from geophys_jax.video.decode import VideoFile
from tests import physics_iq_tree as tree
from tests.support import read_csv, read_json

IOUS = ("spatiotemporal_iou", "spatial_iou", "weighted_spatial_iou")


@pytest.fixture(scope="module")
def reference(shared):
    return read_json(shared / "reference/physics_iq.json")


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    tree.write_takes(folder / "physics-IQ-benchmark")
    return folder


@pytest.fixture
def run(cheap_flags, tmp_path):
    def run(*arguments):
        flags = ["--benchmark=physics_iq", f"--out={tmp_path / 'out'}", "--nocache", *cheap_flags]
        return verify.main([*flags, *map(str, arguments)])

    return run


@pytest.mark.parametrize(
    ("sample", "masks"),
    [
        ("sample4", "masks_in_memory"),
        ("sample6", "masks_in_memory"),
        ("sample4", "official_lossy_masks"),
    ],
)
def test_metrics_match_the_official_evaluator(shared, reference, sample, masks):
    case = reference["samples"][sample]
    real, generated = (
        frames.read(
            Source(shared / f"data/physics_iq/{sample}/{kind}.mp4", case["fps"]),
            case["fps"],
            lossy_masks=masks == "official_lossy_masks",
        )
        for kind in ("real", "generated")
    )
    found = metrics.compare(real, generated)
    for name in IOUS:
        assert found.means()[name] == pytest.approx(case[masks][name], abs=1e-4)
    assert found.means()["mse"] == pytest.approx(case[masks]["mse"], abs=1e-6)
    assert found.iou_per_frame == pytest.approx(case[masks]["iou_per_frame"], abs=1e-4)
    assert found.mse_per_frame == pytest.approx(case["mse_per_frame"], abs=1e-6)


def test_masks_match_the_official_ones_in_every_frame(shared, reference):
    counts = reference["samples"]["sample4"]["masks_in_memory"]["active_pixels_per_frame_full_size"]
    video, mask_of = VideoFile(shared / "data/physics_iq/sample4/real.mp4"), MotionMasks()
    assert [np.count_nonzero(mask_of(f)) for _, f in video.frames(range(40))] == counts["real"]


def test_the_original_score_matches_the_official_one(reference):
    case = reference["final_score"]
    keys = ("iou_per_frame", "spatial_iou", "weighted_spatial_iou", "mse_per_frame")
    views = [Metrics(*(row[key] for key in keys)) for row in case["table"]]
    variances = [Metrics(*(row[f"variance_{key}"] for key in keys)) for row in case["table"]]
    assert scores.original(views, variances) == case["score"]
    assert scores.original(views[:3], variances[:3]) == case["score_scene_a_only"]
    assert scores.original(variances, views) == case["score_with_metrics_and_variances_swapped"]
    wrong = [view._replace(mse_per_frame=[0.9] * 3) for view in views]
    assert scores.original(wrong, variances) == case["score_with_every_mse_per_frame_set_to_0_9"]


def test_the_verified_score_clips_each_ratio_of_each_view():
    variance = Metrics([0.5], 0.5, 0.4, [0.01])
    mixed, perfect = Metrics([0.25], 0.9, 0.1, [0.04]), Metrics([1.0], 1.0, 1.0, [0.0])
    assert scores.verified([mixed], [variance]) == pytest.approx(25 * (0.5 + 1 + 0.25 + 0.25))
    assert scores.verified([mixed, perfect], [variance] * 2) == pytest.approx(75)


def test_resampling_blends_neighbours_and_truncates():
    ramp = [np.full((2, 2, 3), level, np.uint8) for level in (0, 10, 21, 30, 200)]
    assert [f[0, 0, 0] for f in frames.resample(ramp, 5, 4)] == [0, 13, 27, 200]
    assert [f[0, 0, 0] for f in frames.resample(ramp[:2], 2, 3)] == [0, 5, 10]
    assert all(a is b for a, b in zip(frames.resample(ramp, 5, 5), ramp, strict=True))


def test_memory_does_not_grow_with_the_number_of_frames(tmp_path):
    def peak(fps):
        video = tmp_path / f"{fps}.mp4"
        write_video(video, (np.full((360, 640, 3), t, np.uint8) for t in range(5 * fps)), fps)
        tracemalloc.start()
        spool = frames.Spool(frames.read(Source(video, fps), fps), tmp_path)
        metrics.compare(spool, frames.read(Source(video, fps), fps))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(16) < 1.2 * peak(2)


def test_names_of_the_real_descriptions(shared):
    rows = read_csv(shared / "data/physics_iq/descriptions.csv")
    views = [names.parse(row["scenario"]) for row in rows]
    first_takes = [(view, row) for view, row in zip(views, rows, strict=True) if view.take == 1]
    assert [view.id for view, _ in first_takes] == names.all_ids()
    assert all(f"{view.name}.mp4" == row["generated_video_name"] for view, row in first_takes)


def test_takes_are_brought_to_the_candidates_rate(tmp_path):
    truth = GroundTruth(tree.write_takes(tmp_path / "data", fps=30))
    write_video(tmp_path / "same.mp4", tree.throw(1, fps=8), 8)
    (result,) = measuring.measure_view(truth, "0001", [Source(tmp_path / "same.mp4", 8)])
    assert len(result.metrics.iou_per_frame) == len(result.variance.iou_per_frame) == 40
    assert result.metrics.means()["spatiotemporal_iou"] > 0.85


def test_the_benchmarks_own_masks_are_used_and_the_cache_notices(tmp_path):
    root = tree.write_takes(tmp_path / "data")
    candidate = [Source(tree.take_path(root, 1, 1), 4)]

    def measure():
        return measuring.measure_view(GroundTruth(root), "0001", candidate, cache_dir=tmp_path)[0]

    first = measure()
    assert first.metrics.spatial_iou == 1 and measure() == first
    assert len(list(tmp_path.glob("physics-iq-*/*/*.json"))) == 2
    nothing = np.zeros((20, 96, 128, 3), np.uint8)
    write_video(tree.take_path(root, 1, 1, kind="video-masks"), nothing, 4)
    assert measure().metrics.spatial_iou == 0


def test_a_copy_without_take_2_or_without_takes_is_refused(tmp_path):
    with pytest.raises(GeoPhysError, match="no split-videos"):
        GroundTruth(tmp_path)
    tree.take_path(tree.write_takes(tmp_path), 2, 2).unlink()
    with pytest.raises(GeoPhysError, match=r"take 2.*0002"):
        GroundTruth(tmp_path).check_takes(["0001", "0002"])


def test_a_run_scores_exports_and_compares_with_the_oracle(run, data_dir, tmp_path):
    pools = tree.write_pools(tmp_path / "pools")
    assert run(pools, f"--data_dir={data_dir}", f"--export={tmp_path / 'picks'}") == 0
    summary = read_json(tmp_path / "out/summary.json")
    figures, original = summary["physics_iq"], summary["selection"]["original"]
    assert (figures["views"], figures["missing_ids"], figures["complete"]) == (3, [], False)
    assert figures["original_score"] == pytest.approx(original["picked"], abs=0.005)
    assert original["oracle"] == 100
    verified = summary["selection"]["verified"]
    assert figures["verified_score"] == pytest.approx(verified["picked"])
    assert verified["first"] < verified["random"] < verified["oracle"] == pytest.approx(100)
    rows = read_csv(tmp_path / "out/physics_iq.csv")
    assert [float(row["mse"]) == 0 for row in rows] == [False, False, True] * 3
    assert not any(row["picked"] == "True" for row in rows[1::3])
    exported = sorted(path.name for path in (tmp_path / "picks").iterdir())
    assert exported == [f"{tree.name(number)}.mp4" for number in (1, 2, 3)]
    assert (tmp_path / "out/curve.png").stat().st_size > 0

    # The exported folder is a submission: one video for each view.
    assert run(tmp_path / "picks", f"--data_dir={data_dir}") == 0
    again = read_json(tmp_path / "out/summary.json")["physics_iq"]
    assert again["verified_score"] == figures["verified_score"]


def test_missing_and_surplus_ids_and_wrong_durations_are_named(run, data_dir, tmp_path, capsys):
    folder = tmp_path / "generated"
    write_video(folder / "0001_long.mp4", tree.throw(1, seconds=6), 4)
    write_video(folder / "0002_short.mp4", tree.throw(2, seconds=4), 4)
    write_video(folder / "0199_take_two.mp4", tree.throw(1), 4)
    assert run(folder, f"--data_dir={data_dir}") == 2
    figures = read_json(tmp_path / "out/summary.json")["physics_iq"]
    assert (figures["missing_ids"], figures["surplus_ids"]) == (["0003"], ["0199"])
    assert sorted(figures["wrong_durations"].values()) == [4, 6]
    assert (figures["views"], figures["unmeasured_ids"]) == (1, ["0002"])
    said = capsys.readouterr().out
    assert all(text in said for text in ("0003", "0199", "0001_long.mp4 (6 s)", "do not compare"))
    assert len(list(folder.glob("*_[lst]*.mp4"))) == 3


def test_conditioning_frames_are_left_out_of_the_metrics(run, data_dir, tmp_path):
    write_video(tmp_path / "generated/0001.mp4", tree.throw(2, seconds=3) + tree.throw(1), 4)
    run(tmp_path / "generated", f"--data_dir={data_dir}", "--start=3")
    figures = read_json(tmp_path / "out/summary.json")["physics_iq"]
    assert figures["wrong_durations"] == {}
    assert figures["metrics"]["spatiotemporal_iou"] > 0.9


def test_a_damaged_take_costs_only_its_view(run, data_dir, tmp_path):
    root = shutil.copytree(data_dir / "physics-IQ-benchmark", tmp_path / "data")
    tree.take_path(root, 2, 2).write_bytes(b"")
    for number in (1, 2, 3):
        write_video(tmp_path / f"generated/{tree.name(number)}.mp4", tree.throw(number), 4)
    assert run(tmp_path / "generated", f"--data_dir={root}") == 2
    figures = read_json(tmp_path / "out/summary.json")["physics_iq"]
    assert (figures["views"], figures["unmeasured_ids"]) == (2, ["0002"])


def test_pools_that_fit_no_view_are_refused_before_any_work(run, data_dir, tmp_path, capsys):
    write_video(tmp_path / "pools/prompt/a.mp4", tree.throw(1), 4)
    assert run(tmp_path / "pools", f"--data_dir={data_dir}") == 1
    (tmp_path / "pools/prompt").rename(tmp_path / "pools/0001_perspective-left_trimmed-other")
    assert run(tmp_path / "pools", f"--data_dir={data_dir}") == 1
    said = capsys.readouterr().err
    assert "must start with an id" in said and tree.name(1) in said
    assert not (tmp_path / "out").exists()


def test_the_authors_table_judges_the_picks_without_changing_them(run, tmp_path):
    pools, table = tree.write_pools(tmp_path / "pools", (1,)), tmp_path / "table.csv"
    rankings = []
    for values in ("10,20,138.84", "138.84,20,10"):
        table.write_text(f"scenario_id,cand_000,cand_001,cand_002\n{tree.name(1)},{values}\n")
        assert run(pools, f"--truth={table}") == 2  # 197 ids are missing.
        rows = read_csv(tmp_path / "out/ranking.csv")
        judged = read_json(tmp_path / "out/summary.json")["selection"]["table"]
        assert (judged["oracle"], judged["picked"]) == (138.84, float(rows[0]["truth"]))
        assert judged["first"] == float(values.split(",")[0])
        rankings.append([row["video"] for row in rows])
    assert rankings[0] == rankings[1]


def test_the_curve_is_the_mean_over_all_subsets():
    truth, order = np.array([3.0, 9, 1, 7, 4]), [3, 0, 1, 4, 2]
    curve = best_of_n.curve([best_of_n.Outcome(order, truth, np.arange(5.0))])
    assert [point["n"] for point in curve] == [1, 2, 3, 4, 5]
    for point in curve:
        subsets = np.array(list(itertools.combinations(order, point["n"])))
        assert point["picked"] == pytest.approx(truth[subsets[:, 0]].mean())
        assert point["oracle"] == pytest.approx(truth[subsets].max(1).mean())
        assert point["picked_motion"] == pytest.approx(subsets[:, 0].mean())


def test_baselines_over_ragged_pools_with_gaps():
    truth = {0: np.array([1.0, 3, 2]), 1: np.array([np.nan, 4, 8]), 2: np.array([np.nan, 5])}
    rankings, motions = [[1, 2, 0], [2, 1, 0], [0, 1]], [np.array([1.0, 2, 6])] * 2 + [np.ones(2)]
    summaries, curve = best_of_n.assess({"table": truth}, rankings, motions)
    expected = {"pools": 2, "pools_left_out": 1, "first": 2.5, "random": 4, "picked": 5.5}
    expected |= {"oracle": 5.5, "spearman": 1, "gain_standard_error": 0.5}
    assert summaries["table"] == pytest.approx(expected)
    assert (curve[0]["picked"], curve[-1]["picked"]) == pytest.approx((4, 5.5))
    assert best_of_n.motion_of_picks(rankings, motions) == pytest.approx(
        {"picked": 3, "pool": 7 / 3, "calmer_than": 1 / 3}
    )
