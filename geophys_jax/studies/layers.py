"""Whether implausible clips turn more than plausible ones, layer by layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.stats

from geophys_jax.backbones.readouts import Readout
from geophys_jax.benchmarks import metrics
from geophys_jax.decision.calibration import Examples
from geophys_jax.geometry.signals import FIVE
from geophys_jax.studies.paired import paired_test

PUBLISHED = (
    "Published, for the paper's four backbones: a positive gap at all 57 layers, with the largest "
    "effect at CORnet-S V1 (d = 0.58)."
)


def sweep(examples: Examples, readouts: Sequence[Readout]) -> list[dict[str, Any]]:
    """A row for each readout. The examples hold the five signals of each, `[N, 5 L]`."""
    good, bad = (values.reshape(-1, len(readouts), len(FIVE)) for values in examples[:2])
    curvature = FIVE.index("curvature")
    scene = np.unique(examples.scenes, return_inverse=True)[1]
    rows = []
    for i, readout in enumerate(readouts):
        differences = bad[:, i] - good[:, i]
        gaps = differences[:, curvature]
        test = paired_test(gaps)
        # Pairs of one scene are not independent, which flatters the test over pairs.
        by_scene = paired_test(np.bincount(scene, gaps) / np.bincount(scene))
        accuracies = metrics.credit(differences).mean(0)
        row: dict[str, Any] = {
            "backbone": readout.backbone,
            "layer": readout.layer,
            "plausible_curvature": good[:, i, curvature].mean(),
            "implausible_curvature": bad[:, i, curvature].mean(),
            **metrics.fields("gap", metrics.mean(gaps, scene)),
            **{name: getattr(test, name) for name in ("d", "t", "df", "p")},
            "p_scenes": by_scene.p,
            "q_scenes": np.nan,
            **{f"accuracy_{name}": value for name, value in zip(FIVE, accuracies, strict=True)},
        }
        rows.append(row)
    tested = [row for row in rows if not np.isnan(row["p_scenes"])]
    adjusted = scipy.stats.false_discovery_control([row["p_scenes"] for row in tested])
    for row, q in zip(tested, np.atleast_1d(adjusted), strict=True):
        row["q_scenes"] = q
    return rows
