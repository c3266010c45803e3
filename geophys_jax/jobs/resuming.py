"""Scores the videos that a journal does not have yet."""

import dataclasses
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import geophys_jax
from geophys_jax import threads
from geophys_jax.benchmarks.datasets import Dataset
from geophys_jax.jobs import records, stamps
from geophys_jax.jobs.journal import Journal
from geophys_jax.jobs.records import Record
from geophys_jax.pipeline import devices, measuring
from geophys_jax.pipeline.one_step import Outcome
from geophys_jax.report import outputs, score_rows
from geophys_jax.scorer import Scorer

_HELD_SECONDS = 0.5  # The most finished work that waits to be measured in a batch.
_QUICK_SECONDS = 0.05  # A video that comes sooner was probably cached.
_log = logging.getLogger(__name__)


def settings(scorer: Scorer) -> dict[str, str]:
    """A hash of each thing that a row depends on, besides its video."""
    about = outputs.provenance(scorer)
    named = {
        "preset": about["preset"],
        "sampling": about["sampling"],
        "weights": {name: one["sha256"] for name, one in about["weights"].items()},
        "precision": {name: one["precision"] for name, one in about["weights"].items()},
        "kind of device": about["device"]["platform"],
        "release": [geophys_jax.__version__, records.FORMAT_VERSION],
        "columns": list(score_rows.example(scorer.preset)),
    }
    return {name: stamps.digest(value) for name, value in named.items()}


def score(scorer: Scorer, dataset: Dataset, journal: Journal) -> list[bytes]:
    """The line of each video's `Record`. `journal` must be one for the scorer's `settings`."""
    videos = list(dict.fromkeys(dataset.videos))
    earlier: dict[str, list[bytes]] = {str(video): [] for video in videos}
    for line in journal.read():
        earlier.get(Record.of_line(line).row["video"], []).append(line)

    def look(video: Path) -> tuple[str | None, bytes | None]:
        stamp = dataset.records[video].sha256 if video in dataset.records else stamps.stamp(video)
        return stamp, _reusable(video, stamp, earlier[str(video)])

    done: dict[Path, bytes] = {}
    stamp_of: dict[Path, str | None] = {}
    looked = threads.map_ahead(look, videos, stamps.THREADS)
    for video, (stamp, found) in zip(videos, looked, strict=True):
        if found is None:
            stamp_of[video] = stamp
        else:
            done[video] = found
    if done:
        _log.info("%d of %d videos were scored by an earlier run.", len(done), len(videos))
    # Whatever failed is tried again, but last: a file that hangs must not hold up every restart.
    left = sorted(stamp_of, key=lambda video: bool(earlier[str(video)]))
    try:
        for batch in _batches(scorer, dataclasses.replace(dataset, videos=left)):
            lines = {video: _record(video, stamp_of[video], row).line() for video, row in batch}
            journal.add(list(lines.values()))
            done |= lines
    finally:
        journal.flush()
    return [done[video] for video in dataset.videos]


def _reusable(video: Path, stamp: str | None, lines: Sequence[bytes]) -> bytes | None:
    """The one of `lines` that has a score of the video as it is now."""
    scored = [(record, line) for line in lines if (record := Record.of_line(line)).stamp]
    if same := [line for record, line in scored if record.stamp == stamp]:
        return same[0]
    if scored and (content := stamps.content(video)):
        copies = (record for record, _ in scored if record.content == content)
        return next((record._replace(stamp=stamp).line() for record in copies), None)
    return None


def _record(video: Path, stamp: str | None, row: records.Row) -> Record:
    """`stamp` is from before the video was read."""
    if row["status"] != "ok":
        return Record(row)
    content = stamps.content(video)
    return Record(row, stamp, content if content and stamps.stamp(video) == stamp else None)


def _batches(scorer: Scorer, dataset: Dataset) -> Iterator[Iterable[tuple[Path, dict[str, Any]]]]:
    """Videos and their rows. They come singly, unless from an accelerator or in a quick run."""
    if not dataset.videos:
        return
    # Measuring waits for all that is queued on an accelerator, so there it is done less often.
    least = measuring.BATCH if devices.results_lag() else 1
    held: dict[Path, Outcome] = {}
    since = asked = time.monotonic()
    quick = 0
    for video, outcome in zip(dataset.videos, dataset.trajectories(scorer), strict=True):
        held[video] = outcome
        # What is held waits for the next video, however slow, so it is a small share of the run.
        quick = quick + 1 if time.monotonic() - asked < _QUICK_SECONDS else 0
        size = min(max(quick // 8, least), measuring.TOGETHER)
        waited = time.monotonic() - since >= _HELD_SECONDS
        if waited or len(held) >= size or video is dataset.videos[-1]:
            results = scorer.results(list(held), held.values())
            rows = [score_rows.row(result, scorer.preset.threshold) for result in results]
            yield zip(held, rows, strict=True)
            held, since = {}, time.monotonic()
        asked = time.monotonic()
