"""How good a selection was, given each candidate's true worth. Nothing here affects a pick."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

SELECTORS = ("first", "random", "picked", "oracle")


class Outcome(NamedTuple):
    """One pool of N candidates, in the order of their names."""

    ranking: list[int]  # The scored ones, best first.
    truth: np.ndarray  # [N]: higher is better. NaN where unknown.
    motion: np.ndarray  # [N]: NaN where a candidate failed.

    @property
    def can_be_judged(self) -> bool:
        return bool(self.ranking and np.isfinite(self.truth[self.ranking[0]]))

    @property
    def known(self) -> list[int]:
        """The candidates of known worth, best first, with those that failed at the end."""
        failed = sorted(set(range(len(self.truth))) - set(self.ranking))
        return [i for i in [*self.ranking, *failed] if np.isfinite(self.truth[i])]


def assess(
    worth: Mapping[str, Mapping[int, np.ndarray]],
    rankings: Sequence[list[int]],
    motions: Sequence[np.ndarray],
    out_of_100: Collection[str] = (),
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The summary under each measure of worth, and the rows of all their curves.

    Args:
      worth: by measure and then by a pool's number, each candidate's true score.
      rankings: for each pool, as in `Outcome`.
      motions: likewise.
      out_of_100: the measures whose mean over pools is clipped to 0..100.
    """
    summaries, rows = {}, []
    for name, pools in worth.items():
        outcomes = [Outcome(rankings[p], truth, motions[p]) for p, truth in pools.items()]
        if judged := [outcome for outcome in outcomes if outcome.can_be_judged]:
            summary, *points = (
                _clipped(row) if name in out_of_100 else row
                for row in (summarise(judged), *curve(judged))
            )
            summaries[name] = summary | {"pools_left_out": len(outcomes) - len(judged)}
            rows += [{"measure": name} | point for point in points]
    return summaries, rows


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Means over pools, all of which `can_be_judged`."""
    import scipy.stats  # Slow to import, and most runs have no ground truth.

    ranked = [outcome.truth[outcome.known] for outcome in outcomes]
    gains = np.array([truth[0] - truth.mean() for truth in ranked])
    correlations = [
        scipy.stats.spearmanr(-np.arange(len(truth)), truth).statistic
        for truth in ranked
        if np.ptp(truth) > 0
    ]
    return {
        "pools": len(outcomes),
        "first": _mean([outcome.truth[min(outcome.known)] for outcome in outcomes]),
        "random": _mean([truth.mean() for truth in ranked]),
        "picked": _mean([truth[0] for truth in ranked]),
        "oracle": _mean([truth.max() for truth in ranked]),
        "gain_standard_error": scipy.stats.sem(gains) if len(gains) > 1 else math.nan,
        "spearman": _mean(correlations),
    }


def curve(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """What best-of-n gives on average, over every subset of n candidates of every pool.

    A subset keeps its pool's order. A pool with fewer than n candidates counts whole.
    """
    ranked = [outcome.truth[outcome.known] for outcome in outcomes]
    motions = [outcome.motion[outcome.ranking] for outcome in outcomes]
    return [
        {
            "n": n,
            "random": _mean([truth.mean() for truth in ranked]),
            "picked": _mean([_expected_first(truth, n) for truth in ranked]),
            "oracle": _mean([_expected_first(np.sort(truth)[::-1], n) for truth in ranked]),
            "picked_motion": _mean([_expected_first(motion, n) for motion in motions]),
        }
        for n in range(1, max(map(len, ranked)) + 1)
    ]


def motion_of_picks(
    rankings: Sequence[list[int]], motions: Sequence[np.ndarray]
) -> dict[str, float]:
    """The picks' motion and the pools', and the share of its rivals that a pick moves less than."""
    motions = [motion[order] for order, motion in zip(rankings, motions, strict=True) if order]
    calmer = [np.mean(np.sign(m[1:] - m[0]) + 1) / 2 for m in motions if len(m) > 1]
    return {
        "picked": _mean([motion[0] for motion in motions]),
        "pool": _mean([motion.mean() for motion in motions]),
        "calmer_than": _mean(calmer),
    }


def _clipped(row: dict[str, Any]) -> dict[str, Any]:
    return row | {key: float(np.clip(row[key], 0, 100)) for key in SELECTORS if key in row}


def _expected_first(values: np.ndarray, n: int) -> float:
    """The mean, over all subsets of `n`, of the value that comes first in the subset."""
    count, n = len(values), min(n, len(values))
    places = np.arange(count - 1)
    # Each place leads a subset less often than the one before it, by this factor.
    factors = np.maximum(count - n - places, 0) / (count - 1 - places)
    return float(n / count * np.cumprod([1, *factors]) @ values)


def _mean(values: Sequence[Any]) -> float:
    return float(np.mean(values)) if len(values) else math.nan
