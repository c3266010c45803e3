"""The benchmark's motion masks, one frame at a time."""

import cv2
import numpy as np

_NEW_SHARE = 0.3
_THRESHOLD = 10
_SQUARE = np.ones((5, 5), np.uint8)


class MotionMasks:
    """Marks where each frame of a video departs from a running mean of the frames so far."""

    def __init__(self) -> None:
        self._background: np.ndarray | None = None

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        """The next uint8 BGR `[H, W, 3]` frame to a uint8 `[H, W]` mask of 0 and 255."""
        grey = cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), (5, 5), 0)
        if self._background is None:
            self._background = grey.astype(np.float64)
            return np.zeros_like(grey)
        cv2.accumulateWeighted(grey, self._background, _NEW_SHARE)
        difference = cv2.absdiff(grey, cv2.convertScaleAbs(self._background))
        _, mask = cv2.threshold(difference, _THRESHOLD, 255, cv2.THRESH_BINARY)
        opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SQUARE)
        return cv2.morphologyEx(opened, cv2.MORPH_CLOSE, _SQUARE)
