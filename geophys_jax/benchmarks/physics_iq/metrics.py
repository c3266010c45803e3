"""The benchmark's four metrics, summed up as the frames go by."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np


class Frame(NamedTuple):
    """One frame at the size that is compared."""

    pixels: np.ndarray  # uint8 [H, W, 3]
    moving: np.ndarray  # bool [H, W]


class Metrics(NamedTuple):
    """One video against take 1. For take 2, this is the view's physical variance."""

    iou_per_frame: list[float]
    spatial_iou: float
    weighted_spatial_iou: float
    mse_per_frame: list[float]

    def means(self) -> dict[str, float]:
        return {
            "spatiotemporal_iou": float(np.mean(self.iou_per_frame)),
            "spatial_iou": self.spatial_iou,
            "weighted_spatial_iou": self.weighted_spatial_iou,
            "mse": float(np.mean(self.mse_per_frame)),
        }


def compare(real: Iterable[Frame], other: Iterable[Frame]) -> Metrics:
    """Holds one frame of each video at a time. Both must have the same size and length."""
    ious, errors = [], []
    active = np.zeros((2, 1, 1), np.int32)  # In how many frames each pixel of each video moved.
    for a, b in zip(real, other, strict=True):
        ious.append(_overlap(a.moving, b.moving))
        errors.append(cv2.norm(a.pixels, b.pixels, cv2.NORM_L2SQR) / 255**2 / a.pixels.size)
        active = active + np.stack([a.moving, b.moving])
    return Metrics(ious, _overlap(*(active > 0)), _overlap(*active), errors)


def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of minima over the sum of maxima, which for masks is the IoU. 1 if both are empty."""
    union = np.maximum(a, b).sum()
    return float(np.minimum(a, b).sum() / union) if union else 1.0
