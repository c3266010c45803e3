"""Frames to an encoder's input size, with Pillow's bicubic filter.

OpenCV's filters are no substitute: they move the signals by up to a fifth.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from geophys_jax.video import bicubic

PREPS = ("direct", "hf")


class View(NamedTuple):
    """A square input. `direct` squeezes the frame into it; `hf` keeps the shape and crops."""

    prep: str
    size: int

    def box(self, height: int, width: int) -> tuple[int, int, int, int]:
        """The height and width to resize to, then the top and left edges of the crop."""
        if self.prep == "direct":
            return self.size, self.size, 0, 0
        scale = (self.size * 256 // 224) / min(height, width)
        height, width = round(height * scale), round(width * scale)
        return height, width, (height - self.size) // 2, (width - self.size) // 2

    def axes(self, height: int, width: int) -> tuple[bicubic.Axis, bicubic.Axis]:
        """What `box` does down a frame, and across it."""
        high, wide, top, left = self.box(height, width)
        return bicubic.Axis(height, high, top, self.size), bicubic.Axis(
            width, wide, left, self.size
        )


def resize(frame: np.ndarray, views: Sequence[View], *, bgr: bool = False) -> list[np.ndarray]:
    """One uint8 `[H, W, 3]` frame to an RGB `[size, size, 3]` array for each view."""
    planes, resized = _planes(frame, bgr), []
    for view in views:
        down, across = view.axes(*frame.shape[:2])
        if bicubic.is_down_first(down, across):
            turned = _both_passes(np.stack([cv2.transpose(p) for p in planes]), down, across)
            resized.append(cv2.transpose(turned))
        else:
            resized.append(_both_passes(planes, across, down))
    return resized


def _planes(frame: np.ndarray, bgr: bool) -> np.ndarray:
    """Red, green and blue: `[3, H, W]`."""
    planes = np.empty((3, *frame.shape[:2]), np.uint8)
    ordered = planes[::-1] if bgr else planes
    if frame.strides[1] == 1:  # Stored as planes already, as generators' frames often are.
        ordered[:] = np.moveaxis(frame, 2, 0)
    else:
        cv2.split(frame, list(ordered))
    return planes


def _both_passes(planes: np.ndarray, across: bicubic.Axis, down: bicubic.Axis) -> np.ndarray:
    """`[3, H, W]` to `[H', W', 3]`. The two transposes also interleave the colours."""
    lines = planes
    for axis in (across, down):
        lines = cv2.transpose(bicubic.resize_rows(lines.reshape(-1, axis.inputs), axis))
    return lines.reshape(down.kept, across.kept, 3)
