import ctypes.util
import hashlib

import numpy as np
import pytest

from geophys_jax.benchmarks.pairs_file import read_pairs
from geophys_jax.benchmarks.simulator import families, rendering, scenes
from geophys_jax.cli import simulate
from geophys_jax.errors import GeoPhysError
from tests.support import read_clip, read_json

KINDS = {
    *"teleport vanish appear pass_through wrong_gravity energy_gain freeze jitter".split(),
    *"size colour shape shuffle time_reversal hidden_vanish hidden_appear hidden_change".split(),
}


@pytest.fixture(scope="module")
def invented():
    return [
        (family, *scenes.invent(family, np.random.default_rng([seed, number])))
        for number, family in enumerate(families.FAMILIES)
        for seed in range(2)
    ]


def same(first, second):
    return first.look == second.look and np.array_equal(first.pose, second.pose)


def test_the_scenes_cover_every_violation_and_vary(invented):
    assert {case.violation for _, _, cases in invented for case in cases} == KINDS
    assert len({scene.world.fps for _, scene, _ in invented}) >= 4
    assert len({scene.world.frames for _, scene, _ in invented}) >= 10
    assert len({scene.camera.move for _, scene, _ in invented}) >= 4
    assert len(families.FITTING) >= 10 and not set(families.FITTING) & set(families.HELD_OUT)


def test_an_abrupt_violation_starts_at_its_onset(invented):
    abrupt = [case for _, _, cases in invented for case in cases if case.abrupt]
    assert len(abrupt) > 50
    for case in abrupt:
        agree = list(map(same, case.plausible, case.implausible))
        assert agree.index(False) == case.onset, case.violation


def test_changes_come_in_pairs_with_swapped_endings(invented):
    swaps = {"vanish", "appear", "size", "colour", "shape"}
    checked = 0
    for _, _, cases in invented:
        chosen = [c for c in cases if c.violation in swaps or c.violation.startswith("hidden")]
        for one, other in zip(chosen[::2], chosen[1::2], strict=True):
            assert one.plausible[-1].look != one.implausible[-1].look
            assert one.plausible[-1].look == other.implausible[-1].look
            assert other.plausible[-1].look == one.implausible[-1].look
            checked += 1
    assert checked > 20


def test_a_hidden_change_happens_out_of_sight(invented):
    hidden = [(s, c) for _, s, cases in invented for c in cases if c.violation.startswith("hidden")]
    assert hidden
    for scene, case in hidden:
        sight = scene.camera.sight(case.plausible)
        assert sight.covered[case.onset] and sight.visible[: case.onset].max() > 0.6


def test_a_plausible_drop_never_bounces_above_its_start(invented):
    for scene in (scene for family, scene, _ in invented if family == "drop"):
        heights = [scene.world.show(moment)[0, 2] for moment in scene.usual]
        assert max(heights[1:]) < heights[0] and min(heights) > 0


def test_families_are_chosen_by_name_or_set():
    assert rendering.family_names([" Drop", "held_out", "table"])[:2] == ["drop", "table"]
    with pytest.raises(GeoPhysError, match="family"):
        rendering.family_names(["dorp"])
    assert simulate.main(["--scenes=0"]) == 1


def test_a_users_own_pairs_file_is_not_replaced(tmp_path):
    (tmp_path / "pairs.csv").write_text(mine := "plausible,implausible\na.mp4,b.mp4\n")
    assert simulate.main([f"--out={tmp_path}"]) == 1
    assert (tmp_path / "pairs.csv").read_text() == mine


@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="OSMesa is not installed")
def test_the_command_is_seeded_and_resumes(tmp_path, run_binary):
    def run(*more):
        done = run_binary("simulate", "--families=slide,screen", "--scenes=1", "--out=o", *more)
        assert done.returncode == 0, done.stderr
        return {p: hashlib.sha256(p.read_bytes()).digest() for p in tmp_path.glob("o/*/*/*.mp4")}

    first = run("--workers=2")
    pairs = read_pairs(tmp_path / "o/pairs.csv")
    assert read_json(tmp_path / "o/summary.json")["pairs"] == len(pairs) >= 4
    good, bad = (read_clip(video).info for video in (pairs[0].plausible, pairs[0].implausible))
    assert (good.fps, good.total_frames) == (bad.fps, bad.total_frames)
    assert len(set(first.values())) == len(first)

    kept = pairs[-1].plausible.stat().st_mtime_ns
    pairs[0].implausible.unlink()
    assert run("--workers=1") == first
    assert pairs[-1].plausible.stat().st_mtime_ns == kept
