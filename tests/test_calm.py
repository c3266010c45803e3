"""Float16, a GPU's usual precision, on frames that are nearly alike. A CPU emulates it."""

import numpy as np
import pytest

import geophys_jax as gp
from geophys_jax.pipeline import calm
from geophys_jax.pipeline.trajectories import Pipeline
from tests.support import clip, frames


def half_calm_clip():
    """Four frames of real motion, and then a few pixels that change by one level."""
    video = frames(0, 4, 224, 224)[[0, 1, 2, *[3] * 8]] // 2
    for t in range(4, len(video)):
        video[t, 3 * t : 3 * t + 4, :4] += 1
    return video


def test_both_ends_of_a_small_step_are_calm():
    thumbnails = np.array([0, 9, 9, 20, 40, 60], np.uint8).repeat(56 * 56 * 3).reshape(6, 56, 56, 3)
    thumbnails[2, 0, :8] -= 1
    assert np.flatnonzero(calm.calm_frames(thumbnails, open_ended=False)).tolist() == [1, 2]
    assert np.flatnonzero(calm.calm_frames(thumbnails, open_ended=True)).tolist() == [0, 1, 2, 5]


def test_float16_keeps_the_angles_between_steps_of_one_grey_level(cheap, monkeypatch):
    video = half_calm_clip()
    exact, fast = (gp.Scorer(**cheap | {"precision": p}) for p in ("float32", "float16"))
    expected = exact.score([video])[0].curves["turn"][4:-1]

    def error(result):
        return np.abs(result.curves["turn"][4:-1] - expected).max()

    feed = fast.running(total_frames=len(video))
    in_parts = error([feed(video[:4]), feed(video[4:])][1])
    among_others = error(fast.score([frames(1, 5), video, frames(2, 5)])[1])
    monkeypatch.setattr(calm, "_CALM_LEVELS", 0)
    assert 2 * max(in_parts, among_others) < error(fast.score([video])[0])


def test_what_was_cached_in_float16_throughout_is_encoded_again(cheap, tmp_path, monkeypatch):
    options = cheap | {"precision": "float16", "cache_dir": tmp_path / "cache"}
    video = clip(tmp_path / "a.mp4", count=4)
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "_widens_calm_frames", lambda *_: False)
        gp.Scorer(**options).score([video])
    gp.Scorer(**options).score([video])
    assert len(list(tmp_path.rglob("*.npz"))) == 2


@pytest.mark.real_weights
def test_a_real_calm_clip_stays_within_two_percent(shared):
    video = shared / "data/pairs/mcs_shape/plausible.mp4"
    exact, fast = (
        gp.Scorer(backbone="dinov2-small", precision=precision, cache=False).score([video])[0]
        for precision in ("float32", "float16")
    )
    assert exact.ok and fast.signals == pytest.approx(exact.signals, rel=0.02)
