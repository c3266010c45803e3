"""From the metrics of each view to the original and the Verified score, both out of 100."""

from collections.abc import Sequence

import numpy as np

from geophys_jax.benchmarks.physics_iq.metrics import Metrics

_DECIMALS = 4
_VARIANCE_DECIMALS = (4, 5, 4, 4)
_EPSILON = 1e-8


def original(views: Sequence[Metrics], variances: Sequence[Metrics]) -> float:
    """A ratio of means over the views, with the official evaluator's roundings."""
    return round(float(np.clip(original_shares(views, variances).mean(), 0, 100)), 2)


def original_shares(views: Sequence[Metrics], variances: Sequence[Metrics]) -> np.ndarray:
    """A value for each of `views`, whose mean is the original score before it is clipped.

    The score is linear in the metrics once the mean variances are fixed. So the best candidate of
    each pool by this value gives the best score that any selection could reach.
    """
    values, means = _table(views), _table(variances).mean(0)
    variance = np.array(list(map(round, means.tolist(), _VARIANCE_DECIMALS)))
    ratios = values[:, :3] / np.maximum(variance[:3], _EPSILON)
    return 100 * (ratios.mean(1) - (values[:, 3] - variance[3]))


def verified(views: Sequence[Metrics], variances: Sequence[Metrics]) -> float:
    return float(verified_per_view(views, variances).mean())


def verified_per_view(views: Sequence[Metrics], variances: Sequence[Metrics]) -> np.ndarray:
    """Each view against its own variance: the mean of four ratios, each at most 1."""
    values, variance = _table(views), _table(variances) + _EPSILON
    ious = values[:, :3] / variance[:, :3]
    mse = variance[:, 3:] / np.maximum(values[:, 3:], _EPSILON)
    return 100 * np.hstack([ious, mse]).clip(0, 1).mean(1)


def _table(views: Sequence[Metrics]) -> np.ndarray:
    """`[N, 4]`: the three IoUs and the MSE, from per-frame values rounded as officially."""
    rounded = (
        view._replace(
            iou_per_frame=np.round(view.iou_per_frame, _DECIMALS).tolist(),
            mse_per_frame=np.round(view.mse_per_frame, _DECIMALS).tolist(),
        )
        for view in views
    )
    return np.array([list(view.means().values()) for view in rounded])
