"""The report of a best-of-N run: the picks, and what they were worth if that is known."""

import collections
import heapq
import math
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from geophys_jax.benchmarks import metrics
from geophys_jax.benchmarks.best_of_n import SELECTORS
from geophys_jax.report import charts, gallery, pages, wording

_CONTRASTS = 6
_MOST_POINTS = 200
_LINES = {
    "oracle": ("limit", "best possible"),
    "picked": ("ours", "picked"),
    "random": ("chance", "random"),
}


def render(
    rows: Sequence[gallery.Row], curve: Sequence[gallery.Row], summary: Mapping[str, Any]
) -> str:
    """`rows` are those of ranking.csv, and `curve` those of any curve.csv."""
    pools = collections.defaultdict(list)
    for row in rows:
        if row["rank"] is not None:
            pools[row["pool"]].append(row)
    widest = heapq.nlargest(_CONTRASTS, pools.values(), lambda p: p[-1]["score"] - p[0]["score"])
    shown = list(pools.values())[: gallery.MOST_ROWS]
    names = wording.short_names([pool[0]["pool"] for pool in shown])
    failed = [row for row in rows if row["status"] != "ok"]
    worth = summary.get("selection", {})
    return pages.render(
        "verify",
        summary=summary,
        meaning=wording.meaning(summary["preset"]),
        worth=[_worth(name, found) for name, found in worth.items()],
        curves={name: _against_n([p for p in curve if p["measure"] == name]) for name in worth},
        picks=list(map(_pick, names, shown)),
        contrasts=gallery.cards(list(map(_ends, widest))),
        failures=gallery.failures(failed[: gallery.MOST_ROWS]),
    )


def _pick(name: str, pool: Sequence[gallery.Row]) -> dict[str, Any]:
    pick = pool[0]
    return {"pool": name, "pick": PurePath(pick["video"]).name, "out of": len(pool)} | {
        key.replace("_", " "): pick[key]
        for key in ("score", "margin", "motion", "truth", "held_back")
        if key in pick
    }


def _ends(pool: Sequence[gallery.Row]) -> list[dict[str, Any]]:
    last = ", ".join(filter(None, ("ranked last", pool[-1]["held_back"]))).replace("_", " ")
    return [{**pool[0], "role": "pick"}, {**pool[-1], "role": last}][: len(pool)]


def _worth(name: str, found: Mapping[str, Any]) -> dict[str, Any]:
    import scipy.special  # Only a run with true scores waits for it.

    gain, error = found["picked"] - found["random"], found["gain_standard_error"]
    text = f"{gain:+.3g}"
    if found["pools"] >= metrics.MIN_SCENES and math.isfinite(error):
        reach = scipy.special.stdtrit(found["pools"] - 1, 0.975) * error
        text += f" [{gain - reach:+.3g}, {gain + reach:+.3g}]"
    figures = {key: found[key] for key in ("pools", *SELECTORS)}
    return {"measure": name, **figures, "gain over random": text, "Spearman": found["spearman"]}


def _against_n(points: Sequence[gallery.Row]) -> charts.Chart:
    places = np.unique(np.linspace(0, len(points) - 1, _MOST_POINTS).round().astype(int))
    columns = {key: [points[i][key] for i in places] for key in ("n", *_LINES)}
    x = charts.across("candidates, N", 1, max(len(points), 2), whole=True)
    y = charts.up("true score", *charts.span([v for key in _LINES for v in columns[key]], 0.08))
    chart = charts.Chart("The true score of the pick against N", x, y)
    for key, (style, name) in _LINES.items():
        chart.line(columns["n"], columns[key], style, name)
    return chart
