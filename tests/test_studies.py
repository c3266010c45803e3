import numpy as np
import pytest
import scipy.stats
from PIL import Image

from geophys_jax.backbones.readouts import Readout
from geophys_jax.benchmarks import measured, metrics
from geophys_jax.cli import analyze, score
from geophys_jax.decision import recipes
from geophys_jax.decision.calibration import Examples
from geophys_jax.errors import GeoPhysError
from geophys_jax.pipeline.encoder import Encoder
from geophys_jax.studies import cda, eeg, layers, probe, stimuli
from tests import trees
from tests.support import read_csv, read_json

TIMES = np.arange(60) / stimuli.FPS


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    return trees.pairs_file(tmp_path_factory.mktemp("pairs"), 3)


def has_ink(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("L")).std() > 10


def test_the_paper_has_57_layers():
    assert len(set(measured.every_layer(recipes.resolve("paper")))) == 57


def test_the_sweep_matches_scipy():
    good, bad = np.random.default_rng(0).normal(size=(2, 40, 15))
    bad[:, 6] += 1  # The second layer's curvature.
    bad[:, 10:] = good[:, 10:]
    readouts = [Readout("dinov2-small", layer) for layer in "123"]
    first, second, third = layers.sweep(Examples(good, bad, np.arange(40) // 5), readouts)
    expected = scipy.stats.ttest_rel(bad[:, 6], good[:, 6])
    assert (second["t"], second["p"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert second["d"] == pytest.approx(expected.statistic / 40**0.5)
    means = (values[:, 6].reshape(8, 5).mean(1) for values in (bad, good))
    assert second["p_scenes"] == pytest.approx(scipy.stats.ttest_rel(*means).pvalue)
    assert second["q_scenes"] == pytest.approx(2 * second["p_scenes"])
    assert first["gap_low"] < 0 < second["gap_low"] < second["gap"] < second["gap_high"]
    assert third["gap"] == 0 and np.isnan(third["p"]) and third["accuracy_curvature"] == 0.5


def test_layers_come_from_one_pass(listing, random_weights, tmp_path, monkeypatch):
    frames, encode = [], Encoder.encode

    def counting(self, pixels, slots, *rest):
        frames.extend(slots[slots >= 0])
        return encode(self, pixels, slots, *rest)

    monkeypatch.setattr(Encoder, "encode", counting)
    flags = ["--backbone=dinov2-small", f"--weights_dir={random_weights}", f"--out={tmp_path}"]
    flags += ["--precision=float32", "--nocache"]
    assert analyze.main(["--study=layers", f"--pairs={listing}", *flags]) == 0
    assert len(frames) == 6 * 6
    rows = read_csv(tmp_path / "layers.csv")
    assert [row["layer"] for row in rows] == [str(n) for n in range(1, 13)]
    assert has_ink(tmp_path / "layers.png")

    assert score.main([*map(str, listing.parent.glob("bad*")), "--layer=2", *flags]) == 0
    alone = np.mean([float(row["curvature"]) for row in read_csv(tmp_path / "scores.csv")])
    assert float(rows[1]["implausible_curvature"]) == pytest.approx(alone, rel=1e-3)


def test_the_probe_finds_what_scenes_share_and_nothing_else():
    random, scenes = np.random.default_rng(0), np.arange(200) // 5
    good, bad = random.normal(size=(2, 200, 40)) * 0.3

    def accuracy(cue):
        logits = probe.held_out_logits(Examples(good, bad + cue, scenes))
        return metrics.credit(logits[:, 1] - logits[:, 0]).mean()

    assert accuracy(np.eye(40)[0] * 2) > 0.97
    # Each scene has a cue of its own, which only a probe that had seen it could use.
    assert accuracy(np.eye(40)[scenes] * 2) == pytest.approx(0.5, abs=0.12)


def test_the_probe_command(listing, cheap_flags, tmp_path):
    assert (
        analyze.main(["--study=probe", f"--pairs={listing}", f"--out={tmp_path}", *cheap_flags])
        == 0
    )
    rows = {row["method"]: row for row in read_csv(tmp_path / "probe.csv")}
    assert (rows["probe"]["pairs"], rows["probe"]["scenes"]) == ("3", "3")
    assert len(rows) == 6 and rows["speed_variation"]["accuracy"] == "1"
    assert has_ink(tmp_path / "probe.png")


@pytest.mark.parametrize("scene", range(7))
def test_stimuli_differ_only_once_the_objects_come_out(scene):
    clips = {counts: stimuli.draw(scene, *counts) for counts in eeg.CLIPS}
    for valid, invalid in eeg.CONDITIONS.values():
        differs = (clips[valid] != clips[invalid]).any((1, 2, 3))
        assert not differs[TIMES <= stimuli.REAPPEARS].any()
        assert differs[TIMES > stimuli.REAPPEARS + 0.1].all()
    hidden = clips[3, 3][(TIMES >= stimuli.HIDDEN) & (TIMES <= stimuli.REAPPEARS)]
    assert (hidden == hidden[0]).all()


@pytest.mark.real_weights
def test_speed_follows_the_objects_that_come_out(tmp_path):
    # A step at the reappearance, to test the overlay with. It is no recording.
    rows = [[time, int(time > stimuli.REAPPEARS)] for time in np.arange(0, 3, 0.01)]
    step = trees.write_rows(tmp_path / "step.csv", ["Time", "Create"], rows)
    flags = ["--backbone=dinov2-small", "--layer=1", "--scenes=2", f"--out={tmp_path}"]
    assert analyze.main(["--study=eeg", f"--cda={step}", *flags]) == 0
    summary = read_json(tmp_path / "summary.json")
    create, vanish = (row for row in summary["tests"] if row["signal"] == "speed")
    assert create["invalid_minus_valid"] > 0 > vanish["invalid_minus_valid"]
    assert create["df"] == 1 and create["cda_r"] > 0.5 and "cda_r" not in vanish
    assert summary["count_slope"]["mean"] > 0
    assert len(read_csv(tmp_path / "eeg_frames.csv")) == 5 * 2 * 60
    assert has_ink(tmp_path / "eeg.png")


def test_a_time_course_is_resampled_before_it_is_correlated(tmp_path):
    rows = [[time - 1.9, -3 * time**2, ""] for time in np.arange(2.5, 1, -0.004)]
    path = trees.write_rows(tmp_path / "c.csv", ["time", "vanish", "create"], rows)
    ((name, course),) = cda.read(path, shift=1.9).items()
    signal = np.where((TIMES < 1) | (TIMES > 2.5), 50, TIMES**2)
    assert (name, cda.correlation(course, TIMES, signal)) == ("vanish", pytest.approx(-1))
    assert np.isnan(cda.correlation(course, TIMES, np.ones(60)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,cda\n0,1\n1,2", "create or vanish"),
        ("time;create\n0;1\n1;2,5", "line 3: '2,5' is not a number"),
        ("time,create\n0,1\n2900,2", "milliseconds"),
        ("time,create\n0,1\n0,2\n1,2", "repeats a time"),
        ("time,create\n-2,1\n-1,2", "--cda_shift"),
    ],
)
def test_a_bad_time_course_gets_its_cause(text, message, tmp_path):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(GeoPhysError, match=message):
        cda.read(tmp_path / "c.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--study"),
        (["--study=layers"], "Give either"),
        (["--study=eeg", "--pairs=p.csv"], "takes no --pairs"),
        (["--study=eeg", "--cda=eeg.csv", "--out=."], "would overwrite"),
        (["--study=eeg", "--backbone=dinov2-small", "--layer=1,2"], "one layer"),
        (["--study=probe", "--benchmark=intphys2", "--split=HeldOut", "--data_dir=."], "no labels"),
    ],
)
def test_mistakes(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert analyze.main(arguments) == 1
    assert message in capsys.readouterr().err
