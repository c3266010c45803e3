"""The control: can a linear classifier read plausibility from the features themselves?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geophys_jax.backbones.readouts import Readout
from geophys_jax.benchmarks.measured import Measured, five_signals
from geophys_jax.decision import logistic
from geophys_jax.decision.calibration import Examples
from geophys_jax.geometry.signals import FIVE
from geophys_jax.pipeline.trajectories import Trajectory


def describe(trajectory: Trajectory, readouts: Sequence[Readout]) -> np.ndarray:
    """`[L, 5 + D]`: each readout's signals, then its mean over frames, padded with zeros."""
    each = [[window.arrays[r].mean(0) for r in readouts] for window in trajectory.windows()]
    means = [np.mean(over_windows, axis=0) for over_windows in zip(*each, strict=True)]
    width = max(map(len, means))
    five = five_signals(trajectory, readouts).reshape(len(readouts), -1)
    return np.hstack([five, [np.pad(mean, (0, width - len(mean))) for mean in means]])


def compare(pairs: Measured, readouts: Sequence[Readout]) -> list[dict[str, Any]]:
    """For each readout, a row for the probe and one for each signal, from `describe`'s values."""
    good, bad, scenes = pairs.examples
    rows = []
    for i, readout in enumerate(readouts):
        features = Examples(good[:, i, len(FIVE) :], bad[:, i, len(FIVE) :], scenes)
        methods = {
            "probe": held_out_logits(features),
            **{name: np.stack([good[:, i, k], bad[:, i, k]], 1) for k, name in enumerate(FIVE)},
        }
        for method, scores in methods.items():
            marked = pairs.mark(scores[:, 1] - scores[:, 0], scores)
            row = {"backbone": readout.backbone, "layer": readout.layer, "method": method}
            rows.append(row | marked.figures(marked.everything))
    return rows


def held_out_logits(examples: Examples) -> np.ndarray:
    """`[N, 2]`: each pair's two videos, as judged by a probe that never saw their scene.

    The examples hold each video's features, `[N, D]`, averaged over its frames.
    """
    logits = np.zeros((len(examples.scenes), 2))
    videos = [_once(values, examples.scenes) for values in examples[:2]]
    for scene in np.unique(examples.scenes):
        good, bad = (features[scenes != scene] for features, scenes in videos)
        x = np.concatenate([good, bad])
        labels = np.arange(len(x)) >= len(good)
        # The classes weigh alike, however many violations share a plausible video.
        importance = np.where(labels, 1 / len(bad), 1 / len(good))
        centre, spread = x.mean(0), x.std(0)
        spread[spread == 0] = 1
        weights = logistic.fit(_with_one((x - centre) / spread), labels, importance, 1 / len(x))
        held = examples.scenes == scene
        for side, features in enumerate(examples[:2]):
            logits[held, side] = _with_one((features[held] - centre) / spread) @ weights
    return logits


def _once(features: np.ndarray, scenes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, first = np.unique(features, axis=0, return_index=True)
    return distinct, scenes[first]


def _with_one(x: np.ndarray) -> np.ndarray:
    return np.pad(x, ((0, 0), (0, 1)), constant_values=1)
