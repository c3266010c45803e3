"""Result files. Each appears whole or not at all."""

import csv
import importlib.metadata
import json
import math
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import geophys_jax
from geophys_jax import files
from geophys_jax.decision import preset_files
from geophys_jax.pipeline import devices
from geophys_jax.results import VideoScore
from geophys_jax.scorer import Scorer

FORMAT_VERSION = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """The columns are the rows' keys, in order of first appearance."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with (
        files.atomic(path) as partial,
        partial.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    with files.atomic(path) as partial:
        partial.write_text(json.dumps(_plain(data), indent=2, allow_nan=False) + "\n")


def video_columns(result: VideoScore) -> dict[str, Any]:
    """What every per-video table says after its own leading columns."""
    info = result.info
    return {
        **result.signals,
        **(result.measurements if len(result.measurements) > 1 else {}),
        "motion": result.motion,
        "frames_used": info and len(info.frames),
        "frames_total": info and info.total_frames,
        "step_seconds": info and info.step_seconds,
    }


def provenance(scorer: Scorer) -> dict[str, Any]:
    """Everything that is needed to repeat a run."""
    backbones = scorer.pipeline.backbones
    packages = ("jax", "jaxlib", "flax", "numpy", "pillow")
    return {
        "format_version": FORMAT_VERSION,
        "preset": preset_files.to_json(scorer.preset),
        "sampling": vars(scorer.sampling),
        "device": {"platform": devices.device().platform, "kind": devices.device().device_kind},
        "precision": "+".join(sorted({about["precision"] for about in backbones.values()})),
        "weights": backbones,
        "versions": {
            "geophys_jax": geophys_jax.__version__,
            "python": platform.python_version(),
            "opencv": cv2.__version__,
            **{name: importlib.metadata.version(name) for name in packages},
        },
    }


def _cell(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else f"{value:.9g}"
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"  # Or a spreadsheet would run it.
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(_plain, value))
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
