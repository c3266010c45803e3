"""The report of a detection run: its tables, the ROC curve and the worst mistakes."""

import heapq
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from geophys_jax.report import charts, detection, gallery, pages, score_rows, wording
from geophys_jax.results import VideoScore

_ROLES = ("plausible", "implausible")
_MISTAKES, _SUCCESSES = 6, 3


def render(
    rows: Sequence[gallery.Row],
    results: Mapping[Path, VideoScore],
    summary: Mapping[str, Any],
    tables: Mapping[str, detection.Table],
    notes: Sequence[str],
) -> str:
    """`rows` are those of pairs.csv, and `tables` and `notes` are `detection`'s."""
    by_name = {result.video: result for result in results.values()}

    def clearest(correct: int, count: int) -> list[gallery.Row]:
        marked = (row for row in rows if row["correct"] == correct)
        return heapq.nlargest(
            count, marked, lambda row: abs(row["plausible_score"] - row["implausible_score"])
        )

    wrong, right = clearest(0, _MISTAKES), clearest(1, _SUCCESSES)
    pairs = gallery.cards(
        [
            [score_rows.row(by_name[row[role]], None) | {"role": role} for role in _ROLES]
            for row in [*wrong, *right]
        ]
    )
    failed = [vars(result) for result in results.values() if not result.ok]
    return pages.render(
        "detect",
        summary=summary,
        meaning=wording.meaning(summary["preset"]),
        estimate=detection.estimate,
        tables=tables,
        notes=notes,
        roc=_roc_chart(rows),
        mistakes=pairs[: len(wrong)],
        successes=pairs[len(wrong) :],
        wrong=sum(row["correct"] == 0 for row in rows),
        failed=len(failed),
        failures=gallery.failures(failed[: gallery.MOST_ROWS]),
        most_rows=gallery.MOST_ROWS,
    )


def roc(rows: Sequence[gallery.Row]) -> np.ndarray:
    """`[2, K]`: the shares of plausible and of implausible videos above each falling threshold.

    As in the AUC, a video that several pairs share counts once.
    """
    once = (np.array([*{r[role]: r[f"{role}_score"] for r in rows}.values()]) for role in _ROLES)
    classes = [np.sort(scores[~np.isnan(scores)]) for scores in once]
    thresholds = np.append(np.inf, np.unique(np.concatenate(classes))[::-1])
    return np.stack([1 - c.searchsorted(thresholds) / len(c) for c in classes])


def _roc_chart(rows: Sequence[gallery.Row]) -> charts.Chart:
    x = charts.across("plausible videos flagged, %", 0, 100)
    chart = charts.Chart("The ROC curve", x, charts.up("implausible videos flagged, %", 0, 100))
    chart.line([0, 100], [0, 100], "chance", "chance")
    # To a third of a percent, which leaves at most 600 distinct points.
    xs, ys = np.round(300 * roc(rows)) / 3
    chart.line(xs, ys, "ours", "ours")
    return chart
