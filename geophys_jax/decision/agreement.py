"""Agreement among candidates: errors differ from sample to sample, and the right outcome recurs."""

from collections.abc import Mapping, Sequence

import numpy as np

from geophys_jax.backbones.readouts import Readout

_ROUTES = ("mean", "cls", "tokens", "tokens_l2", "flat", "objects")  # The most telling first.


def course(arrays: Mapping[Readout, np.ndarray]) -> np.ndarray:
    """What happens in a clip, `[T, D]`, in terms that can be compared between candidates."""
    readout = min(arrays, key=lambda r: (_ROUTES.index(r.route), r))
    array = arrays[readout]
    if readout.route in ("mean", "cls"):
        return array - array[0]  # A different look is not a different outcome.
    if readout.route == "flat":  # Each clip has coordinates of its own.
        return np.linalg.norm(array - array[0], axis=1, keepdims=True)
    return array[:, 0]  # Each token's speed.


def disagreement(courses: Sequence[np.ndarray]) -> np.ndarray:
    """`[N]`: the median distance to the others, each over the frames that both have.

    Copies of one clip vote once. With fewer than two distinct clips, all are 0.
    """
    from sklearn.metrics.pairwise import nan_euclidean_distances  # Slow to import, rarely used.

    padded = np.full((len(courses), max(map(len, courses)), courses[0].shape[1]), np.nan)
    for row, given in zip(padded, courses, strict=True):
        row[: len(given)] = given
    keys = [row.tobytes() for row in padded]
    distinct = dict(sorted(zip(keys, range(len(keys)), strict=True)))
    if len(distinct) < 2:
        return np.zeros(len(courses))
    rows = padded[list(distinct.values())].reshape(len(distinct), -1)
    distances = nan_euclidean_distances(rows) / np.sqrt(padded.shape[1])
    distances = np.maximum(distances, distances.T)  # A pair must tie exactly.
    np.fill_diagonal(distances, np.nan)
    by_key = dict(zip(distinct, np.nanmedian(distances, axis=1), strict=True))
    return np.array([by_key[key] for key in keys])
