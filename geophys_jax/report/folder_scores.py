"""Scores by folder, for comparing generators."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from geophys_jax.benchmarks import metrics

_Z = 1.959964  # For 95%.


def labels(parents: Sequence[str], given: Sequence[str]) -> list[str]:
    """What the videos in each of the folders `parents` are compared under.

    That is the folder that was `given` for them, if several were. Otherwise it is the first level
    at which the paths differ, since a generator's folder may have one for each prompt inside.
    """
    parts = [parent.split("/") for parent in parents]
    depth = len(os.path.commonprefix(parts)) + 1  # noqa: RUF071
    named = set(given) if len(set(given)) > 1 else set()

    def label(part: list[str]) -> str:
        above = ("/".join(part[:n]) for n in range(len(part), 0, -1))
        return next((folder for folder in above if folder in named), "/".join(part[:depth]) or ".")

    return list(map(label, parts))


def figures(scores: np.ndarray, motions: np.ndarray, threshold: float | None) -> dict[str, Any]:
    """Of one folder, whose failed videos have NaN. Intervals take its videos as independent."""
    good = scores[~np.isnan(scores)]
    found: dict[str, Any] = {"videos": len(scores), "failed": len(scores) - len(good)}
    if len(good):
        found |= {"mean": _mean(good), "median": np.median(good), "motion": np.nanmean(motions)}
        if threshold is not None:
            found["flagged"] = _share(int(np.sum(good > threshold)), len(good))
    return found


def _mean(values: np.ndarray) -> metrics.Estimate:
    """With Student's interval, as resampling a million scores would take minutes."""
    import scipy.special  # Only a run with several folders waits for it.

    mean, count = float(values.mean()), len(values)
    if count < metrics.MIN_SCENES:
        return metrics.Estimate(mean, None)
    reach = float(scipy.special.stdtrit(count - 1, 0.975) * values.std(ddof=1) / math.sqrt(count))
    return metrics.Estimate(mean, (mean - reach, mean + reach))


def _share(hits: int, count: int) -> metrics.Estimate:
    """With Wilson's interval, which still has a width at 0 and at 1."""
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return metrics.Estimate(hits / count, (max(centre - reach, 0.0), min(centre + reach, 1.0)))
