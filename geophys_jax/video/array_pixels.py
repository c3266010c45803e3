"""Chosen frames of an array to encoder inputs, on the host or on the accelerator that has them."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax import threads
from geophys_jax.errors import VideoError
from geophys_jax.video import arrays, device_resize, motion
from geophys_jax.video.pixels import MOTION_VIEW, Pixels, gather
from geophys_jax.video.resize import View, resize

_DEVICE_PIXELS = 2**24  # Widened to float32 at a time: 200 MB, beside the user's generator.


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
    cell = MOTION_VIEW.size // motion.THUMBNAIL
    cells = resized[MOTION_VIEW].reshape(-1, motion.THUMBNAIL, cell, motion.THUMBNAIL, cell, 3)
    return resized, fresh, jnp.rint(cells.mean((2, 4))).astype(jnp.uint8), extremes
