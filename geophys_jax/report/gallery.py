"""Clips as cards, each with a picture of its most suspicious frame."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from geophys_jax import files
from geophys_jax.report import stills, terminal, wording

Row = Mapping[str, Any]
MOST_ROWS = 40  # Of any table on a page. The files have them all.


def cards(groups: Sequence[Sequence[Row]], folder: Path = Path()) -> list[list[dict[str, Any]]]:
    """A card for each row of scores.csv, in the same groups. Paths are relative to `folder`."""
    rows = [row for group in groups for row in group]
    paths = (files.as_path(row["video"]) for row in rows)
    wanted = [
        (path if files.is_remote(path) else folder / path, row.get("suspicious_frame") or 0)
        for path, row in zip(paths, rows, strict=True)
    ]
    names = wording.short_names([row["video"] for row in rows])
    made = map(_card, rows, names, stills.thumbnails(wanted))
    return [[next(made) for _ in group] for group in groups]


def failures(rows: Iterable[Row]) -> list[dict[str, str]]:
    return [terminal.failure(r["video"], r["status"], r["detail"]) for r in rows]


def _card(row: Row, name: str, picture: bytes | None) -> dict[str, Any]:
    return {
        "video": row["video"],
        "name": name,
        "score": row["score"],
        "when": wording.when(row.get("suspicious_frame"), row.get("suspicious_seconds")),
        "role": row.get("role", ""),
        "picture": picture,
    }
