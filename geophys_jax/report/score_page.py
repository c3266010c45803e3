"""The report of scores.csv. It reads the rows once, and its size does not grow with them."""

import array
import collections
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from geophys_jax.benchmarks import metrics
from geophys_jax.report import charts, detection, folder_scores, gallery, pages, wording

_CARDS = 6  # At each end.


def render(
    rows: Sequence[gallery.Row],
    summary: Mapping[str, Any],
    given: Sequence[str] = (),
    folder: Path = Path(),
) -> str:
    """`given` are the folders that were searched, and paths are relative to `folder`."""
    numbers, statuses = array.array("d"), collections.Counter[str]()
    parents: dict[str, int] = {}
    for row in rows:
        parent = parents.setdefault(row["video"].rpartition("/")[0], len(parents))
        numbers.extend((row["score"], row["motion"], parent))
        statuses[row["status"]] += 1
    scores, motions, parent_of = np.reshape(numbers, (-1, 3)).T
    threshold, scored = summary["preset"]["threshold"], statuses.pop("ok")
    order = np.argsort(scores, kind="stable").tolist()  # The failed come last.
    high = min(_CARDS, (scored + 1) // 2)
    ends = order[scored - high : scored][::-1], order[: min(_CARDS, scored - high)]
    worst, best = gallery.cards([[rows[i] for i in end] for end in ends], folder)
    names, label_of = np.unique(folder_scores.labels(list(parents), given), return_inverse=True)
    groups = label_of[parent_of.astype(int)]
    largest = np.argsort(-np.bincount(groups), kind="stable")[: gallery.MOST_ROWS]
    compared = {
        str(names[g]): folder_scores.figures(
            scores[groups == g], np.where(np.isnan(scores), np.nan, motions)[groups == g], threshold
        )
        for g in (largest if len(names) > 1 else ())
    }
    good = scores[order[:scored]]
    return pages.render(
        "score",
        summary=summary,
        meaning=wording.meaning(summary["preset"]),
        videos=len(rows),
        scored=scored,
        median=float(np.median(good)),
        flagged=None if threshold is None else int(np.sum(good > threshold)),
        histogram=charts.histogram(good, threshold) if scored > 1 else None,
        folders=_table(compared),
        folder_count=len(names),
        least=metrics.MIN_SCENES,
        worst=worst,
        best=best,
        statuses=statuses.most_common(),
        failures=gallery.failures(rows[i] for i in order[scored : scored + gallery.MOST_ROWS]),
    )


def _table(compared: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The most plausible folder first. `bar` places its mean and interval, in percent."""
    means = {name: found["mean"] for name, found in compared.items() if "mean" in found}
    if not means:
        return []
    marks = {name: (mean.value, *(mean.interval or ())) for name, mean in means.items()}
    scale = charts.Axis("", *charts.span(np.concatenate(list(marks.values())), 0.05), 0, 100)
    short = dict(zip(compared, wording.short_names(list(compared)), strict=True))
    return [
        {
            "name": short[name],
            "videos": (found := compared[name])["videos"],
            "failed": found["failed"],
            "marks": marks.get(name, ()),
            "bar": list(map(scale.at, marks.get(name, ()))),
            "median": found.get("median"),
            "motion": found.get("motion"),
            "flagged": detection.estimate(metrics.fields("share", found.get("flagged")), "share"),
        }
        for name in sorted(compared, key=lambda name: marks.get(name, (math.inf,))[0])
    ]
