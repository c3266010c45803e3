"""A video's row in scores.csv."""

from typing import Any

from geophys_jax.report import outputs
from geophys_jax.results import VideoScore


def row(result: VideoScore, threshold: float | None) -> dict[str, Any]:
    """It has a `verdict` only where there is a threshold to give one."""
    cells: dict[str, Any] = {"video": result.video, "status": result.status, "score": result.score}
    if threshold is not None:
        verdict = "implausible" if result.score > threshold else "plausible"
        cells["verdict"] = verdict if result.ok else None
    return cells | {"detail": result.detail} | outputs.video_columns(result)
