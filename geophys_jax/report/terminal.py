"""Tables for the terminal."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import tabulate

from geophys_jax.results import VideoScore

_MOST_ROWS = 30


def percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.1f}%"


def show(rows: Sequence[Mapping[str, Any]], most: int | None = _MOST_ROWS) -> None:
    """Prints rows under their keys, and says how many were left to the files."""
    if not rows:
        return
    shown = [{key: _text(value) for key, value in row.items()} for row in rows[:most]]
    print(f"\n{tabulate.tabulate(shown, headers='keys', disable_numparse=True)}")
    if len(rows) > len(shown):
        print(f"... and {len(rows) - len(shown)} more")


def show_failures(results: Sequence[VideoScore]) -> None:
    show(
        [{"not scored": r.video, "status": r.status, "why": r.detail} for r in results if not r.ok]
    )


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.4g}"
    # File names can hold terminal escapes.
    text = "" if value is None else str(value)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
