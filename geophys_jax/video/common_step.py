"""One time step for a pool. Every signal grows with the step, so unequal ones decide the pick."""

from collections.abc import Sequence

import numpy as np

from geophys_jax.video.clips import ClipInfo

TOLERANCE = 0.05
_COARSEST = 3  # Times the least step that would do. Beyond it, short events fall between frames.
_LEAST_STEPS = 7


def strides(clips: Sequence[ClipInfo]) -> list[int]:
    """For each clip, the stride that brings it closest to a step that all can keep.

    Args:
      clips: each as sampled on its own. Those with no frame rate take the pool's middle one.
    """
    periods, own = _periods(clips), np.array([clip.stride for clip in clips])
    steps = own * periods
    if np.ptp(steps) == 0:
        return own.tolist()
    # One far longer clip must not leave the usual ones with too few frames.
    usual = np.quantile(steps * [len(clip.frames) - 1 for clip in clips], 0.5, method="lower")
    limit = max(usual / _LEAST_STEPS, steps.min())
    within = steps <= limit
    least = steps[within].max()
    most = min(_COARSEST * least, limit)

    def nearest(step: float) -> np.ndarray:
        return np.maximum(own, np.rint(step / periods).astype(int))

    def cost(step: float) -> tuple[float, float]:
        return max(TOLERANCE, round(_spread((nearest(step) * periods)[within]), 6)), step

    multiples = (k * p for p in set(periods) for k in range(int(least / p), int(most / p) + 2))
    return nearest(min([least, *(s for s in multiples if least < s <= most)], key=cost)).tolist()


def mismatch(clips: Sequence[ClipInfo]) -> float:
    """By what share the longest time step of `clips` exceeds the shortest."""
    return _spread(_periods(clips) * [clip.stride for clip in clips])


def _spread(steps: np.ndarray) -> float:
    return float(steps.max() / steps.min() - 1)


def _periods(clips: Sequence[ClipInfo]) -> np.ndarray:
    rates = sorted(clip.fps for clip in clips if clip.fps) or [1.0]
    return 1 / np.array([clip.fps or rates[len(rates) // 2] for clip in clips])
