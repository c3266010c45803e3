"""The package works outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, read_json


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.install
@pytest.mark.real_weights
def test_the_demo_runs_from_a_wheel_built_from_the_source_archive(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "geophys_jax", source / "geophys_jax")
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "build", source)
    (wheel,) = source.glob("dist/*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, wheel)

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = run(sys.executable, "-c", "import geophys_jax; print(geophys_jax.__file__)", **outside)
    assert where.startswith(str(site))
    run(site / "bin" / "geophys-detect", "--benchmark=demo", "--out=out", **outside)
    summary = read_json(tmp_path / "out" / "summary.json")
    assert (summary["pairs"], summary["failed"]) == (4, 0)
