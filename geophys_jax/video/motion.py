"""How much a clip moves, judged from pixels so that it means the same for every preset.

The measure is a distance and not an area: a marble counts like a wave, and slow motion does not.
"""

import cv2
import numpy as np

THUMBNAIL = 56
_LAGS = (1, 2, 4, 8, 16, 32)  # Frames. Slow motion shows only at the long ones.
_EDGE_WIDTH = 3.5 / THUMBNAIL  # Of the picture: an edge that shifts this far changes fully.
_TREMBLE = 0.15  # Of an edge's contrast. Less is jitter, ringing or a change of focus.
_CELLS = 3  # The fastest few, so that one stray cell is not an object.
_NOISE_LEVELS = (1.5, 4.0, 12.0)  # Out of 255: in the dark, in good light, and under heavy grain.
_FLAT_LEVELS = 6
_ERRATIC = 0.75
_UNRELATED = 0.2  # A correlation between neighbouring frames.
_FAR = 5  # Frames. In a shorter clip, fast motion cannot be told from erratic.
_STIRRING, _AT_REST = 0.02, 0.1  # Of the largest change between two frames.


def thumbnail(frame: np.ndarray) -> np.ndarray:
    """A resized uint8 `[S, S, 3]` frame to `[56, 56, 3]`."""
    return cv2.resize(frame, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)


def amount_of_motion(thumbnails: np.ndarray) -> float:
    """Roughly how far the fastest thing in view travels over the clip, in picture widths.

    Grain, codec noise, jitter, flicker and fades count for nothing. A shift of more than a
    sixteenth of the picture between two frames counts as that much.

    Args:
      thumbnails: uint8 `[T, 56, 56, 3]`.
    """
    if len(thumbnails) < 2:
        return 0.0
    cells = _cells(thumbnails)
    unexplained, noise = _without_lighting(cells), _noise(thumbnails, cells)
    contrast, brightness = _local_contrast(cells) + noise, cells.mean(2, keepdims=True)
    speed = 0.0  # In edge widths a frame.
    for lag in _LAGS:
        if lag >= len(cells) or speed * lag >= 1:  # No longer lag could show more.
            break
        early, late = slice(0, -lag, (lag + 1) // 2), slice(lag, None, (lag + 1) // 2)
        # Highlights that clip escape the tone curve, by up to the change in lighting itself.
        doubt = noise + np.abs(brightness[late] - brightness[early])
        change = np.abs(unexplained[late] - unexplained[early]) - doubt
        # An edge that shifts by part of its width changes by that part of its contrast.
        shift = (change / np.maximum(contrast[late], contrast[early])).max(1)
        fastest = np.partition(shift, -_CELLS)[:, -_CELLS:].mean(1).clip(max=1)
        speed = max(speed, float(np.mean(fastest * (fastest > _TREMBLE))) / lag)
    return speed * (len(cells) - 1) * _EDGE_WIDTH


def manner(thumbnails: np.ndarray) -> str:
    """What a clip's amount of motion leaves unsaid.

    Returns:
      `blank` if most frames show nothing. `garbled` if it is noise, or flips between two pictures.
      `erratic` if neighbouring frames differ as much as distant ones, as when it shakes or is
      shuffled. `settles` if something happens and then dies down, which neither slow motion nor a
      sudden freeze does. Otherwise empty.
    """
    cells = _cells(thumbnails)
    if np.median(np.ptp(cells, axis=2).max(1)) < _FLAT_LEVELS:
        return "blank"
    noise, far = _noise(thumbnails, cells), len(cells) // 4

    def change(lag: int) -> np.ndarray:
        return np.maximum(np.abs(cells[lag:] - cells[:-lag]) - noise, 0).mean((1, 2))

    steps = change(1)
    if _neighbour_correlation(cells) < _UNRELATED or np.median(steps) > 4 * change(2).mean():
        return "garbled"
    if far < _FAR:
        return ""
    leaps = change(far)
    if steps.mean() > _ERRATIC * leaps.mean():
        return "erratic"
    tail = steps[np.flatnonzero(steps >= steps.max() / 2)[-1] + 1 :]
    dies_down = len(tail) >= 2 * far and tail[:2].min() > _STIRRING * steps.max()
    return "settles" if dies_down and tail[-far:].mean() < _AT_REST * steps.max() else ""


def _cells(thumbnails: np.ndarray) -> np.ndarray:
    """Blurred, halved and flattened to float32 `[T, 3, 784]`."""
    halved = np.stack([cv2.pyrDown(frame.astype(np.float32)) for frame in thumbnails])
    return np.ascontiguousarray(halved.reshape(len(halved), -1, 3).swapaxes(1, 2))


def _neighbour_correlation(cells: np.ndarray) -> float:
    centred = (cells - cells.mean(2, keepdims=True)).reshape(len(cells), -1)
    lengths = np.linalg.norm(centred, axis=1) + 1e-6
    return float(np.median((centred[1:] * centred[:-1]).sum(1) / (lengths[1:] * lengths[:-1])))


def _without_lighting(cells: np.ndarray) -> np.ndarray:
    """What is left of each frame after the tone curve that best fits it to the mean frame."""
    mean = cells.mean(0, np.float64)
    mean = (mean - mean.mean(1, keepdims=True)) / 64
    square = mean * mean
    terms = np.concatenate([np.ones_like(mean[:1]), mean, square, square * mean, square * square])
    # Not an SVD: that starts BLAS threads, which fight the encoder for its cores.
    sizes, axes = np.linalg.eigh(np.einsum("ic,jc->ij", terms, terms))
    kept = sizes > 1e-6 * sizes[-1]
    basis = np.einsum("ic,ik->ck", terms, axes[:, kept] / np.sqrt(sizes[kept])).astype(np.float32)
    return cells - cells @ basis @ basis.T


def _noise(thumbnails: np.ndarray, cells: np.ndarray) -> float:
    """The change, in levels, that noise alone can make in a cell."""
    dark, usual, most = _NOISE_LEVELS
    # Grain differs between neighbouring pixels and frames alike. Most of a picture does not.
    sample = thumbnails[:, ::4, 20:36].astype(np.int16)
    grain = np.abs(np.diff(np.diff(sample, axis=0), axis=2)).mean()
    return float(np.clip(max(1.2 * grain, min(usual, 0.03 * np.ptp(cells))), dark, most))


def _local_contrast(cells: np.ndarray) -> np.ndarray:
    """The range of levels around each cell, in the channel where it is widest: `[T, 1, 784]`."""
    side = THUMBNAIL // 2
    padded = np.pad(cells.reshape(-1, side, side), ((0, 0), (1, 1), (0, 0)), "edge")
    ranges = cv2.morphologyEx(padded.reshape(-1, side), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    return ranges.reshape(padded.shape)[:, 1:-1].reshape(cells.shape).max(1, keepdims=True)
