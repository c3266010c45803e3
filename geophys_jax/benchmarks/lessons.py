"""Labelled pairs as what a head is fitted on, and the fit of a whole head."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from geophys_jax.backbones.readouts import Readout
from geophys_jax.benchmarks import onsets
from geophys_jax.benchmarks.measured import Measured
from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.decision import head, head_fitting
from geophys_jax.errors import VideoError
from geophys_jax.geometry.objects import layout
from geophys_jax.pipeline.trajectories import Trajectory
from geophys_jax.video.sampling import MAX_FRAMES

_LASTING = ("jitter", "shuffle", "freeze")


class Fitted(NamedTuple):
    networks: dict[str, np.ndarray]  # Stacked.
    scores: np.ndarray  # [N, 2]: each pair's, from the network that never saw it.


def padded_curves(trajectory: Trajectory, readout: Readout) -> np.ndarray:
    """`[T, 1 + WIDTH]`: each usable frame's number in its video, or -1, and then its curves."""
    window, *later = trajectory.windows()
    if later:
        raise VideoError("too_long", "a head is fitted on clips of one window; raise --window")
    packed = window.arrays[readout]
    slots = packed[:, layout.columns()[1]["frame"][0]].astype(int)
    numbers = np.where(slots >= 0, np.array(window.info.frames)[slots], -1)
    both = np.concatenate([numbers[:, None], packed], axis=1, dtype=np.float32)
    return np.pad(both, ((0, MAX_FRAMES - len(both)), (0, 0)), constant_values=-1)


def target(
    pair: Pair, numbers: np.ndarray, packed: np.ndarray
) -> tuple[tuple[int, int], np.ndarray]:
    """The first and last usable frame, and the objects, in which a pair's fault should be found.

    Args:
      pair: whose columns say what is known of it.
      numbers, packed: of the usable frames of its implausible video.
    """
    anyone = np.ones(layout.OBJECTS, bool)
    if not (onset := onsets.onset_frame(pair)):
        return (0, MAX_FRAMES), anyone
    at = min(int(np.searchsorted(numbers, onset)), len(numbers) - 1)
    kind, reach = pair.columns.get("group", "").lower(), 2
    if kind.startswith("hidden"):  # It shows only when the occluder lets it.
        span, reach = (at - 3, MAX_FRAMES), 12
    elif onsets.is_abrupt(pair):
        span = at - 1, at + (3 if kind in _LASTING else 1)
    else:
        span = at - 2, at + 8
    if (place := onsets.onset_place(pair)) is None:
        return span, anyone
    columns, then = layout.columns()[0], slice(max(at - reach, 0), at + reach + 1)
    area = packed[:, columns["token_area"][:, 0]]
    apart = np.linalg.norm(packed[:, columns["place"]] - place, axis=-1)
    apart = np.where(area > 0.25 * area.max(0), apart, np.inf)[then].min(0)
    near = apart < np.clip(apart.min() + 0.04, 0.1, 0.25)
    return span, near if near.any() else anyone


def prepare(measured: Measured, folds: int) -> tuple[head_fitting.Lessons, np.ndarray]:
    """From pairs measured as `padded_curves`. Also gives each pair's fold, `[N]`.

    Folds are made of whole families if the pairs have any, or else of scenes.
    """
    pairs = list(itertools.compress(measured.dataset.pairs, measured.ok))
    both = np.concatenate([measured.examples.plausible, measured.examples.implausible])
    usable, places = both[..., 0] >= 0, np.arange(len(both)).reshape(2, -1).T
    wrong = (both[i, usable[i]] for i in places[:, 1])
    targets = [target(p, rows[:, 0], rows[:, 1:]) for p, rows in zip(pairs, wrong, strict=True)]
    spans, suspects = map(np.array, zip(*targets, strict=True))
    kinds = np.array([pair.columns.get("group", "").lower() for pair in pairs])
    scenes = measured.examples.scenes
    families = {s: p.columns.get("family", "").lower() for s, p in zip(scenes, pairs, strict=True)}
    groups = [families[s] for s in scenes] if len(set(families.values())) > 1 else scenes
    fold = np.unique(groups, return_inverse=True)[1] % folds
    return head_fitting.Lessons(both[..., 1:], usable.sum(1), places, spans, suspects, kinds), fold


def scores_of(networks: head.Params, lessons: head_fitting.Lessons) -> np.ndarray:
    """`[N, 2]`."""
    clips = ((lessons.clips[i], lessons.lengths[i]) for i in lessons.pairs.ravel())
    return np.array([head.judge(networks, *clip).score for clip in clips]).reshape(-1, 2)


def fit(
    lessons: head_fitting.Lessons, fold: np.ndarray, steps: int, tick: Callable[[], object]
) -> Fitted:
    """Fits a network without each fold. The head is all of them, so checking costs no fit."""
    networks, scores = [], np.zeros(lessons.pairs.shape)
    for number in np.unique(fold).tolist():
        params = head_fitting.fit(lessons.only(fold != number), steps, number, tick)
        networks.append({name: array[None] for name, array in params.items()})
        scores[fold == number] = scores_of(networks[-1], lessons.only(fold == number))
    return Fitted(jax.tree.map(lambda *x: np.concatenate(x), *networks), scores)
