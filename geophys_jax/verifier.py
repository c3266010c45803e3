"""Scoring pools of candidates at a common time step, and ranking each as it is done."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from geophys_jax import selection
from geophys_jax.decision import agreement
from geophys_jax.pipeline.one_step import at_one_step
from geophys_jax.pipeline.trajectories import Trajectory
from geophys_jax.video import common_step, windows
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
        own = list(itertools.islice(stream, len(pool)))
        outcomes = at_one_step(pool, own, scorer.sampling, scorer.pipeline.run)
        courses = [
            _course(o) if rules.agreement and isinstance(o, Trajectory) else np.empty(0)
            for o in outcomes
        ]
        scores = list(scorer.results(pool, outcomes))
        infos = [score.info for score in scores if score.ok and score.info]
        apart = common_step.mismatch(infos) if infos and not scorer.preset.head else 0
        if apart > common_step.TOLERANCE:
            _log.warning(
                "The pool of %s has no common time step: steps differ by %.0f%%, which favours "
                "the finer ones. Bring its candidates to one frame rate and length.",
                scores[0].video,
                100 * apart,
            )
        yield selection.select(scores, scorer.preset, rules, others, courses)
    next(stream, None)  # Lets the progress bar and the decoding threads end.


def _course(trajectory: Trajectory) -> np.ndarray:
    """`agreement.course` over a whole video: each window's goes on from the one before."""
    courses: list[np.ndarray] = []
    per_step = 1
    for window in trajectory.windows():
        course = agreement.course(window.arrays)
        per_step = len(window.info.frames) // len(course)
        if courses:
            course = course - course[0] + courses[-1][-windows.OVERLAP // per_step]
        courses.append(course)
    return windows.join(courses, per_step)
