import dataclasses
import json
import shutil

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from geophys_jax.backbones.readouts import Readout
from geophys_jax.benchmarks import measured, metrics
from geophys_jax.cli import calibrate, detect, score
from geophys_jax.decision import calibration, logistic, pairs, preset_files, recipes
from geophys_jax.decision.calibration import Examples
from geophys_jax.errors import GeoPhysError
from tests import trees
from tests.support import read_csv, read_json

CANDIDATES = measured.grid(
    measured.every_layer(recipes.resolve(backbone="dinov2-small")), recipes.resolve()
)


def place(layer, signal, candidates=CANDIDATES):
    return candidates.member_names.index(f"dinov2-small_{layer}_{signal}")


def noise(seed=0, count=120, scenes=12, candidates=CANDIDATES):
    values = np.random.default_rng(seed).normal(10, 1, (2, count, len(candidates.members)))
    return Examples(*values, np.arange(count) % scenes)


def accuracy(lean):
    return metrics.credit(lean).mean()


def own_accuracy(examples, method):
    fitted = calibration.calibrate(examples, CANDIDATES, method)
    return accuracy(fitted.scores(examples.implausible) - fitted.scores(examples.plausible))


def test_the_logistic_fit_matches_scikit_learn():
    random = np.random.default_rng(0)
    x, importance = random.normal(size=(90, 7)), random.uniform(0.5, 2, 90)
    labels = x[:, 0] + random.normal(size=90) > 0
    theirs = LogisticRegression(C=1 / (0.05 * importance.sum()), fit_intercept=False, tol=1e-9)
    expected = theirs.fit(x, labels, sample_weight=importance).coef_[0]
    np.testing.assert_allclose(logistic.fit(x, labels, importance, 0.05), expected, atol=2e-3)


def test_the_paper_takes_the_layer_by_curvature_and_then_its_best_signal():
    examples = noise()
    examples.implausible[:, place(7, "curvature")] += 1
    examples.implausible[:, place(7, "acceleration")] += 3
    examples.implausible[:, place(2, "speed_variation")] += 9
    preset = calibration.calibrate(examples, CANDIDATES, "paper").preset
    assert preset.member_names == ["dinov2-small_7_acceleration"]
    assert preset.scales[0] == pytest.approx((3**2 + 2) ** 0.5, rel=0.1)  # RMS, not centred.
    assert preset.threshold * preset.scales[0] == pytest.approx(11.5, abs=0.5)


def test_the_paper_takes_a_member_from_each_backbone():
    readouts = [Readout("dinov2-small", "1"), Readout("vonenet", "vone_block")]
    candidates = measured.grid(readouts, CANDIDATES)
    preset = calibration.calibrate(noise(candidates=candidates), candidates, "paper").preset
    assert [member.backbone for member in preset.members] == ["dinov2-small", "vonenet"]
    assert preset.vote == "majority"


def test_a_fit_learns_signs_whatever_the_units_and_survives_its_file(tmp_path):
    examples = noise()
    up, down = place(3, "curvature"), place(9, "acceleration")
    examples.implausible[:, up] += 2
    examples.implausible[:, down] -= 2
    for values in examples[:2]:
        values[:, down] *= 1e6
        values[:, 0] = 0
    assert accuracy(calibration.cross_validate(examples, CANDIDATES, "fit").lean) > 0.85
    preset = calibration.calibrate(examples, CANDIDATES, "fit").preset
    assert (preset.weights.argmax(), preset.weights.argmin(), preset.weights[0]) == (up, down, 0)

    (tmp_path / "p.json").write_text(json.dumps(preset_files.to_json(preset)))
    assert preset_files.read(tmp_path / "p.json") == preset
    verdicts = pairs.decide(examples.plausible, examples.implausible, preset)
    swapped = pairs.decide(examples.implausible, examples.plausible, preset)
    np.testing.assert_array_equal(swapped.lean, -verdicts.lean)
    assert np.mean(verdicts.confidence**2) == pytest.approx(1)
    assert accuracy(verdicts.z[:, down]) > 0.85


@pytest.mark.parametrize(("method", "flattered"), [("paper", 0.58), ("fit", 0.85)])
def test_shuffled_labels_come_out_at_chance(method, flattered):
    held_out, own = [], []
    for seed in range(10):
        good, bad, scenes = noise(seed, count=60, scenes=4)
        bad[:, ::3] += 1
        swap = np.random.default_rng(seed).permutation(60)[:, None] < 30
        shuffled = Examples(np.where(swap, bad, good), np.where(swap, good, bad), scenes)
        held_out.append(accuracy(calibration.cross_validate(shuffled, CANDIDATES, method).lean))
        own.append(own_accuracy(shuffled, method))
    assert np.mean(held_out) == pytest.approx(0.5, abs=0.06)
    assert np.mean(own) > flattered  # What a leak would have reported.


