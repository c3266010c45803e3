"""The metrics of every candidate for a view, and that view's physical variance."""

import contextlib
import functools
import hashlib
import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2

from geophys_jax import files
from geophys_jax.benchmarks.physics_iq import frames, metrics
from geophys_jax.benchmarks.physics_iq.frames import Source
from geophys_jax.benchmarks.physics_iq.ground_truth import GroundTruth
from geophys_jax.benchmarks.physics_iq.metrics import Metrics
from geophys_jax.errors import VideoError
from geophys_jax.video import clips

_FORMAT_VERSION = 1


class Measured(NamedTuple):
    metrics: Metrics
    variance: Metrics


def measure_view(
    truth: GroundTruth,
    view_id: str,
    candidates: Sequence[Source | VideoError],
    *,
    lossy_masks: bool = False,
    cache_dir: Path | None = None,
) -> list[Measured | VideoError]:
    """The takes are brought to each candidate's frame rate, never the reverse."""
    found = {i: c for i, c in enumerate(candidates) if isinstance(c, VideoError)}
    results: dict[int, Measured | VideoError] = dict(found)
    sources = {i: c for i, c in enumerate(candidates) if isinstance(c, Source)}
    for fps in {source.fps for source in sources.values()}:
        same_rate = [i for i, source in sources.items() if source.fps == fps]
        with tempfile.TemporaryDirectory() as scratch:
            try:
                first, second = (truth.take(view_id, take, fps) for take in (1, 2))
                against = _comparer(first, fps, lossy_masks, Path(scratch), cache_dir)
                variance = against(second)
            except (VideoError, OSError) as error:
                failure = VideoError("ground_truth", f"a take of {view_id} is unusable: {error}")
                results |= dict.fromkeys(same_rate, failure)
                continue
            for i in same_rate:
                try:
                    results[i] = Measured(against(sources[i]), variance)
                except VideoError as error:
                    results[i] = error.with_traceback(None)
    return [results[i] for i in range(len(candidates))]


def _comparer(
    take: Source, fps: int, lossy_masks: bool, scratch: Path, cache_dir: Path | None
) -> Callable[[Source], Metrics]:
    """A function that compares a video with `take`, which is decoded once at most."""

    @functools.cache
    def real() -> frames.Spool:
        return frames.Spool(frames.read(take, fps, None, lossy_masks), scratch)

    def compare(other: Source) -> Metrics:
        return metrics.compare(real(), frames.read(other, fps, real().size, lossy_masks))

    if cache_dir is None:
        return compare
    settings = [_identity(take), fps, lossy_masks, cv2.__version__]

    def remembered(other: Source) -> Metrics:
        key = hashlib.sha256(json.dumps([settings, _identity(other)]).encode()).hexdigest()
        path = cache_dir / f"physics-iq-v{_FORMAT_VERSION}" / key[:2] / f"{key}.json"
        with contextlib.suppress(OSError, ValueError, TypeError):  # Absent or damaged.
            return Metrics(**json.loads(path.read_bytes()))
        result = compare(other)
        with contextlib.suppress(OSError), files.atomic(path) as partial:
            partial.write_text(json.dumps(result._asdict()))
        return result

    return remembered


def _identity(source: Source) -> list[object]:
    masks = source.masks and clips.content_hash(source.masks)
    return [clips.content_hash(source.video), source.fps, source.first, masks]
