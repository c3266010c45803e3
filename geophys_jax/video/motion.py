"""How much of a picture moves, judged from pixels so that it means the same for every preset."""

import cv2
import numpy as np

THUMBNAIL = 56
_CHANGE = 10  # Levels out of 255: above codec noise and grain, once 4x4 pixels are averaged.
_LAG = 6  # Compare frames a sixth of the clip apart, so that slow motion adds up.


def thumbnail(frame: np.ndarray) -> np.ndarray:
    """A resized uint8 `[S, S, 3]` frame to `[56, 56, 3]`."""
    return cv2.resize(frame, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)


def amount_of_motion(thumbnails: np.ndarray) -> float:
    """The mean share of the picture, 0 to 1, that changes within a sixth of the clip.

    Args:
      thumbnails: uint8 `[T, 56, 56, 3]`.
    """
    lag = max(1, len(thumbnails) // _LAG)
    change = thumbnails[lag:].astype(np.int16) - thumbnails[:-lag]
    # Flicker and fades shift the whole picture at once, and are not motion.
    change -= np.median(change[:, ::4, ::4], axis=(1, 2), keepdims=True).astype(np.int16)
    moved = np.abs(change) > _CHANGE
    return float(np.mean(moved[..., 0] | moved[..., 1] | moved[..., 2]))
