"""Means and ROC AUC, with 95% intervals from resampling whole scenes.

Pairs of one scene share a background and often a video, so resampling pairs would give
intervals that are too narrow.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
MIN_SCENES = 5  # With fewer, a bootstrap has too few outcomes to mean anything.
_BATCH = 250


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None


def credit(lean: np.ndarray) -> np.ndarray:
    """1 where the second video was called implausible, and a half for a tie."""
    return (np.sign(lean) + 1) / 2


def mean(values: np.ndarray, scenes: np.ndarray, groups: np.ndarray | None = None) -> Estimate:
    """The mean of `values`, or with `groups` the mean of the groups' means. All are `[N]`."""
    scene = _numbered(scenes)
    group = np.zeros_like(scene) if groups is None else _numbered(groups)
    sums, counts = np.zeros((2, scene.max() + 1, group.max() + 1))
    np.add.at(sums, (scene, group), values)
    np.add.at(counts, (scene, group), 1)
    return _bootstrap(lambda draws: np.nanmean(draws @ sums / (draws @ counts), 1), len(sums))


def auc(labels: np.ndarray, scores: np.ndarray, scenes: np.ndarray) -> Estimate | None:
    """The chance that a video labelled true outscores one labelled false. None if either lacks."""
    if labels.all() or not labels.any():
        return None
    scene = _numbered(scenes)
    order = np.argsort(scores[~labels])
    lows, low_scene = scores[~labels][order], scene[~labels][order]
    below, up_to = (lows.searchsorted(scores[labels], side) for side in ("left", "right"))

    def statistic(draws: np.ndarray) -> np.ndarray:
        running = np.pad(draws[:, low_scene].cumsum(1), ((0, 0), (1, 0)))
        highs = draws[:, scene[labels]]
        wins = (highs * (running[:, below] + running[:, up_to]) / 2).sum(1)
        return wins / (highs.sum(1) * running[:, -1])

    return _bootstrap(statistic, scene.max() + 1)


def fields(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    """An estimate as `name`, `name_low` and `name_high`, for tables and summaries."""
    value, interval = estimate or (None, None)
    low, high = interval or (None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def _numbered(names: np.ndarray) -> np.ndarray:
    return np.unique(names, return_inverse=True)[1]


def _bootstrap(statistic: Callable[[np.ndarray], np.ndarray], scenes: int) -> Estimate:
    """`statistic` maps how often each scene was drawn, `[B, S]`, to `[B]`."""
    value = float(statistic(np.ones((1, scenes)))[0])
    if scenes < MIN_SCENES:
        return Estimate(value, None)
    random, even = np.random.default_rng(0), np.full(scenes, 1 / scenes)
    with np.errstate(invalid="ignore"):  # A resample may lack a group or a label.
        samples = [
            statistic(random.multinomial(scenes, even, _BATCH).astype(float))
            for _ in range(RESAMPLES // _BATCH)
        ]
    low, high = np.nanpercentile(np.concatenate(samples), [2.5, 97.5])
    return Estimate(value, (float(low), float(high)))
