"""Judging labelled pairs. The verdicts are made first; only the marking knows the labels."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from geophys_jax.benchmarks import likephys, metrics, onsets, scenes
from geophys_jax.benchmarks.metrics import credit
from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.decision import pairs as rules
from geophys_jax.decision.presets import Preset
from geophys_jax.results import VideoScore

Row = dict[str, Any]

BREAKDOWNS = (
    "group",
    "domain",
    "scenario",
    "condition",
    "violation",
    "difficulty",
    "camera",
    "family",
    "split",
)
FIGURES = (
    "pairs",
    "failed",
    "scenes",
    *(key for name in ("accuracy", "macro_accuracy", "auc") for key in metrics.fields(name, None)),
)


class Marked:
    """N marked pairs, and the figures for any subset of them.

    Attributes:
      marks: `[N]`: 1 for right, a half for a tie, and 0 for wrong or failed.
      scores: `[N, 2]`: the plausible and the implausible video's, NaN for one that failed.
    """

    def __init__(
        self, pairs: Sequence[Pair], marks: np.ndarray, scores: np.ndarray, scene: np.ndarray
    ):
        self.pairs, self.marks, self.scores, self.scene = pairs, marks, scores, scene
        self.everything = np.ones(len(pairs), bool)
        # The same name for a video wherever it has the same role.
        self._videos = np.array([(f"-{p.plausible}", f"+{p.implausible}") for p in pairs])

    def column(self, name: str) -> np.ndarray:
        return np.array([pair.columns.get(name, "") for pair in self.pairs])

    def figures(self, chosen: np.ndarray) -> Row:
        """Of the pairs that the mask `chosen` keeps."""
        marks, scene, groups = self.marks[chosen], self.scene[chosen], self.column("group")[chosen]
        return {
            "pairs": len(marks),
            "failed": int(np.isnan(self.scores[chosen]).any(1).sum()),
            "scenes": len(set(scene)),
            **metrics.fields("accuracy", metrics.mean(marks, scene)),
            **metrics.fields("macro_accuracy", metrics.mean(marks, scene, groups)),
            **metrics.fields("auc", metrics.auc(*self._unpaired(chosen))),
        }

    def by(self, name: str) -> dict[str, Row]:
        values = self.column(name)
        return {str(value): self.figures(values == value) for value in np.unique(values)}

    def single_video_accuracy(self, threshold: float) -> float | None:
        """The mean of the two classes' accuracies, over the videos that were scored."""
        labels, scores, _ = self._unpaired(self.everything)
        if labels.all() or not labels.any():
            return None
        called = scores > threshold
        return float(called[labels].mean() + (~called[~labels]).mean()) / 2

    def _unpaired(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Labels, scores and scenes, with a video that several pairs share counted once."""
        scores = self.scores[chosen].ravel()
        scored = np.flatnonzero(~np.isnan(scores))
        once = scored[np.unique(self._videos[chosen].ravel()[scored], return_index=True)[1]]
        return once % 2 == 1, scores[once], self.scene[chosen][once // 2]


def evaluate(
    pairs: Sequence[Pair],
    scores: Mapping[Path, VideoScore],
    preset: Preset,
    *,
    breakdowns: Sequence[str] = BREAKDOWNS,
    seen: Collection[Path] = (),
    official: bool = False,
) -> tuple[list[Row], dict[str, Any]]:
    """A row for each pair, and the summary. A pair that failed counts as wrong.

    Args:
      pairs: what to judge.
      scores: each video's result under `preset`.
      preset: the rule that decides.
      breakdowns: columns to report by, where the pairs have them.
      seen: the videos that the preset was fitted on.
      official: whether to add LikePhys's own subset and metric.
    """
    both = [(scores[pair.plausible], scores[pair.implausible]) for pair in pairs]
    scored = [i for i, (good, bad) in enumerate(both) if good.ok and bad.ok]
    first, second = (
        np.array([both[i][side].values for i in scored]).reshape(-1, len(preset.members))
        for side in (0, 1)
    )
    verdicts = rules.decide(first, second, preset)

    def of_all(marks: np.ndarray) -> np.ndarray:
        spread = np.zeros(len(pairs))
        spread[scored] = marks
        return spread

    found = scenes.find(pairs)
    pair_scores = np.array([(good.score, bad.score) for good, bad in both])
    marked = Marked(pairs, of_all(credit(verdicts.lean)), pair_scores, found.names)
    rows = [_row(pair, *results) for pair, results in zip(pairs, both, strict=True)]
    for i, margin, confidence in zip(scored, verdicts.margin, verdicts.confidence, strict=True):
        rows[i].update(correct=marked.marks[i], margin=margin, confidence=confidence)

    columns = {name for pair in pairs for name in pair.columns}
    summary = {
        **marked.figures(marked.everything),
        "accuracy_of_scored": marked.marks[scored].mean() if scored else None,
        "ties": int(np.sum(marked.marks == 0.5)),
        "unequal_steps": 0 if preset.head else sum(_steps_differ(*results) for results in both),
        **onsets.figures(pairs, scores, found.names),
        "scales": verdicts.scales,
        "scenes_from": found.source,
        "groups": marked.by("group") if "group" in columns else {},
        "breakdowns": {name: marked.by(name) for name in breakdowns if name in columns},
    }
    if preset.threshold is not None:
        summary["single_video_accuracy"] = marked.single_video_accuracy(preset.threshold)
    if official and (kept := marked.column("official") == "yes").any():
        error = likephys.official_error(list(compress(pairs, kept)), marked.marks[kept])
        summary["official"] = {**marked.figures(kept), "ppe": error}
    if seen:
        touched = [pair.plausible in seen or pair.implausible in seen for pair in pairs]
        unseen = ~np.isin(found.names, found.names[touched])
        summary["pairs_seen_in_fit"] = int(np.sum(~unseen))
        summary["unseen"] = marked.figures(unseen) if unseen.any() else None
    if len(preset.members) > 1:
        each = credit(verdicts.z)
        voters = {
            "members": dict(zip(preset.member_names, each.T, strict=True)),
            "rules": {
                rule: credit(rules.vote(verdicts.z, preset, rule))
                for rule in ("majority", "most_confident")
            },
            # Right if any member is right. That takes the label, so it is no method.
            "ceilings": {"oracle_any": each.max(1, initial=0)},
        }
        summary["intervals"] = {}
        for kind, marks in voters.items():
            means = {name: metrics.mean(of_all(m), found.names) for name, m in marks.items()}
            summary[kind] = {name: mean.value for name, mean in means.items()}
            summary["intervals"] |= {name: mean.interval for name, mean in means.items()}
    return rows, summary


def _steps_differ(good: VideoScore, bad: VideoScore) -> bool:
    a, b = (result.info.step_seconds if result.info else None for result in (good, bad))
    return bool(a and b and not math.isclose(a, b, rel_tol=0.05))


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
