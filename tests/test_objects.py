import chex
import cv2
import jax
import numpy as np
import pytest

from geophys_jax.geometry.objects import features, layout, pictures, tracking
from geophys_jax.geometry.objects.usable import usable_frames
from geophys_jax.video import windows
from geophys_jax.video.sampling import Sampling


def texture(side, seed=0):
    coarse = np.random.default_rng(seed).random((side // 8, side // 8, 3), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC).clip(0, 1)


def sliding(count, step=2):
    return np.stack([texture(224)[50:106, 20 + step * t :][:, :56] for t in range(count)])


def kept(frames):
    padded = np.pad(frames, [(0, 24 - len(frames)), (0, 0), (0, 0), (0, 0)], "edge")
    numbers, count = jax.jit(usable_frames)(padded, len(frames))
    return numbers[:count].tolist()


def test_the_cameras_motion_is_found_despite_a_moving_object():
    frames = sliding(4, step=1)
    for t, frame in enumerate(frames):
        frame[10 + 3 * t : 20 + 3 * t, 30:40] = (1, 0, 0)
    motion = jax.jit(pictures.camera_motion)(frames)
    np.testing.assert_allclose(56 * motion[:3, :, 0], [[-1, 0]] * 3, atol=0.25)
    change = pictures.unexplained(frames, motion)[0]
    assert change[10:23, 30:40].mean() > 20 * change[30:].mean()


def test_repeats_and_blank_ends_are_left_out_but_a_freeze_is_not():
    frames = sliding(12)
    assert kept(frames) == list(range(12))
    assert kept(frames.repeat(2, 0)) == list(range(0, 24, 2))
    assert kept(frames[:8].repeat(3, 0))[2:-1] == list(range(3, 24, 3))
    assert kept(np.concatenate([0 * frames[:2], frames, 0 * frames[:1]])) == list(range(2, 14))
    assert kept(frames[[0, 1, 2, 3, 4, 4, 4, 4, 4, 5, 6, 7]]) == list(range(12))
    assert kept(np.concatenate([frames, 0 * frames[:6]])) == list(range(18))
    lone = np.full_like(frames, 0.5)
    for t, frame in enumerate(lone[:-2]):  # A square on a plain wall, which vanishes at the end.
        frame[20:30, 3 * t :][:, :10] = 1
    assert kept(lone)[:11] == list(range(11))
    assert kept(0 * frames) == list(range(12))


def test_a_path_waits_behind_an_occluder_and_follows_a_jump():
    places = [17, 18, 19, None, None, None, 21, 22, 200, 201, 202]
    likeness = np.zeros((len(places), 256), np.float32)
    for t, place in enumerate(places):
        likeness[t, place or 90] = 0.8 if place else 0.25  # A faint match far away.
    path = tracking.best_path(likeness, 0.7).tolist()
    assert path[:3] + path[6:] == places[:3] + places[6:]
    assert set(path[3:6]) <= {19, 20, 21}


def test_a_clip_and_its_mirror_image_have_the_same_features():
    packed = np.random.default_rng(0).random((12, layout.WIDTH), np.float32)
    (objects, frames), mirror = layout.columns(), packed.copy()
    for across in (objects["place"][:, 0], objects["token_place"][:, 0], frames["event_place"][0]):
        mirror[:, across] = 1 - packed[:, across]
    for across in (objects["camera"][:, 0], frames["camera"][::2]):
        mirror[:, across] *= -1
    read = jax.jit(features.of_clip)
    chex.assert_trees_all_close(read(mirror, 12), read(packed, 12), atol=2e-3)


@pytest.mark.parametrize("count", [31, 45, 60, 61, 62, 81, 121, 129, 150, 400])
def test_steady_sampling_keeps_the_same_frames_of_a_doubled_clip(count):
    def frames(count, fps):
        planned = windows.plan_untimed(count, Sampling("steady", fps=fps, window=8))
        assert all(len(window.frames) <= 60 for window in planned)
        return np.array(windows.whole(planned).frames)

    plain = frames(count, 24)
    np.testing.assert_array_equal(frames(2 * count, 48) // 2, plain)
    assert count - 1 - plain[-1] < 2 * (plain[1] - plain[0]) <= 4
