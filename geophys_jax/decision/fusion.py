"""Combining signals across the candidates of one pool."""

import warnings

import numpy as np

from geophys_jax.geometry.shape import EPSILON

_Z_LIMIT = 30
_MAD_TO_STD = 1.4826


def ranks(values: np.ndarray) -> np.ndarray:
    """Places from 0 along axis 0. Equal values share their mean place, and NaN comes last."""
    values = np.where(np.isnan(values), np.inf, values)

    def places(column: np.ndarray) -> np.ndarray:
        ordered = np.sort(column)
        return (ordered.searchsorted(column) + ordered.searchsorted(column, "right") - 1) / 2

    return np.apply_along_axis(places, 0, values)


def fuse(values: np.ndarray, rule: str) -> np.ndarray:
    """Members' values `[N, M]` to `[N]`, by `rank`, `sumz_scale` or `sumz_mad`. Lower is better."""
    if rule == "rank":
        return ranks(values).sum(1) / max(len(values) - 1, 1)
    ordered = np.sort(values, axis=0)  # So that not even rounding depends on the order.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All-NaN members.
        if rule == "sumz_scale":
            centre, spread = np.nanmean(ordered, 0), np.nanstd(ordered, 0)
        else:
            centre = np.nanmedian(ordered, 0)
            spread = _MAD_TO_STD * np.nanmedian(np.abs(ordered - centre), 0)
    z = np.clip((values - centre) / (spread + EPSILON), -_Z_LIMIT, _Z_LIMIT)
    return np.nan_to_num(z).sum(1)


def mean_rank(signals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Signals `[N, S]`, each best when lowest, to their weighted mean rank from 1, `[N]`."""
    # Rounded, so that equal sums of ranks tie exactly whatever the weights.
    return np.round(np.average(ranks(signals), axis=1, weights=weights) + 1, 9)
