"""A video's row in scores.csv."""

from typing import Any

import numpy as np

from geophys_jax.decision.presets import Preset
from geophys_jax.geometry import signals
from geophys_jax.report import outputs
from geophys_jax.results import VideoScore
from geophys_jax.video.clips import ClipInfo


def row(result: VideoScore, threshold: float | None) -> dict[str, Any]:
    """It has a `verdict` only where there is a threshold to give one."""
    cells: dict[str, Any] = {"video": result.video, "status": result.status, "score": result.score}
    if threshold is not None:
        verdict = "implausible" if result.score > threshold else "plausible"
        cells["verdict"] = verdict if result.ok else None
    return cells | {"detail": result.detail} | outputs.video_columns(result)


def example(preset: Preset) -> dict[str, Any]:
    """A made-up row, for the columns that the preset gives a scored video and their types."""
    result = VideoScore(
        "",
        "ok",
        0.0,
        measurements=dict.fromkeys(preset.member_names, 0.0),
        signals=dict.fromkeys(signals.FIVE if preset.path else (), 0.0),
        info=ClipInfo(frames=[0], total_frames=1, fps=1.0, stride=1),
        curves={"acceleration": np.ones(1)},
        times=np.zeros(1),
    )
    return row(result, preset.threshold)
