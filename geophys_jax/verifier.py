"""Scoring pools of candidates at a common time step, and ranking each as it is done."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from geophys_jax import selection
from geophys_jax.decision import agreement
from geophys_jax.errors import VideoError
from geophys_jax.pipeline.trajectories import Trajectory
from geophys_jax.video import common_step
from geophys_jax.video.clips import Video

if TYPE_CHECKING:
    from geophys_jax.scorer import Scorer

_log = logging.getLogger(__name__)


def rank_pools(
    scorer: "Scorer",
    pools: Sequence[Sequence[Video]],
    rules: selection.Rules,
    outside: Sequence[np.ndarray | None],
) -> Iterator[selection.Selection]:
    """Yields each pool's ranking. Only one pool's trajectories are held at a time.

    Args:
      scorer: the encoders.
      pools: the candidates of each pool.
      rules: the options.
      outside: for each pool, None or its scores from `Rules.oriented`.
    """
    stream = scorer.trajectories([video for pool in pools for video in pool])
    for pool, others in zip(pools, outside, strict=True):
        outcomes = at_one_step(scorer, pool, list(itertools.islice(stream, len(pool))))
        courses = [
            agreement.course(o.arrays)
            if rules.agreement and isinstance(o, Trajectory)
            else np.empty(0)
            for o in outcomes
        ]
        scores = list(scorer.results(pool, outcomes))
        infos = [score.info for score in scores if score.ok and score.info]
        if infos and (apart := common_step.mismatch(infos)) > common_step.TOLERANCE:
            _log.warning(
                "The pool of %s has no common time step: steps differ by %.0f%%, which favours "
                "the finer ones. Bring its candidates to one frame rate and length.",
                scores[0].video,
                100 * apart,
            )
        yield selection.select(scores, scorer.preset, rules, others, courses)
    next(stream, None)  # Lets the progress bar and the decoding threads end.


def at_one_step(
    scorer: "Scorer", pool: Sequence[Video], outcomes: list[Trajectory | VideoError]
) -> list[Trajectory | VideoError]:
    """Encodes again those whose step was too fine. Headers cannot be trusted to plan it."""
    if scorer.sampling.rule == "authors":  # Their files keep their sampling.
        return outcomes
    infos = {i: o.info for i, o in enumerate(outcomes) if isinstance(o, Trajectory)}
    strides = common_step.strides(list(infos.values())) if infos else []
    samplings = {
        i: dataclasses.replace(scorer.sampling, step=stride / (info.fps or 1))
        for (i, info), stride in zip(infos.items(), strides, strict=True)
        if stride != info.stride
    }
    if not samplings:
        return outcomes
    again = scorer.pipeline.run([pool[i] for i in samplings], list(samplings.values()))
    redone = dict(zip(samplings, again, strict=True))
    for i, outcome in redone.items():
        if isinstance(outcome, VideoError):  # It was fine at its own step.
            redone[i] = VideoError(outcome.status, f"at its pool's time step: {outcome}")
    return [redone.get(i, outcome) for i, outcome in enumerate(outcomes)]
