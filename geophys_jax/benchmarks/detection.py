"""Judging labelled pairs. The verdicts are made first; only the marking knows the labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.decision import pairs as rules
from geophys_jax.decision.presets import Preset
from geophys_jax.results import VideoScore

Row = dict[str, Any]


def videos_of(pairs: Sequence[Pair]) -> list[Path]:
    """Each video once, in an order that says nothing of its role."""
    return sorted({video for pair in pairs for video in (pair.plausible, pair.implausible)})


def credit(lean: np.ndarray) -> np.ndarray:
    """1 where the second video was called implausible, and a half for a tie."""
    return (np.sign(lean) + 1) / 2


def evaluate(
    pairs: Sequence[Pair], scores: dict[Path, VideoScore], preset: Preset
) -> tuple[list[Row], dict[str, Any]]:
    """A row for each pair, and the summary. A pair that failed counts as wrong."""
    both = [(scores[pair.plausible], scores[pair.implausible]) for pair in pairs]
    scored = [i for i, (good, bad) in enumerate(both) if good.ok and bad.ok]
    first, second = (
        np.array([both[i][side].values for i in scored]).reshape(-1, len(preset.members))
        for side in (0, 1)
    )
    verdicts = rules.decide(first, second, preset)
    marks = credit(verdicts.lean)
    rows = [_row(pair, *results) for pair, results in zip(pairs, both, strict=True)]
    for place, i in enumerate(scored):
        rows[i].update(
            correct=marks[place],
            margin=verdicts.margin[place],
            confidence=verdicts.confidence[place],
        )

    groups: dict[str, list[float]] = {}
    for pair, row in zip(pairs, rows, strict=True):
        if "group" in pair.columns:
            groups.setdefault(pair.columns["group"], []).append(row["correct"] or 0)
    summary = {
        "pairs": len(pairs),
        "failed": len(pairs) - len(scored),
        "accuracy": marks.sum() / len(pairs),
        "accuracy_of_scored": marks.mean() if scored else None,
        "auc": _auc(pairs, scores),
        "ties": int(np.sum(marks == 0.5)),
        "scales": verdicts.scales,
        "groups": {name: {"pairs": len(m), "accuracy": np.mean(m)} for name, m in groups.items()},
    }
    if len(preset.members) > 1:
        each = credit(verdicts.z)
        summary["members"] = dict(zip(preset.member_names, each.sum(0) / len(pairs), strict=True))
        summary["rules"] = {
            rule: credit(rules.vote(verdicts.z, preset, rule)).sum() / len(pairs)
            for rule in ("majority", "most_confident")
        }
        # Right if any member is right. That takes the label, so it is no method.
        summary["ceilings"] = {"oracle_any": each.max(1, initial=0).sum() / len(pairs)}
    return rows, summary


def _row(pair: Pair, good: VideoScore, bad: VideoScore) -> Row:
    failures = [result for result in (good, bad) if not result.ok]
    row: Row = {
        "plausible": good.video,
        "implausible": bad.video,
        "status": failures[0].status if failures else "ok",
        "correct": None,
        "plausible_score": good.score,
        "implausible_score": bad.score,
        "margin": None,
        "confidence": None,
        "detail": "; ".join(f"{result.video}: {result.detail}" for result in failures),
    }
    return row | {f"input_{k}" if k in row else k: v for k, v in pair.columns.items()}


def _auc(pairs: Sequence[Pair], scores: dict[Path, VideoScore]) -> float | None:
    """Unpaired, with a video that several pairs share counted once."""
    labelled = {(p.plausible, 0) for p in pairs} | {(p.implausible, 1) for p in pairs}
    points = [(label, scores[video].score) for video, label in labelled if scores[video].ok]
    if len({label for label, _ in points}) < 2:
        return None
    return float(roc_auc_score(*zip(*points, strict=True)))
