import json
import shutil

import jax
import numpy as np
import pytest

import geophys_jax as gp
from geophys_jax.benchmarks import lessons
from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.cli import fit_head
from geophys_jax.decision import head, head_files, head_fitting, preset_files, recipes
from geophys_jax.errors import GeoPhysError
from geophys_jax.geometry.objects import layout
from tests import scenes
from tests.support import clip, read_csv, read_json

STEPS = 60


@pytest.fixture(scope="module")
def default():
    return gp.Scorer(cache=False)


@pytest.mark.real_weights
def test_the_default_finds_a_teleport_and_its_moment(default):
    good, bad = scenes.ball(seed=3), scenes.teleporting(3)
    onset = int(np.argmax((good != bad).any((1, 2, 3))))
    plain, wrong = default.score([good, bad])
    assert plain.score < default.preset.threshold < wrong.score
    assert abs(wrong.suspicious_frame - onset) <= 1
    assert set(wrong.signals) == set(gp.signals(np.ones((4, 2))))
    odds = np.expm1(wrong.curves["surprise"].astype(float)).sum()
    assert np.log1p(odds) == pytest.approx(wrong.score, rel=1e-3)


@pytest.mark.real_weights
def test_doubled_frames_and_a_black_end_change_no_score(default):
    frames = scenes.ball(seed=4)[:28]
    black = np.concatenate([frames, 0 * frames[:1]])
    plain, *others = default.score([frames, frames.repeat(2, 0), black])
    assert [other.score for other in others] == pytest.approx([plain.score] * 2, rel=0.05)


@pytest.mark.real_weights
def test_still_blank_and_tiny_clips_get_finite_scores(default):
    frames = scenes.ball(seed=4)
    results = default.score([frames[:1].repeat(20, 0), 0 * frames[:8], frames[:4]])
    assert all(result.ok and 0 <= result.score < 20 for result in results)
    assert [result.suspicious_frame for result in results[:2]] == [None, None]


@pytest.mark.real_weights
@pytest.mark.parametrize("agreement", [False, True])
def test_a_candidate_that_collapses_does_not_win(default, agreement):
    good, bad = scenes.ball(seed=5)[::2], scenes.teleporting(5)[::2]
    black, grey = bad.copy(), good.copy()
    black[7:], grey[15:] = 0, 128
    ranked = default.best_of([black, grey, good, bad], agreement=agreement)
    assert ranked.index == 2 and ranked.held_back[0] == "blank"


def test_the_heads_gradient_is_finite_where_nothing_is_seen_to_move():
    networks = head_files.read(recipes.resolve().head.head)
    still = np.zeros((8, layout.WIDTH), np.float32)
    assert np.isfinite(jax.grad(lambda x: head.judge(networks, x, 8).score)(still)).all()


def random_lessons(count, seed):
    """Clips in which one object is at rest, and copies in which it jumps."""
    random, (objects, frames) = np.random.default_rng(seed), layout.columns()
    clips = np.tile(random.uniform(0.2, 0.8, (count, 1, 1, layout.WIDTH)), (1, 2, 60, 1))
    clips[..., frames["frame"][0]] = np.arange(60)
    clips[..., objects["camera"]] = 0
    onsets = random.integers(10, 30, count)
    for pair, onset in zip(clips, onsets, strict=True):
        pair[1, onset:, objects["place"][0, 0]] += 0.2
    pairs, spans = np.arange(2 * count).reshape(-1, 2), np.stack([onsets - 1, onsets + 1], 1)
    flat = clips.reshape(-1, 60, layout.WIDTH).astype(np.float32)
    lengths, anyone = np.full(2 * count, 40), np.ones((count, layout.OBJECTS), bool)
    return head_fitting.Lessons(flat, lengths, pairs, spans, anyone, np.zeros(count))


def test_a_fit_learns_a_jump_and_its_frame_in_clips_that_it_never_saw():
    params = head_fitting.fit(random_lessons(64, 0), STEPS, 0, lambda: None)
    networks, unseen = jax.tree.map(lambda x: x[None], params), random_lessons(10, 1)
    for pair, (first, last) in zip(unseen.pairs, unseen.spans, strict=True):
        good, bad = (head.judge(networks, unseen.clips[i], np.int32(40)) for i in pair)
        assert bad.score > good.score
        assert first <= bad.curves["surprise"].argmax() <= last


def test_the_command_writes_a_preset_that_stands_alone(tmp_path, cheap_flags, capsys):
    lines = ["plausible,implausible,scene,onset_frame,abrupt"]
    for n in range(2):
        names = [clip(tmp_path / f"{n}{role}.mp4", 2 * n + role).name for role in (0, 1)]
        lines.append(f"{names[0]},{names[1]},s{n},6,yes")
    (pairs := tmp_path / "pairs.csv").write_text("\n".join(lines))
    flags = [f"--pairs={pairs}", f"--out={tmp_path / 'fit'}", f"--steps={STEPS}", *cheap_flags]
    assert fit_head.main([*flags, "--nocache"]) == 0
    assert {row["fold"] for row in read_csv(tmp_path / "fit/held_out.csv")} == {"0", "1"}

    moved = shutil.move(tmp_path / "fit", tmp_path / "moved") / "preset.json"
    preset = recipes.resolve(moved)
    assert preset.head.head.parent == moved.parent and preset.head.layer == "1"
    assert len(preset.fitted_on) == 4

    pairs.write_text("\n".join([lines[0] + ",split", *(f"{x},held_out" for x in lines[1:])]))
    assert fit_head.main(flags) == 1
    assert "held_out" in capsys.readouterr().err


def test_a_missing_or_damaged_head_is_named(tmp_path):
    preset_files.write(path := tmp_path / "preset.json", recipes.resolve())
    weights = tmp_path / read_json(path)["members"][0]["head"]
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(GeoPhysError, match="damaged"):
        recipes.resolve(path)
    weights.unlink()
    with pytest.raises(GeoPhysError, match="missing"):
        recipes.resolve(path)
    member = {"backbone": "dinov2-small", "layer": 6, "signal": "surprise"}
    path.write_text(json.dumps({"format_version": 1, "members": [member]}))
    with pytest.raises(GeoPhysError, match="needs a head"):
        recipes.resolve(path)


def test_a_violation_is_placed_among_the_kept_frames_and_the_objects():
    packed, objects = np.ones((40, layout.WIDTH)), layout.columns()[0]
    packed[:, objects["place"][2]] = 0.3

    def target(**columns):
        return lessons.target(Pair("a", "b", columns), np.arange(0, 80, 2), packed)

    span, suspects = target(onset_frame="21", abrupt="Yes", onset_x="0.32", onset_y=".3")
    assert span == (10, 12) and np.flatnonzero(suspects).tolist() == [2]
    assert target(onset_frame="21.0", group="hidden_vanish")[0] == (8, 60)
    assert target()[0] == (0, 60) and target()[1].all()
    for bad in ({"onset_frame": "soon"}, {"onset_frame": "3", "onset_x": "left"}):
        with pytest.raises(GeoPhysError, match="onset_"):
            target(**bad)
