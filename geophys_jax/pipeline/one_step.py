"""Bringing videos that will be compared to one time step."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from geophys_jax.errors import VideoError
from geophys_jax.pipeline.trajectories import Trajectory
from geophys_jax.video import common_step
from geophys_jax.video.sampling import Sampling

Outcome = Trajectory | VideoError


def at_one_step(
    videos: Sequence[Any],
    outcomes: list[Outcome],
    sampling: Sampling,
    run: Callable[[list[Any], list[Sampling]], Iterator[Outcome]],
) -> list[Outcome]:
    """Encodes again those whose step was too fine. Headers cannot be trusted to plan it.

    Args:
      videos: a pool, or the videos of pairs.
      outcomes: theirs, each at its own step.
      sampling: what those were made with.
      run: encodes videos, as `Pipeline.run` does.
    """
    infos = {i: o.info for i, o in enumerate(outcomes) if isinstance(o, Trajectory)}
    if not infos or not sampling.shares_step:
        return outcomes
    strides = common_step.strides(list(infos.values()))
    samplings = {
        i: dataclasses.replace(sampling, step=stride / (info.fps or 1))
        for (i, info), stride in zip(infos.items(), strides, strict=True)
        if stride != info.stride
    }
    if not samplings:
        return outcomes
    again = run([videos[i] for i in samplings], list(samplings.values()))
    redone = dict(zip(samplings, again, strict=True))
    for i, outcome in redone.items():
        if isinstance(outcome, VideoError):  # It was fine at its own step.
            redone[i] = VideoError(outcome.status, f"at the time step of its rivals: {outcome}")
    return [redone.get(i, outcome) for i, outcome in enumerate(outcomes)]
