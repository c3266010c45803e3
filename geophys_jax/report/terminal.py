"""Tables for the terminal."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import tabulate

from geophys_jax.results import VideoScore

MOST_ROWS = 30


def percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.1f}%"


def show(rows: Sequence[Mapping[str, Any]], most: int | None = MOST_ROWS, total: int = 0) -> None:
    """Prints rows under their keys, and says how many, of any `total`, were left to the files."""
    if not rows:
        return
    shown = [{key: text(value) for key, value in row.items()} for row in rows[:most]]
    print(f"\n{tabulate.tabulate(shown, headers='keys', disable_numparse=True)}")
    if left := max(total, len(rows)) - len(shown):
        print(f"... and {left} more")


def failure(video: str, status: str, detail: str) -> dict[str, str]:
    return {"not scored": video, "status": status, "why": detail}


def show_failures(results: Sequence[VideoScore]) -> None:
    show([failure(r.video, r.status, r.detail) for r in results if not r.ok])


def text(value: Any) -> str:
    """A cell as it is shown to a reader."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.4g}"
    # File names can hold terminal escapes.
    given = "" if value is None else str(value)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in given)
