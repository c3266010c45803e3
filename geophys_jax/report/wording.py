"""Results in plain words, for pages, figures and the terminal."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from geophys_jax.decision import preset_files
from geophys_jax.report import terminal

if TYPE_CHECKING:
    from geophys_jax.explanation import Explanation
    from geophys_jax.results import VideoScore

CURVES = {
    "surprise": "how sure the model is that something goes wrong here, in nats",
    "relative_acceleration": "the acceleration of each layer read, over its usual size",
    "acceleration": "how sharply the picture's features change course or pace",
    "speed": "how fast the features change",
    "turn": "the angle between one change and the next, in radians",
    "residual": "what the three frames before fail to predict",
}
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b", "#56b4e9", "#7f5fc4", "#888888")


def short_names(paths: Sequence[str]) -> list[str]:
    """Paths without the folders that they all share."""
    shared = os.path.commonprefix(list(paths)).rfind("/") + 1  # noqa: RUF071
    return [terminal.text(path[shared:] or path) for path in paths]


def when(frame: int | None, seconds: float | None) -> str:
    if frame is None:
        return ""
    return f"frame {frame}" if seconds is None or math.isnan(seconds) else f"{seconds:.2f} s"


def call(score: float, threshold: float | None) -> str:
    """The verdict on a video alone. Empty without a threshold."""
    return "" if threshold is None else "implausible" if score > threshold else "plausible"


def meaning(preset: Mapping[str, Any]) -> str:
    """What a score means, under a preset as summary.json gives it."""
    members, threshold = preset["members"], preset["threshold"]
    if len(members) == 1 and members[0]["signal"] == "surprise" and not members[0]["scale"]:
        what = "the model's surprise (on simulated clips, 0.69 is even odds of a fault)"
    elif len(members) == 1:
        signal = members[0]["signal"].replace("_", " ")
        what = f"the {signal} of a video's path through {members[0]['backbone']}"
    else:
        what = f"a blend of {len(members)} measurements of a video's path through the encoders"
    if threshold is None:
        return f"The score is {what}: higher is less plausible, among videos of similar scenes."
    return f"The score is {what}: a video above {threshold:.3g} is called implausible."


def meaning_of(explanation: "Explanation") -> str:
    return meaning(preset_files.to_json(explanation.preset))


def verdict(explanation: "Explanation") -> str:
    results = [account.result for account in explanation.videos]
    names, comparison = short_names([r.video for r in results]), explanation.comparison
    if len(results) == 1:
        if not (called := call(results[0].score, explanation.preset.threshold)):
            return f"{names[0]} scores {results[0].score:.3g}{_peak(results[0])}."
        return f"{names[0]} looks {called}{_peak(results[0]) * (called == 'implausible')}."
    if (worst := least_plausible(explanation)) is None:
        return "Neither video is less plausible than the other." if comparison else "It is a tie."
    degree = "less plausible of the two" if comparison else f"least plausible of {len(results)}"
    return f"{names[worst]} is the {degree}{_peak(results[worst])}."


def least_plausible(explanation: "Explanation") -> int | None:
    """Its place among the videos, or None for a tie."""
    if explanation.comparison:
        return explanation.comparison.implausible
    scores = [account.result.score for account in explanation.videos]
    return scores.index(max(scores)) if scores.count(max(scores)) == 1 else None


def _peak(result: "VideoScore") -> str:
    at = when(result.suspicious_frame, result.suspicious_seconds)
    return f", and is most suspicious at {at}" if at else ""
