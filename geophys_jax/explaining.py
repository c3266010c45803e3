"""From scored videos and their tokens to an account of each."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from geophys_jax import assessment, moments, threads
from geophys_jax.backbones.readouts import Readout
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.errors import GeoPhysError, VideoError
from geophys_jax.explanation import Account, Moment
from geophys_jax.geometry import routes
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.pipeline.one_step import Outcome
from geophys_jax.pipeline.trajectories import Pipeline, Trajectory
from geophys_jax.report import stills
from geophys_jax.results import VideoScore
from geophys_jax.video import windows
from geophys_jax.video.clips import Video
from geophys_jax.video.sampling import Sampling

MOST_VIDEOS = 16
_MOST_MOMENTS = 4
_FRAMES_OF_ONE, _FRAMES_OF_ALL = 300, 960  # On a page.
_SIDE = 560
_MOST_FITTED = 1000  # Points that the principal axes are found from.


def check_count(count: int) -> None:
    if not 0 < count <= MOST_VIDEOS:
        raise GeoPhysError(
            f"A page explains 1 to {MOST_VIDEOS} videos, not {count}. Score a larger set first, "
            "and explain those that stand out."
        )


def readouts(preset: Preset) -> tuple[Readout, Readout]:
    """The pooled path and the tokens of the layer that the head, or the first member, reads."""
    m = preset.head or preset.members[0]
    path = Readout(m.backbone, m.layer, "mean", m.prep, m.noise)
    return path, dataclasses.replace(path, route="tokens")


def accounts(
    videos: Sequence[Video],
    results: Sequence[VideoScore],
    preset: Preset,
    sampling: Sampling,
    pipeline: Pipeline,
) -> tuple[list[Account], list[VideoScore]]:
    """An account of each video that has one, and the results of the others.

    Args:
      videos, results: at one time step.
      preset, sampling: what they were scored with.
      pipeline: one that reads the preset's `readouts`.
    """
    scored = [(video, result) for video, result in zip(videos, results, strict=True) if result.ok]
    done, failed = [], [result for result in results if not result.ok]
    samplings = [
        dataclasses.replace(sampling, step=result.info.stride / (result.info.fps or 1))
        if result.info and sampling.shares_step and len(videos) > 1
        else sampling
        for _, result in scored
    ]
    outcomes = pipeline.run([video for video, _ in scored], samplings)
    budget = min(_FRAMES_OF_ONE, _FRAMES_OF_ALL // len(videos))
    for (video, result), outcome in zip(scored, outcomes, strict=True):
        try:
            done.append(_account(video, result, outcome, preset, budget))
        except (VideoError, OSError) as error:
            status = getattr(error, "status", "unreadable")
            failed.append(VideoScore(result.video, status, detail=str(error)))
    flat = on_shared_axes([account.path for account in done]) if done else []
    return [dataclasses.replace(a, path=path) for a, path in zip(done, flat, strict=True)], failed


def on_shared_axes(paths: Sequence[np.ndarray]) -> list[np.ndarray]:
    """`[T, D]` paths as `[T, 2]`. Each starts at 0, or the axes would only tell scenes apart."""
    moved = [path - path[0] for path in paths]
    points = np.concatenate(moved)
    points = points[:: math.ceil(len(points) / _MOST_FITTED)]
    axes = np.linalg.svd(points - points.mean(0), full_matrices=False).Vh[:2]
    return [path @ axes.T for path in moved]


def _account(
    video: Video, result: VideoScore, outcome: Outcome, preset: Preset, budget: int
) -> Account:
    """Its path still has all its dimensions."""
    if isinstance(outcome, VideoError):
        raise outcome
    changed = VideoError("changed", "it changed while it was being explained")
    if result.info is None or outcome.info.frames != result.info.frames:
        raise changed
    pooled, tokens = readouts(preset)
    count = len(result.times)
    result = dataclasses.replace(result, curves=_curves(outcome, pooled, count) | result.curves)
    curve, kept = result.curves[result.suspicion], result.frames
    steps = moments.peaks(curve, _MOST_MOMENTS)
    wanted = moments.frames_to_show(kept, steps, budget)
    pictures = stills.of_video(video, wanted, _SIDE, cores=threads.cores())
    if len(pictures) < len(wanted):
        raise changed
    bend = np.pad(routes.unpack_kinematics(_whole(outcome, tokens)).bend.T, ((1, 1), (0, 0)))  # type: ignore[arg-type]
    grid, size = math.isqrt(bend.shape[1]), pooled.view.size
    height, width, top, left = pooled.view.box(*stills.decoded(pictures[wanted[0]]).shape[:2])
    return Account(
        result,
        [Moment(kept[s], float(result.times[s]), float(curve[s]), s) for s in steps],
        _stretched(bend, count).reshape(count, grid, grid),
        (left / width, top / height, size / width, size / height),
        _stretched(_whole(outcome, pooled), count),
        pictures,
    )


def _curves(trajectory: Trajectory, r: Readout, count: int) -> dict[str, np.ndarray]:
    member = Member(r.backbone, r.layer, Measurement("acceleration"), r.prep, r.noise)
    (plain,) = assessment.assess([("", trajectory)], Preset("path", (member,)))
    return {name: _stretched(curve, count) for name, curve in plain.curves.items()}


def _whole(trajectory: Trajectory, readout: Readout) -> np.ndarray:
    parts = [(len(w.info.frames), w.arrays[readout]) for w in trajectory.windows()]
    return windows.join((array for _, array in parts), parts[0][0] // len(parts[0][1]))


def _stretched(rows: np.ndarray, count: int) -> np.ndarray:
    """A preset may mix a video model, which has a step for two frames, with other backbones."""
    return rows[np.arange(count) * len(rows) // count]
