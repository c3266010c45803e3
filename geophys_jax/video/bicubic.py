"""One pass of Pillow's bicubic filter as banded matrix products, with the very same result."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

_BICUBIC = Image.Resampling.BICUBIC
_BITS = 22  # Of Pillow's fixed-point weights.
_BLOCK = 8  # Outputs that share a band of inputs.
_ONE_THREAD = 2**18  # Multiplications. For more, OpenBLAS starts threads that fight the encoder.
_REDONE_AT_ONCE = 2**14


class Axis(NamedTuple):
    """A line of `inputs` pixels becomes `outputs`, and is cropped to `kept` from `first` on."""

    inputs: int
    outputs: int
    first: int
    kept: int


class _Filter(NamedTuple):
    starts: np.ndarray  # [kept]: each output's first input.
    taps: np.ndarray  # [kept, taps]: the weights from there on.
    bands: np.ndarray  # float32 [blocks, band, block]: the same weights, for a block of outputs.
    origin: int  # The first band's first input, which may be negative.
    step: int  # From one band to the next.


def weights(axis: Axis) -> np.ndarray:
    """`[kept, inputs]`, exact in float32.

    Pillow is asked for them, by resizing combs: a formula would round some ties the other way.
    """
    ratio = axis.inputs / axis.outputs
    period = math.ceil(4 * max(ratio, 1)) + 2  # No output sees two teeth of a comb.
    places, numbers = np.arange(axis.inputs), np.arange(axis.first, axis.first + axis.kept)
    combs = (places % period == np.arange(period)[:, None]).astype(np.int32) << _BITS
    seen = Image.fromarray(combs).resize((axis.outputs, period), _BICUBIC)
    near = np.abs(places + 0.5 - (numbers[:, None] + 0.5) * ratio) < period / 2
    return (np.asarray(seen).T[numbers][:, places % period] * near).astype(np.float32) / 2**_BITS


@functools.lru_cache(64)
def is_down_first(down: Axis, across: Axis) -> bool:
    """Whether Pillow starts with the columns. For tall frames, that depends on its version."""
    if down.inputs <= across.inputs:
        return False
    noise = np.random.default_rng(0).integers(0, 256, (down.inputs, across.inputs), np.uint8)
    image, size = Image.fromarray(noise), (across.outputs, down.outputs)
    narrowed = image.resize((across.outputs, down.inputs), _BICUBIC)
    return image.resize(size, _BICUBIC) != narrowed.resize(size, _BICUBIC)


def resize_rows(rows: np.ndarray, axis: Axis) -> np.ndarray:
    """uint8 `[N, inputs]` to `[N, kept]`."""
    if axis.inputs == axis.outputs:
        return rows[:, axis.first : axis.first + axis.kept]
    starts, taps, *_ = chosen = _filter(axis)
    rough = _products(rows, chosen)
    # Each tap adds at most this float32 rounding, as no sum reaches 512. It matters only next to a
    # half, and those few pixels are done again in float64, which is exact.
    doubt = (taps.shape[1] + 2) * 2.0**-16
    levels, lower = (cv2.add(rough, shift, dtype=cv2.CV_8U) for shift in (doubt, -doubt))
    unsure = np.flatnonzero(levels != lower)
    windows = sliding_window_view(rows, taps.shape[1], axis=1)
    for first in range(0, len(unsure), _REDONE_AT_ONCE):
        row, column = np.divmod(unsure[first : first + _REDONE_AT_ONCE], axis.kept)
        exact = np.einsum("nt,nt->n", windows[row, starts[column]], taps[column])
        levels[row, column] = exact + 0.5
    return levels


def _products(rows: np.ndarray, chosen: _Filter) -> np.ndarray:
    """The filtered rows in float32, by strips that stay in the cache."""
    blocks, band, block = chosen.bands.shape
    reach = (blocks - 1) * chosen.step + band
    height = min(max(_ONE_THREAD // (band * block), 1), len(rows))
    strip = np.zeros((height, reach), np.float32)
    windows = sliding_window_view(strip, band, axis=1)[:, :: chosen.step].swapaxes(0, 1)
    used = rows[:, max(chosen.origin, 0) : chosen.origin + reach]
    inside = strip[:, max(-chosen.origin, 0) :][:, : used.shape[1]]
    result = np.empty((len(rows), blocks, block), np.float32)
    for top in range(0, len(rows), height):
        part = result[top : top + height]
        inside[: len(part)] = used[top : top + height]
        np.matmul(windows[:, : len(part)], chosen.bands, out=part.swapaxes(0, 1))
    return result.reshape(len(rows), -1)


@functools.lru_cache(64)
def _filter(axis: Axis) -> _Filter:
    dense = weights(axis)
    starts, stops = (dense != 0).argmax(1), axis.inputs - (dense[:, ::-1] != 0).argmax(1)
    block = math.gcd(axis.kept, _BLOCK)
    step = max(round(block * axis.inputs / axis.outputs), 1)
    shifts = np.arange(axis.kept) // block * step
    origin = int((starts - shifts).min())

    def cut(firsts: np.ndarray, width: int) -> np.ndarray:
        places = firsts[:, None] + np.arange(width)
        inside = places.clip(0, axis.inputs - 1)
        return np.take_along_axis(dense, inside, axis=1) * (places == inside)

    bands = cut(origin + shifts, (stops - shifts).max() - origin)
    bands = bands.reshape(-1, block, bands.shape[1]).swapaxes(1, 2).copy()
    width = (stops - starts).max()
    starts = np.minimum(starts, axis.inputs - width)
    return _Filter(starts, cut(starts, width).astype(np.float64), bands, origin, step)
