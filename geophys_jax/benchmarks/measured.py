"""Labelled pairs as arrays, for calibration and the studies. Each video is encoded once."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from geophys_jax.backbones import registry
from geophys_jax.backbones.readouts import Readout
from geophys_jax.benchmarks import metrics, scenes
from geophys_jax.benchmarks.datasets import Dataset
from geophys_jax.benchmarks.detection import Marked
from geophys_jax.decision.calibration import Examples
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.errors import GeoPhysError, VideoError
from geophys_jax.geometry import signals
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.pipeline import measuring
from geophys_jax.pipeline.trajectories import Trajectory
from geophys_jax.results import VideoScore
from geophys_jax.scorer import Scorer
from geophys_jax.video.sampling import MAX_FRAMES


@dataclasses.dataclass(frozen=True)
class Measured:
    """A data set's N pairs, of which K could be measured.

    Attributes:
      dataset: where they are from.
      examples: the K pairs' values.
      ok: `[N]`: which pairs those are.
      scenes: of all N pairs.
      failures: the videos that could not be measured.
      identities: those of the others; see `Dataset.identity`.
    """

    dataset: Dataset
    examples: Examples
    ok: np.ndarray
    scenes: scenes.Scenes
    failures: list[VideoScore]
    identities: dict[Path, str]

    def counts(self) -> dict[str, Any]:
        return {
            "pairs": len(self.ok),
            "failed": int(np.sum(~self.ok)),
            "scenes": len(set(self.scenes.names)),
            "scenes_from": self.scenes.source,
        }

    def need_two_scenes(self) -> None:
        if len(set(self.examples.scenes)) < 2:
            raise GeoPhysError(
                "Holding a scene out takes at least two, and the pairs that could be read form one "
                f"(by {self.scenes.source}; pairs that share a video, or a copy of it, are one)."
            )

    def mark(self, lean: np.ndarray, scores: np.ndarray) -> Marked:
        """From the K pairs' leans, `[K]`, and scores, `[K, 2]`. The others count as wrong."""
        marks, spread = np.zeros(len(self.ok)), np.full((len(self.ok), 2), math.nan)
        marks[self.ok], spread[self.ok] = metrics.credit(lean), scores
        return Marked(self.dataset.pairs, marks, spread, self.scenes.names)


def measure(
    dataset: Dataset, scorer: Scorer, reduce: Callable[[Trajectory], np.ndarray]
) -> Measured:
    """`reduce` turns a trajectory into the values to keep. Raises if no pair can be read."""
    values, failures = {}, []
    for video, outcome in zip(dataset.videos, dataset.trajectories(scorer), strict=True):
        try:
            if isinstance(outcome, VideoError):
                raise outcome
            if np.isnan(reduced := reduce(outcome)).all():
                raise VideoError("unmeasurable", "too short or still")
            values[video] = reduced
        except VideoError as error:
            failures.append(VideoScore(str(video), error.status, detail=str(error)))
    both = [(pair.plausible, pair.implausible) for pair in dataset.pairs]
    ok = np.array([good in values and bad in values for good, bad in both])
    if not ok.any():
        raise GeoPhysError(f"No pair could be read. {failures[0].video}: {failures[0].detail}")
    identities = {video: dataset.identity(video) for video in values}
    found = scenes.find(dataset.pairs, lambda video: identities.get(video, video))
    first, second = (np.array([values[both[i][s]] for i in np.flatnonzero(ok)]) for s in (0, 1))
    examples = Examples(first, second, found.names[ok])
    return Measured(dataset, examples, ok, found, failures, identities)


def every_layer(preset: Preset) -> list[Readout]:
    """The pooled path of each layer of the preset's backbones, shallow to deep."""
    backbones = {member.backbone: member for member in preset.members}
    return [
        Readout(name, layer, "mean", member.prep, member.noise)
        for name, member in backbones.items()
        for layer in registry.get(name).layers
    ]


def pooled(preset: Preset) -> list[Readout]:
    """The pooled path of each layer that the preset reads."""
    readouts = (Readout(m.backbone, m.layer, "mean", m.prep, m.noise) for m in preset.members)
    return list(dict.fromkeys(readouts))


def grid(readouts: Sequence[Readout], like: Preset) -> Preset:
    """The five signals of each readout, in the order of `five_signals`, sampled as `like` is."""
    members = tuple(
        Member(r.backbone, r.layer, Measurement(signal), r.prep, r.noise)
        for r in readouts
        for signal in signals.FIVE
    )
    return Preset(like.name, members, sampling="even" if like.head else like.sampling)


def five_signals(trajectory: Trajectory, readouts: Sequence[Readout]) -> np.ndarray:
    """`[5 L]` for L readouts. Each is that of its own worst window, as it would be alone."""
    return np.fmax.reduce([_five_signals(window, readouts) for window in trajectory.windows()])


def _five_signals(trajectory: Trajectory, readouts: Sequence[Readout]) -> np.ndarray:
    """Much quicker to compile than 5 L members would be."""
    results = []
    for z in (trajectory.arrays[readout] for readout in readouts):
        padded = np.pad(z, ((0, MAX_FRAMES - len(z)), (0, 0)))
        results.append(signals.signals(padded, np.arange(MAX_FRAMES) < len(z)))
    return np.array([one[name] for one in jax.device_get(results) for name in signals.FIVE], float)


def member_values(trajectory: Trajectory, preset: Preset) -> np.ndarray:
    """`[M]`, as the scorer measures them: those of the worst window."""
    each = (measuring.measure_batch([w], preset)[0].values for w in trajectory.windows())
    return max(each, key=lambda values: np.nan_to_num(preset.score(values), nan=-math.inf))
