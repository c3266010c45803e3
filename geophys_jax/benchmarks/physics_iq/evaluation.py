"""A whole run of the benchmark: the checks before ranking, and the scores after it."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tqdm

from geophys_jax import threads
from geophys_jax.benchmarks.physics_iq import measuring, names, scores, submission
from geophys_jax.benchmarks.physics_iq.frames import Source
from geophys_jax.benchmarks.physics_iq.ground_truth import GroundTruth
from geophys_jax.benchmarks.physics_iq.measuring import Measured
from geophys_jax.benchmarks.physics_iq.metrics import Metrics
from geophys_jax.errors import VideoError
from geophys_jax.video.pool_folders import Pool

_MOST_THREADS = 8  # Each holds a few full-size frames.

Results = Mapping[int, Sequence[Measured | VideoError]]  # By a pool's number.


class Run(NamedTuple):
    """Pools that have been checked against the benchmark.

    Attributes:
      pools: under their views' names.
      ids: by a pool's number, the id of its view. Surplus pools have none.
      truth: the filmed takes, if they were given.
      sources: by a pool's number, the five seconds of each candidate, or why it has none.
      findings: `missing_ids`, `surplus_ids` and `wrong_durations`.
    """

    pools: list[Pool]
    ids: dict[int, str]
    truth: GroundTruth | None
    sources: dict[int, list[Source | VideoError]]
    findings: dict[str, Any]


class Report(NamedTuple):
    """What the ground truth says.

    Attributes:
      rows: one for each candidate.
      summary: the benchmark's figures for the picks.
      worth: by score and then by pool, what each candidate adds to it. NaN if unmeasured.
    """

    rows: list[dict[str, Any]]
    summary: dict[str, Any]
    worth: dict[str, dict[int, np.ndarray]]


def prepare(pools: Sequence[Pool], data_dir: Path | None, start: float, fps: float | None) -> Run:
    """Reads only names and headers, so that a mistake is found before any long work."""
    truth = None if data_dir is None else GroundTruth(data_dir)
    expected = list(truth.views) if truth else names.all_ids()
    pools = submission.split_by_view(pools, by_id_alone=True)
    pools = submission.named_officially(pools, truth.views if truth else {})
    findings: dict[str, Any] = {**submission.check_ids(pools, expected), "wrong_durations": {}}
    ids = {p: i for p, pool in enumerate(pools) if (i := names.id_of(pool.name)) in expected and i}
    if truth:
        truth.check_takes(list(ids.values()))
    sources: dict[int, list[Source | VideoError]] = {p: [] for p in ids}
    for p, found in sources.items():
        for video in pools[p].videos:
            length = submission.timing(video, fps)
            if length and submission.wrong_duration(length, start):
                findings["wrong_durations"][str(video)] = round(length.seconds, 3)
            found.append(_source(video, length, start))
    return Run(pools, ids, truth, sources, findings)


def measure(run: Run, *, lossy_masks: bool, cache_dir: Path | None) -> Results:
    """Compares every candidate with its view's take 1, several views at a time."""

    def one(p: int) -> list[Measured | VideoError]:
        assert run.truth is not None
        return measuring.measure_view(
            run.truth, run.ids[p], run.sources[p], lossy_masks=lossy_masks, cache_dir=cache_dir
        )

    done = threads.map_ahead(one, run.ids, min(threads.cores(), _MOST_THREADS))
    return dict(zip(run.ids, tqdm.tqdm(done, total=len(run.ids), unit="view"), strict=True))


def report(run: Run, results: Results, rankings: Sequence[list[int]]) -> Report:
    """Scores the picks. A view whose pick has no metrics is named, and left out."""
    rows = [
        {"pool": run.pools[p].label, "video": str(video), "picked": rankings[p][:1] == [c]}
        | _columns(result)
        for p, pool in results.items()
        for c, (video, result) in enumerate(zip(run.pools[p].videos, pool, strict=True))
    ]
    chosen = {p: results[p][rankings[p][0]] for p in results if rankings[p]}
    picks = {p: pick for p, pick in chosen.items() if isinstance(pick, Measured)}
    wrong = {str(run.pools[p].videos[rankings[p][0]]) for p in picks}
    wrong &= run.findings["wrong_durations"].keys()
    summary = {
        "views": len(picks),
        "unmeasured_ids": [run.ids[p] for p in results if p not in picks],
        "unmeasured_videos": sum(row["status"] != "ok" for row in rows),
        "complete": len(picks) == names.VIEWS and not wrong,
    }
    if not picks:
        return Report(rows, summary, {})
    views, variances = zip(*picks.values(), strict=True)
    summary |= {
        "original_score": scores.original(views, variances),
        "verified_score": scores.verified(views, variances),
        "metrics": _means(views),
        "physical_variance": _means(variances),
    }
    worth = _worth(results, variances)
    for name, pools in worth.items():
        for row, value in zip(rows, np.concatenate(list(pools.values())), strict=True):
            row[name] = value
    return Report(rows, summary, worth)


def _worth(results: Results, variances: Sequence[Metrics]) -> dict[str, dict[int, np.ndarray]]:
    flat = [m for pool in results.values() for m in pool if isinstance(m, Measured)]
    views, own = zip(*flat, strict=True)
    values = {
        "original": iter(scores.original_shares(views, variances)),
        "verified": iter(scores.verified_per_view(views, own)),
    }
    return {
        name: {
            p: np.array([next(value) if isinstance(m, Measured) else math.nan for m in pool])
            for p, pool in results.items()
        }
        for name, value in values.items()
    }


def _columns(result: Measured | VideoError) -> dict[str, Any]:
    if isinstance(result, VideoError):
        return {"status": result.status, "detail": str(result)}
    variance = {f"variance_{name}": value for name, value in result.variance.means().items()}
    return {"status": "ok", "detail": "", **result.metrics.means(), **variance}


def _source(video: Path, length: submission.Timing | None, start: float) -> Source | VideoError:
    if length is None:
        return VideoError("no_timing", "it cannot be read, or is a folder of frames without --fps")
    fps, first = max(1, round(length.fps)), submission.first_frame(length, start)
    if length.frames - first < names.SECONDS * fps:
        return VideoError("too_short", f"it has under {names.SECONDS} s to compare")
    return Source(video, fps, first)


def _means(views: Sequence[Metrics]) -> dict[str, float]:
    each = [view.means() for view in views]
    return {name: float(np.mean([view[name] for view in each])) for name in each[0]}
