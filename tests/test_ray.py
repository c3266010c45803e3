import json
import math
import os
import subprocess
import sys

import pytest

from geophys_jax.decision.presets import Member, Preset
from geophys_jax.errors import GeoPhysError
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.report import score_rows
from tests.jobs import clips
from tests.support import ROOT, read_json

pytest.importorskip("ray.data")
import pyarrow as pa

from geophys_jax.jobs import ray_data
from tests import on_ray


def test_ray_gives_the_same_rows_though_a_worker_is_killed(cheap, scorer, tmp_path):
    videos = list(map(str, [*clips(tmp_path, 6), tmp_path / "gone.mp4", tmp_path / "too.mp4"]))
    arguments = json.dumps([videos, cheap | {"cache": False}], default=str)
    run = subprocess.run(
        [sys.executable, "-m", "tests.on_ray", arguments],
        cwd=ROOT,
        env=on_ray.environment(tmp_path),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert run.returncode == 0, run.stderr
    rows = sorted(read_json(tmp_path / "rows.json"), key=lambda row: row["id"])
    assert [(row.pop("id"), row.pop("path")) for row in rows] == list(enumerate(videos))
    workers = {row.pop("worker") for row in rows}
    assert len(workers - {int(os.readlink(tmp_path / "worker"))}) == 1  # It was replaced.
    for row, result in zip(rows, scorer.score(videos), strict=True):
        expected = dict.fromkeys(rows[0]) | score_rows.row(result, None)
        for name, value in expected.items():
            if isinstance(value, float):
                expected[name] = None if math.isnan(value) else pytest.approx(value, rel=1e-4)
        assert row == expected


def test_a_batch_of_failures_has_the_columns_of_any_other(random_weights, tmp_path):
    measured = (Measurement("acceleration"), Measurement("curvature", "tokens"))
    preset = Preset("two", tuple(Member("dinov2-small", "1", m) for m in measured), threshold=1.0)
    stage = ray_data.Stage("video", {"preset": preset, "weights_dir": random_weights})
    good, bad = (stage(pa.table({"video": [str(v)]})) for v in (*clips(tmp_path, 1), "gone.mp4"))
    assert good.schema == bad.schema and {"verdict", *preset.member_names} < set(bad.column_names)
    assert not any(column.null_count for column in good.columns) and bad["score"].null_count
    with pytest.raises(GeoPhysError, match="only: path"):
        stage(pa.table({"path": ["a.mp4"]}))
