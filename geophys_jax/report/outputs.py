"""Result files. Each appears whole or not at all."""

import contextlib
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
SUMMARY = "summary.json"
Table = Sequence[Mapping[str, Any]]
_TABLE_BY_KEY = {"pools": "ranking.csv", "pairs": "pairs.csv", "videos": "scores.csv"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, rows: Table) -> None:
    """The columns are the rows' keys, in order of first appearance."""
    with files.atomic(path) as partial:
        _fill_csv(partial, rows)


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    with files.atomic(path) as partial:
        _fill_json(partial, data)


def write_results(out: Path, tables: Mapping[str, Table], summary: Mapping[str, Any]) -> None:
    """Writes tables, by file name, and their summary, which never lies beside another run's.

    All are written aside before any replaces a file, so a full disk leaves the earlier ones.
    """
    with contextlib.ExitStack() as aside:  # It puts them in place last to first.
        partial = aside.enter_context(files.atomic(out / SUMMARY))
        _fill_json(partial, {**summary, "tables": list(tables)})
        for name, rows in tables.items():
            _fill_csv(aside.enter_context(files.atomic(out / name)), rows)
        _keep_summary_of_others(out, list(tables))
        for name in (SUMMARY, *map(_own_summary, tables)):
            with contextlib.suppress(FileNotFoundError):  # Two shards may merge at once.
                files.remove(out / name)


def _own_summary(table: str) -> str:
    return f"{Path(table).stem}.{SUMMARY}"


def _keep_summary_of_others(out: Path, replaced: Sequence[str]) -> None:
    """A table that an earlier run leaves in `out` keeps that run's summary, under its own name."""
    try:
        earlier = json.loads((out / SUMMARY).read_bytes())
        # A summary that does not list its tables is known by what it counts.
        tables = earlier.get("tables") or [t for k, t in _TABLE_BY_KEY.items() if k in earlier][:1]
    except (FileNotFoundError, ValueError, AttributeError, TypeError):
        return
    for table in tables:
        if table not in replaced and table == Path(table).name and (out / table).exists():
            write_json(out / _own_summary(table), earlier)


def _fill_csv(path: Path, rows: Table) -> None:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _fill_json(path: Path, data: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(_plain(data), indent=2, allow_nan=False) + "\n")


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
        "suspicious_seconds": result.suspicious_seconds,
        "suspicious_frame": result.suspicious_frame,
    }


def provenance(scorer: Scorer) -> dict[str, Any]:
    """Everything that is needed to repeat a run."""
    backbones = scorer.pipeline.backbones
    packages = ("jax", "jaxlib", "flax", "numpy", "pillow")
    return {
        "format_version": FORMAT_VERSION,
        "preset": preset_files.to_json(scorer.preset),
        "sampling": vars(scorer.sampling),
        "device": {
            "platform": devices.device().platform,
            "kind": devices.device().device_kind,
            "count": max(len(encoder.devices) for encoder in scorer.pipeline.encoders),
        },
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
