"""The page that plays videos in step with their curves, and the table of their moments."""

import base64
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from geophys_jax.explanation import Account, Explanation
from geophys_jax.report import gallery, pages, wording
from geophys_jax.results import VideoScore
from geophys_jax.video.sampling import ASSUMED_FPS

_MOST_STRETCHES = 800  # A longer curve keeps only the highest point of each.


def render(explanation: Explanation) -> str:
    accounts = explanation.videos
    results = [account.result for account in accounts]
    timed, names = is_timed(results), wording.short_names([result.video for result in results])
    curves = [name for name in wording.CURVES if name in results[0].curves]
    worst, hottest = wording.least_plausible(explanation), hottest_of(accounts)
    videos = [_video(account, curves, timed, hottest) for account in accounts]
    return pages.render(
        "explain",
        explanation=explanation,
        names=names,
        worst=worst if len(accounts) > 1 else None,
        curves=curves,
        wording=wording,
        failures=gallery.failures(map(vars, explanation.failed)),
        data={
            "unit": "s" if timed else "frames",
            "rate": 1 if timed else ASSUMED_FPS,
            "curves": curves,
            "threshold": frame_threshold(explanation),
            "first": worst or 0,
            "colours": wording.COLOURS,
            "videos": videos,
        },
    )


def moment_rows(explanation: Explanation) -> list[dict[str, Any]]:
    """The rows of moments.csv. A video with no moment still has one."""
    listed = [(account.result, account.moments) for account in explanation.videos]
    return [
        {"video": result.video, "status": result.status, "score": result.score}
        | {"rank": moment and rank}
        | {key: getattr(moment, key, None) for key in ("seconds", "frame", "value")}
        | {"curve": result.suspicion, "detail": result.detail}
        for result, found in [*listed, *((result, []) for result in explanation.failed)]
        for rank, moment in enumerate(found or [None], start=1)
    ]


def is_timed(results: Sequence[VideoScore]) -> bool:
    """Whether the videos can share an axis of seconds. Otherwise it counts frames."""
    return all(np.isfinite(result.times).all() for result in results)


def frame_threshold(explanation: Explanation) -> float | None:
    """The preset's threshold, where it is in the units of the `surprise` curve."""
    first, *others = explanation.preset.members
    return explanation.preset.threshold if first.head and not others and not first.scale else None


def hottest_of(accounts: Sequence[Account]) -> float:
    return max(float(account.heat.max()) for account in accounts)


def glow(heat: np.ndarray, hottest: float) -> np.ndarray:
    """`[..., G, G]` in 0..1: how far each token stands out from the others of its frame."""
    usual = np.median(heat, axis=(-2, -1), keepdims=True)
    return np.clip((heat - usual) / np.maximum(hottest - usual, 1e-12), 0, 1)


def _video(account: Account, curves: Sequence[str], timed: bool, hottest: float) -> dict[str, Any]:
    result, shown = account.result, sorted(account.stills)
    kept = np.array(result.frames)
    x = result.times if timed else kept
    nearest = np.interp(shown, kept, range(len(kept))).round().astype(int)
    table = np.nan_to_num(np.stack([result.curves[name] for name in curves], axis=1))
    stretches = np.array_split(np.arange(len(kept)), min(len(kept), _MOST_STRETCHES))
    points = np.union1d(nearest, [some[table[some].argmax(0)] for some in stretches])
    steps, of_frame = np.unique(nearest, return_inverse=True)
    heat = np.rint(255 * glow(account.heat[steps], hottest)).astype(np.uint8)
    return {
        "x": _numbers(x[points], ".4f"),
        "curves": {name: _numbers(result.curves[name][points]) for name in curves},
        "path": [_numbers(axis) for axis in account.path[points].T],
        "excerpted": not set(result.frames) <= account.stills.keys(),
        "box": account.box,
        "grid": heat.shape[-1],
        "heat": [base64.b64encode(grid.tobytes()).decode() for grid in heat],
        "moments": [shown.index(moment.frame) for moment in account.moments],
        "frames": {
            "number": shown,
            "x": _numbers(np.interp(shown, kept, x), ".4f"),
            "point": points.searchsorted(nearest).tolist(),
            "heat": of_frame.tolist(),
            "ring": [_numbers(ring) for ring in account.rings[nearest]],
            "picture": [pages.data_url(account.stills[number]) for number in shown],
        },
    }


def _numbers(values: np.ndarray, style: str = ".4g") -> list[float | None]:
    return [float(format(v, style)) if math.isfinite(v) else None for v in values.tolist()]
