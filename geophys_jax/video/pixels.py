"""Chosen frames of an array to encoder inputs, on the host or on the accelerator that has them."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax import threads
from geophys_jax.errors import VideoError
from geophys_jax.video import arrays, device_resize, motion
from geophys_jax.video.resize import View, resize

_MOTION_VIEW = View("direct", 224)
_DEVICE_PIXELS = 2**24  # Widened to float32 at a time: 200 MB, beside the user's generator.


class Pixels(NamedTuple):
    """T frames, ready for the encoders."""

    views: dict[View, np.ndarray | jax.Array]  # uint8 RGB [T, size, size, 3]
    fresh: dict[View, np.ndarray]  # [T]: false where a frame repeats the one before it.
    thumbnails: np.ndarray  # uint8 [T, 56, 56, 3], for the amount of motion.


def with_motion_view(views: Sequence[View]) -> tuple[View, ...]:
    """The distinct views, led by the one that thumbnails are made from."""
    return tuple(dict.fromkeys([_MOTION_VIEW, *views]))


def gather(resized: Sequence[list[np.ndarray]], views: Sequence[View]) -> Pixels:
    """Stacks frames that were resized to `with_motion_view`'s views."""
    stacks = {view: np.stack([frame[i] for frame in resized]) for i, view in enumerate(views)}
    fresh = {
        view: np.array([True, *(not np.array_equal(a, b) for a, b in itertools.pairwise(x))])
        for view, x in stacks.items()
    }
    return Pixels(dict(stacks), fresh, np.stack([motion.thumbnail(f[0]) for f in resized]))


def from_frames(
    frames: arrays.Frames, kept: Sequence[int], views: tuple[View, ...], helpers: int
) -> Pixels:
    """Resizes the `kept` frames to `with_motion_view`'s views."""
    if isinstance(frames, jax.Array):
        resized, *small = _on_device(frames, np.asarray(kept), views)
        fresh, thumbnails, extremes = jax.device_get(small)
        _check_floats(extremes.min(), extremes.max())
        return Pixels(resized, fresh, thumbnails)
    loaded = threads.map_ahead(lambda n: resize(_to_uint8(frames[n]), views), kept, helpers)
    return gather(list(loaded), views)


def _check_floats(low: float, high: float) -> None:
    if not np.isfinite(low + high):
        raise VideoError("non_finite", "the frames hold NaN or infinite values")
    arrays.check_range(low, high)


def _to_uint8(frame: np.ndarray) -> np.ndarray:
    if frame.dtype == np.uint8:
        return frame
    frame = frame.astype(np.float32)
    _check_floats(frame.min(), frame.max())
    frame *= 255
    frame += 0.5
    return frame.clip(0, 255, out=frame).astype(np.uint8)


@functools.partial(jax.jit, static_argnames="views")
def _on_device(
    frames: jax.Array, kept: jax.Array, views: tuple[View, ...]
) -> tuple[dict, dict, jax.Array, jax.Array]:
    def shrink(number: jax.Array) -> tuple[dict, jax.Array]:
        frame, extremes = frames[number][None], jnp.array([0.0, 1.0])
        if frame.dtype != jnp.uint8:
            frame = frame.astype(jnp.float32)
            extremes = jnp.where(
                jnp.isnan(frame).any(), jnp.nan, jnp.stack([frame.min(), frame.max()])
            )
            frame = device_resize.to_levels(frame * 255)
        return {v: device_resize.resize(frame, v)[0].astype(jnp.uint8) for v in views}, extremes

    at_once = max(1, _DEVICE_PIXELS // (frames.shape[1] * frames.shape[2]))
    resized, extremes = jax.lax.map(shrink, kept, batch_size=at_once)
    fresh = {
        view: jnp.append(True, (x[1:] != x[:-1]).any((1, 2, 3))) for view, x in resized.items()
    }
    cell = _MOTION_VIEW.size // motion.THUMBNAIL
    cells = resized[_MOTION_VIEW].reshape(-1, motion.THUMBNAIL, cell, motion.THUMBNAIL, cell, 3)
    return resized, fresh, jnp.rint(cells.mean((2, 4))).astype(jnp.uint8), extremes
