"""Frames to an encoder's input size, with Pillow's bicubic filter.

OpenCV's filters are no substitute: they move the signals by up to a fifth.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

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


def resize(frame: np.ndarray, views: Sequence[View], *, bgr: bool = False) -> list[np.ndarray]:
    """One uint8 `[H, W, 3]` frame to an RGB `[size, size, 3]` array for each view."""
    # Pillow stores four bytes a pixel. Widening in OpenCV releases the GIL; Pillow would hold it.
    wide = cv2.cvtColor(frame, cv2.COLOR_BGR2RGBA if bgr else cv2.COLOR_RGB2RGBA)
    image = Image.frombuffer("RGBX", wide.shape[1::-1], wide.data, "raw", "RGBX", 0, 1)  # type: ignore[arg-type]
    resized = []
    for view in views:
        height, width, top, left = view.box(image.height, image.width)
        whole = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
        crop = whole[top : top + view.size, left : left + view.size]
        resized.append(cv2.cvtColor(crop, cv2.COLOR_RGBA2RGB))
    return resized
