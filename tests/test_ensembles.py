"""The paper's preset and the authors' file, from the command line, with random weights."""

import numpy as np
import pytest

from geophys_jax.backbones import registry
from geophys_jax.backbones.transformer import ViTConfig
from geophys_jax.cli import detect, verify
from perf import synthetic
from tests.support import clip, read_csv, read_json


@pytest.fixture(scope="module")
def weights_flag(tmp_path_factory):
    """The transformers keep their depth and tokens but are narrow, for speed."""
    folder = tmp_path_factory.mktemp("weights")
    narrow = {
        "dinov2-large": ViTConfig(32, 12, 2, patch=14),
        "dinov3-large": ViTConfig(32, 18, 2, patch=16, registers=4),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, config in narrow.items():
            patch.setitem(registry.BACKBONES, name, registry.transformer(name, config))
        for name in (*narrow, "cornet-s"):
            synthetic.port_random_weights(name, folder)
        yield f"--weights_dir={folder}"


def test_the_papers_preset(weights_flag, tmp_path, capsys):
    for seed in range(4):
        clip(tmp_path / f"{seed}.mp4", seed, count=4)
    # Every pair in both orders, which no rule that is blind to the label can do well on.
    lines = [f"{a}.mp4,{b}.mp4" for a in range(4) for b in range(4) if a != b]
    (tmp_path / "list.csv").write_text("\n".join(["plausible,implausible", *lines]))
    flags = [f"--pairs={tmp_path / 'list.csv'}", "--preset=paper", f"--out={tmp_path}"]
    assert detect.main([*flags, weights_flag]) == 0

    summary = read_json(tmp_path / "summary.json")
    assert len(summary["weights"]) == 4 and summary["scales"] == "run" and summary["ties"] == 0
    assert list(summary["members"].values()) == [0.5] * 4
    assert summary["rules"] == {"majority": 0.5, "most_confident": 0.5}
    assert summary["accuracy"] == 0.5 < summary["ceilings"]["oracle_any"]
    assert "ceiling" in capsys.readouterr().out


def test_the_authors_best_of_16_file(shared, weights_flag, tmp_path):
    for seed in range(2):
        clip(tmp_path / "pool" / f"{seed}.mp4", seed, count=50)
    preset = shared / "reference" / "geophys_plusplus_physicsiq.json"
    flags = [str(tmp_path / "pool"), f"--preset={preset}", f"--out={tmp_path}", weights_flag]
    assert verify.main(flags) == 0

    rows = read_csv(tmp_path / "ranking.csv")
    assert [row["rank"] for row in rows] == ["1", "2"]
    members = [key for key in rows[0] if key.startswith(("dinov", "cornet", "vonenet"))]
    assert len(members) == 28
    assert np.isfinite([float(row[key]) for row in rows for key in members]).all()
    assert read_json(tmp_path / "summary.json")["sampling"]["rule"] == "authors"
