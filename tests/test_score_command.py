import os

import pytest

from geophys_jax.cli import score
from geophys_jax.geometry.signals import FIVE
from tests.support import ROOT, clip, read_csv, read_json

COMMANDS = sorted(p.name for p in (ROOT / "bin").iterdir() if not p.name.startswith("_"))


def imported(stderr):
    return {line.split("|")[-1].strip() for line in stderr.splitlines()}


def test_every_input_gets_a_row_that_names_its_cause(run_binary, cheap_flags, tmp_path):
    whole = clip(tmp_path / "ok.mp4").read_bytes()
    (tmp_path / "truncated.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "not_a_video.mp4").write_text("hello")
    clip(tmp_path / "too_short.mp4", count=3)
    names = ["missing", "empty", "ok", "truncated", "not_a_video", "too_short"]
    paths = [f"{name}.mp4" for name in names]
    run = run_binary("score", *paths, *cheap_flags, "--out=out", PYTHONPROFILEIMPORTTIME="1")

    assert run.returncode == 2 and "Traceback" not in run.stderr
    rows = read_csv(tmp_path / "out" / "scores.csv")
    assert [(row["video"], row["status"]) for row in rows] == list(zip(paths, names, strict=True))
    assert [bool(row["score"]) for row in rows] == [name == "ok" for name in names]
    assert list(rows[0])[:3] == ["video", "status", "score"]
    assert all(float(rows[2][signal]) > 0 for signal in FIVE)
    assert rows[2]["score"] == rows[2]["angle_consistency"]
    summary = read_json(tmp_path / "out" / "summary.json")
    assert (summary["videos"], summary["failed"], summary["precision"]) == (6, 5, "float32")
    assert len(summary["weights"]["dinov2-small"]["sha256"]) == 64
    assert imported(run.stderr) & {"jax", "torch", "tensorflow", "scipy.cluster"} == {"jax"}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_does_not_wait_for_jax(run_binary, command):
    run = run_binary(command, "--help", PYTHONPROFILEIMPORTTIME="1")
    assert run.returncode == 0 and "Example" in run.stdout
    assert imported(run.stderr) & {"jax", "absl"} == {"absl"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "at least one"),
        (["a.mp4", "--backbon=x"], "backbon"),
        (["a.mp4", "--precision=int4"], "bfloat16"),
        (["a.mp4", "--out=a.mp4/results"], "Cannot write"),
    ],
)
def test_a_mistake_is_one_message(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    clip(tmp_path / "a.mp4")
    assert score.main(arguments) == 1
    assert message in capsys.readouterr().err
    assert os.listdir() == ["a.mp4"]


def test_a_run_that_scores_nothing_keeps_earlier_results(cheap_flags, tmp_path):
    flags = [*cheap_flags, f"--out={tmp_path}"]
    assert score.main([str(clip(tmp_path / "a.mp4")), *flags]) == 0
    assert score.main([str(tmp_path / "typo.mp4"), *flags]) == 1
    assert [row["status"] for row in read_csv(tmp_path / "scores.csv")] == ["ok"]


def test_results_are_written_even_if_nobody_reads_the_table(cheap_flags, tmp_path, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        monkeypatch.setattr("sys.stdout", pipe)
        assert score.main([str(clip(tmp_path / "a.mp4")), *cheap_flags, f"--out={tmp_path}"]) == 0
    assert read_csv(tmp_path / "scores.csv")[0]["status"] == "ok"


def test_names_stay_text_and_out_may_be_left_out(cheap_flags, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    clip(tmp_path / "=cmd\x1b[2J.mp4")
    assert score.main([".", *cheap_flags]) == 0
    (table,) = tmp_path.glob("geophys_results/*/scores.csv")
    assert read_csv(table)[0]["video"].startswith("'=cmd")
    assert "\x1b" not in capsys.readouterr().out


def test_missing_weights_stop_an_ensemble_before_any_video(run_binary, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    preset = tmp_path / "preset.json"
    preset.write_text(
        '{"format_version": 1, "members": ['
        '{"backbone": "vonenet", "layer": "vone_block", "signal": "acceleration"},'
        '{"backbone": "dinov3-small", "layer": 9, "signal": "curvature"}]}'
    )
    run = run_binary(
        "score", clip(tmp_path / "a.mp4"), f"--preset={preset}", "--out=out", **offline
    )
    assert run.returncode == 1 and not (tmp_path / "out").exists()
    assert "geophys-port-weights --backbone=dinov3-small --source=FILE" in run.stderr
    assert "Traceback" not in run.stderr
