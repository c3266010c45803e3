"""Labelled pairs as what a head is fitted on, and the fit of a whole head."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from geophys_jax.backbones.readouts import Readout
from geophys_jax.benchmarks import onsets
from geophys_jax.benchmarks.measured import Measured
from geophys_jax.decision import head, head_fitting
from geophys_jax.errors import GeoPhysError
from geophys_jax.geometry.objects import curves
from geophys_jax.pipeline.trajectories import Trajectory
from geophys_jax.video.sampling import MAX_FRAMES


class Fitted(NamedTuple):
    networks: dict[str, np.ndarray]  # Stacked.
    fold: np.ndarray  # [K]: the network that never saw each pair.
    scores: np.ndarray  # [K, 2]: that network's, for the plausible and the implausible video.


def padded_curves(trajectory: Trajectory, readout: Readout) -> np.ndarray:
    """`[T, 1 + WIDTH]`: each usable frame's number in its video, or -1, and then its curves."""
    window, *later = trajectory.windows()
    if later:
        raise GeoPhysError("A head is fitted on clips of one window. Cut them, or raise --window.")
    packed = window.arrays[readout]
    slots = packed[:, curves.columns()[1]["frame"][0]].astype(int)
    numbers = np.where(slots >= 0, np.array(window.info.frames)[slots], -1)
    both = np.concatenate([numbers[:, None], packed], axis=1, dtype=np.float32)
    return np.pad(both, ((0, MAX_FRAMES - len(both)), (0, 0)), constant_values=-1)


def fit(measured: Measured, folds: int, steps: int, tick: Callable[[], object]) -> Fitted:
    """Fits a network without each fold. The head is all of them, so its check costs no more fits.

    Args:
      measured: pairs, as `padded_curves`. Folds are made of families if they have any, else scenes.
      folds: how many networks, at most.
      steps: of the optimiser, for each.
      tick: called after each step.
    """
    pairs = [pair for pair, ok in zip(measured.dataset.pairs, measured.ok, strict=True) if ok]
    both = np.concatenate([measured.examples.plausible, measured.examples.implausible])
    numbers, clips = both[..., 0], both[..., 1:]
    lengths, places = (numbers >= 0).sum(1), np.arange(len(both)).reshape(2, -1).T
    spans = [
        onsets.span(p, numbers[i, : lengths[i]]) for p, i in zip(pairs, places[:, 1], strict=True)
    ]
    kinds = np.array([pair.columns.get("group", "").lower() for pair in pairs])
    lessons = head_fitting.Lessons(clips, lengths, places, np.array(spans), kinds)

    scenes = measured.examples.scenes
    families = {s: p.columns.get("family", "").lower() for s, p in zip(scenes, pairs, strict=True)}
    groups = [families[s] for s in scenes] if len(set(families.values())) > 1 else scenes
    fold = np.unique(groups, return_inverse=True)[1] % folds
    networks, scores = [], np.zeros(places.shape)
    for number in np.unique(fold).tolist():
        params = head_fitting.fit(lessons.only(fold != number), steps, number, tick)
        networks.append(alone := {name: array[None] for name, array in params.items()})
        for i in np.flatnonzero(fold == number):
            scores[i] = [head.judge(alone, clips[c], lengths[c]).score for c in places[i]]
    return Fitted(jax.tree.map(lambda *x: np.concatenate(x), *networks), fold, scores)