@pytest.mark.parametrize("method", calibration.METHODS)
def test_a_scene_has_no_say_in_the_preset_that_judges_it(method):
    examples = noise(count=40, scenes=4)
    before = calibration.cross_validate(examples, CANDIDATES, method)
    examples.implausible[examples.scenes == 0, place(5, "curvature")] += 100
    after = calibration.cross_validate(examples, CANDIDATES, method)
    (fold,) = set(before.fold[examples.scenes == 0])
    same = [a == b for a, b in zip(before.presets, after.presets, strict=True)]
    assert same == [number == fold for number in range(4)]


def test_the_threshold_weighs_the_classes_alike():
    assert calibration.best_threshold(np.array([1.0, 2]), np.array([4.0, 9])) == 3
    assert calibration.best_threshold(np.array([2.0]), np.array([0.0, 1, 1, 4, 5, 6])) == 3
    assert calibration.best_threshold(np.ones(2), np.ones(3)) == 1


def test_weights_are_checked():
    member = dataclasses.replace(CANDIDATES.members[0], weight=1.0)
    with pytest.raises(GeoPhysError, match="need scales"):
        dataclasses.replace(CANDIDATES, members=(member,))
    with pytest.raises(GeoPhysError, match="every member"):
        dataclasses.replace(CANDIDATES, members=(member, CANDIDATES.members[1]))
    with pytest.raises(GeoPhysError, match="must be a number"):
        dataclasses.replace(member, weight="1")


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    return trees.pairs_file(tmp_path_factory.mktemp("pairs"))


@pytest.mark.parametrize("method", calibration.METHODS)
def test_the_preset_gives_other_commands_what_was_fitted(
    method, listing, cheap_flags, tmp_path, capsys
):
    arguments = [f"--pairs={listing}", f"--method={method}", f"--out={tmp_path}", *cheap_flags]
    assert calibrate.main(arguments) == 0
    held_out, rows = (
        read_json(tmp_path / "summary.json")["held_out"],
        read_csv(tmp_path / "held_out.csv"),
    )
    assert len({row["fold"] for row in rows}) == 6
    assert held_out["accuracy"] == np.mean([float(row["correct"]) for row in rows])
    assert f"{100 * held_out['accuracy']:.1f} [" in capsys.readouterr().out

    flags = [f"--preset={tmp_path / 'preset.json'}", *cheap_flags[2:]]
    assert detect.main([f"--pairs={listing}", f"--out={tmp_path / 'd'}", *flags]) == 0
    assert read_json(tmp_path / "d/summary.json")["pairs_seen_in_fit"] == 6
    found = read_csv(tmp_path / "d/pairs.csv")
    leans = [float(row["implausible_score"]) - float(row["plausible_score"]) for row in found]
    assert np.mean(np.square(leans)) == pytest.approx(1, rel=1e-3)

    assert score.main([str(listing.parent), f"--out={tmp_path / 's'}", *flags]) == 0
    threshold = read_json(tmp_path / "preset.json")["threshold"]
    scored = read_csv(tmp_path / "s/scores.csv")
    assert {(float(row["score"]) > threshold, row["verdict"]) for row in scored} == {
        (True, "implausible"),
        (False, "plausible"),
    }


def test_a_failed_pair_stays_in_the_figure(listing, cheap_flags, tmp_path):
    folder = shutil.copytree(listing.parent, tmp_path / "copy")
    (folder / "bad2.mp4").unlink()
    assert calibrate.main([f"--pairs={folder}/pairs.csv", f"--out={tmp_path}", *cheap_flags]) == 2
    summary = read_json(tmp_path / "summary.json")
    assert (summary["pairs"], summary["failed"]) == (6, 1)
    assert summary["held_out"]["accuracy"] == pytest.approx(5 / 6)
    assert read_csv(tmp_path / "held_out.csv")[2]["status"] == "missing"


def test_a_copy_under_another_name_is_no_new_scene(listing, cheap_flags, tmp_path, capsys):
    folder = listing.parent
    shutil.copy(folder / "good0.mp4", tmp_path / "copy.mp4")
    rows = [
        [folder / "good0.mp4", folder / "bad0.mp4", "a"],
        ["copy.mp4", folder / "bad1.mp4", "b"],
    ]
    path = trees.write_rows(tmp_path / "two.csv", ["plausible", "implausible", "scene"], rows)
    assert calibrate.main([f"--pairs={path}", f"--out={tmp_path}", *cheap_flags]) == 1
    assert "takes at least two" in capsys.readouterr().err
    assert not (tmp_path / "preset.json").exists()
