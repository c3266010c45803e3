"""Trajectories to results. A video is as implausible as its worst window."""

import hashlib
import itertools
import math
import time
from collections.abc import Iterable, Iterator

import numpy as np

from geophys_jax import moments
from geophys_jax.decision.presets import Preset
from geophys_jax.errors import VideoError
from geophys_jax.pipeline import measuring
from geophys_jax.pipeline.one_step import Outcome
from geophys_jax.pipeline.trajectories import Trajectory
from geophys_jax.results import VideoScore, Window
from geophys_jax.video import windows

_GATHER_SECONDS = 0.1  # Only videos that come this close together are measured in one batch.


def assess(labelled: Iterable[tuple[str, Outcome]], preset: Preset) -> Iterator[VideoScore]:
    """A result for each label and outcome, in order."""
    for batch in _batches(labelled):
        good = [outcome for _, outcome in batch if isinstance(outcome, Trajectory)]
        measured = _measure((w for trajectory in good for w in trajectory.windows()), preset)
        for label, outcome in batch:
            if isinstance(outcome, VideoError):
                yield VideoScore(label, outcome.status, detail=str(outcome))
            else:
                yield _result(label, outcome, measured, preset)


def _batches(labelled: Iterable[tuple[str, Outcome]]) -> Iterator[list[tuple[str, Outcome]]]:
    batch, began = [], time.monotonic()
    for item in labelled:
        batch.append(item)
        if len(batch) == measuring.TOGETHER or time.monotonic() - began > _GATHER_SECONDS:
            yield batch
            batch, began = [], time.monotonic()
    yield batch


def _measure(parts: Iterator[Trajectory], preset: Preset) -> Iterator[measuring.Measured]:
    while batch := list(itertools.islice(parts, measuring.TOGETHER)):
        yield from measuring.measure_batch(batch, preset)


def _result(
    label: str, trajectory: Trajectory, upcoming: Iterator[measuring.Measured], preset: Preset
) -> VideoScore:
    """Takes the measurements of this video's windows from `upcoming`."""
    info, first_readout = trajectory.info, preset.readouts[0]
    stretches, measured, accelerations, fingerprint = [], [], [], hashlib.sha256()
    for window, numbers in zip(trajectory.windows(), upcoming, strict=False):
        start, end = window.info.seconds[[0, -1]].tolist()
        frames = window.info.frames
        stretches.append(Window(start, end, preset.score(numbers.values), frames[0], frames[-1]))
        measured.append(numbers)
        if not numbers.curves:
            accelerations.append(moments.accelerations(window.arrays, len(frames)))
        fingerprint.update(window.arrays[first_readout].tobytes())
    scores = [stretch.score for stretch in stretches]
    if all(map(math.isnan, scores)):
        detail = "the clip is too short or still for any of the preset's measurements"
        return VideoScore(label, "unmeasurable", detail=detail, info=info)
    worst = int(np.nanargmax(scores))
    per_step = len(frames) // len(window.arrays[first_readout])  # 2 for a video model.
    curves = {
        name: windows.join((numbers.curves[name] for numbers in measured), per_step)
        for name in measured[0].curves
    }
    steps = np.arange(len(info.frames) // per_step) * per_step
    if accelerations:
        curves["relative_acceleration"] = moments.relative(windows.join(accelerations))[steps]
    if "surprise" in curves and "speed" in curves and not (curves["speed"] > 0).any():
        curves["surprise"][:] = 0  # Where no frame differs from another, none is to blame.
    return VideoScore(
        label,
        "ok",
        scores[worst],
        measurements=dict(zip(preset.member_names, measured[worst].values.tolist(), strict=True)),
        signals=measured[worst].signals,
        curves=curves,
        info=info,
        fingerprint=fingerprint.hexdigest(),
        times=info.seconds[steps],
        windows=tuple(stretches),
        worst=stretches[worst],
    )
