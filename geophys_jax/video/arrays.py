"""Frames that are already in memory, as generators return them."""

import sys
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image, ImageSequence

from geophys_jax.errors import GeoPhysError

# RGB frames, each [H, W, 3], uint8 or floats in 0..1. A `jax.Array` is on an accelerator.
Frames = np.ndarray | jax.Array | list[np.ndarray]
OVERSHOOT = 0.05  # Decoders and resizes ring a little past 0 and 1.


def is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def is_frame(value: Any) -> bool:
    if isinstance(value, Image.Image):
        return not getattr(value, "is_animated", False)
    return is_array(value) and len(value.shape) == 3


def as_frames(video: Any) -> Frames:
    """Checks a video's layout and type. Pixels are not copied, nor moved off an accelerator."""
    if is_array(video):
        frames = _from_any_library(video)
        check_layout(frames.shape, frames.dtype)
        return frames
    if getattr(video, "is_animated", False):
        video = [frame.convert("RGB") for frame in ImageSequence.Iterator(video)]
    if not isinstance(video, Sequence) or not all(map(is_frame, video)):
        raise GeoPhysError(
            "A video is a path, a [T, H, W, 3] array, or a list of PIL images or [H, W, 3] "
            f"arrays, not {type(video).__name__}."
        )
    listed = [_from_image(f) if isinstance(f, Image.Image) else _from_any_library(f) for f in video]
    for frame in listed:
        check_layout((len(listed), *frame.shape), frame.dtype)
    if len({(frame.shape, frame.dtype) for frame in listed}) > 1:
        raise GeoPhysError("The frames of one video must all have the same size and type.")
    return jnp.stack(listed) if listed and isinstance(listed[0], jax.Array) else listed


def check_range(low: float, high: float) -> None:
    """Refuses float pixels outside 0..1. Which range was meant cannot be told from the values."""
    if low < -OVERSHOOT:
        raise GeoPhysError(
            f"Float frames must be in the range 0..1, but reach {low:.3g}. "
            "If their range is -1..1, pass (frames + 1) / 2."
        )
    if high > 1 + OVERSHOOT:
        raise GeoPhysError(
            f"Float frames must be in the range 0..1, but reach {high:.3g}. "
            "If their range is 0..255, pass frames / 255."
        )


def _from_image(image: Image.Image) -> np.ndarray:
    if image.mode[0] in "IF":
        raise GeoPhysError(f"The range of a PIL image of mode {image.mode} is ambiguous. Use RGB.")
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _from_any_library(array: Any) -> Any:
    torch = sys.modules.get("torch")  # Whoever passes a tensor has imported it.
    if torch is not None and isinstance(array, torch.Tensor):
        array = array.detach()
        if array.is_cuda and jax.default_backend() == "gpu":
            return jax.device_put(jnp.from_dlpack(array.contiguous()), jax.local_devices()[0])
        return (array.float() if array.dtype == torch.bfloat16 else array).cpu().numpy()
    if isinstance(array, jax.Array) and next(iter(array.devices())).platform != "cpu":
        return jax.device_put(array, jax.local_devices()[0])
    return np.asarray(array)


def check_layout(shape: tuple[int, ...], dtype: Any) -> None:
    if len(shape) != 4 or shape[-1] != 3 or min(shape[1:3]) <= 3:
        hint = ""
        if len(shape) == 4 and shape[1] == 3:
            hint = " If the layout is [T, 3, H, W], move axis 1 to the end."
        elif len(shape) == 4 and shape[0] == 3:
            hint = " If the layout is [3, T, H, W], move axis 0 to the end."
        elif len(shape) == 5:
            hint = " Drop the batch axis, or pass the batch itself in place of a list."
        raise GeoPhysError(f"A video's layout must be [T, H, W, 3], not {list(shape)}.{hint}")
    if dtype != np.uint8 and not jnp.issubdtype(dtype, jnp.floating):
        raise GeoPhysError(f"The range of {dtype} frames is ambiguous. Pass uint8, or 0..1 floats.")
