"""What each shard of a job leaves in the output folder, and merging those parts."""

import dataclasses
import itertools
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from geophys_jax import files, threads
from geophys_jax.errors import GeoPhysError
from geophys_jax.jobs import records, stamps
from geophys_jax.jobs.records import Record

_FOLDER = "parts"
_NAME = re.compile(r"(\d+)-of-(\d+)\.part")


class Incomplete(GeoPhysError):
    """The parts do not make one whole run."""


@dataclasses.dataclass(frozen=True)
class Part:
    """Shard `index` of `count`, which holds inputs `index`, `index + count` and so on.

    Attributes:
      videos: the number of inputs of the whole job.
      run: hashes, by name, of the inputs and settings. All parts of one job have the same.
      about: what summary.json says besides its counts.
      lines: the `Record` of each of its inputs.
      given: the folders that were named as inputs, which a report compares.
      folder: what their paths are relative to.
      finished: when it was made.
    """

    index: int
    count: int
    videos: int
    run: dict[str, str]
    about: dict[str, Any]
    lines: Sequence[bytes]
    given: Sequence[str] = ()
    folder: str = dataclasses.field(default_factory=lambda: str(Path.cwd()))
    finished: float = dataclasses.field(default_factory=time.time)


def write(out: Path, part: Part) -> bool:
    """Returns false, and keeps an earlier part of the same run, if only that one has scores."""
    path = _path(out, part.index, part.count)
    earlier = _read(path) if part.lines and not _has_scores(part) else None
    if earlier and earlier.run == part.run and _has_scores(earlier) and not _replaced(earlier):
        return False
    header = {"format_version": records.FORMAT_VERSION, **vars(part), "lines": len(part.lines)}
    with files.atomic(path) as partial, partial.open("wb") as file:
        file.writelines([records.seal(header), *part.lines])
    return True


def newest(out: Path) -> Part:
    """The part that was finished last, which says what the job is."""
    found = filter(None, threads.map_ahead(_read, _listed(out), stamps.THREADS))
    if (part := max(found, key=lambda part: part.finished, default=None)) is None:
        raise Incomplete(f"No shard has finished: {out / _FOLDER} holds no whole part.")
    return part


def merge(out: Path, like: Part) -> list[bytes]:
    """Every input's record in order, from the parts of the run that `like` belongs to."""
    paths, present = [_path(out, i, like.count) for i in range(like.count)], set(_listed(out))
    _refuse(like, {i: "not finished" for i, path in enumerate(paths) if path not in present})
    found = list(threads.map_ahead(_read, paths, stamps.THREADS))
    _refuse(like, {i: _fault(part, i, like) for i, part in enumerate(found)})
    parts = list(filter(None, found))
    _refuse(like, {part.index: _replaced(part) for part in parts})
    return [parts[n % like.count].lines[n // like.count] for n in range(like.videos)]


def _path(out: Path, index: int, count: int) -> Path:
    return out / _FOLDER / f"{index:05}-of-{count:05}.part"


def _listed(out: Path) -> list[Path]:
    try:
        return [path for path in files.listing(out / _FOLDER) if _NAME.fullmatch(path.name)]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _read(path: Path) -> Part | None:
    """None unless it is there, and whole."""
    try:
        lines = path.read_bytes().splitlines(keepends=True)
    except FileNotFoundError:
        return None
    if not lines or not all(map(records.is_whole, lines)):
        return None
    header = records.unseal(lines.pop(0))
    if header.pop("format_version") != records.FORMAT_VERSION:
        raise GeoPhysError(f"{path} was written by a newer geophys_jax. Please upgrade.")
    expected = header.pop("lines")
    return Part(**header, lines=lines) if len(lines) == expected else None


def _has_scores(part: Part) -> bool:
    return any(Record.of_line(line).ok for line in part.lines)


def _fault(part: Part | None, index: int, like: Part) -> str:
    if part is None or (part.index, part.count) != (index, like.count):
        return "damaged"
    differing = [name for name in like.run if part.run.get(name) != like.run[name]]
    return f"of another run, which differs in {', '.join(differing)}" if differing else ""


def _replaced(part: Part) -> str:
    """Names a video that has changed since it was scored. One that is not here has not."""

    def changed(line: bytes) -> str:
        record = Record.of_line(line)
        video = files.as_path(name := record.row["video"])
        video = video if video.is_absolute() else part.folder / video
        same = not record.ok or stamps.stamp(video) in (None, record.stamp)
        same = same or (record.content is not None and stamps.content(video) == record.content)
        return "" if same else f"out of date, as {name} has changed"

    return next(filter(None, threads.map_ahead(changed, part.lines, stamps.THREADS)), "")


def _refuse(like: Part, faults: dict[int, str]) -> None:
    by_cause: dict[str, list[int]] = {}
    for index, cause in faults.items():
        if cause:
            by_cause.setdefault(cause, []).append(index)
    if by_cause:
        listed = "; ".join(f"shard {_ranges(some)}: {cause}" for cause, some in by_cause.items())
        raise Incomplete(f"The {like.count} shards cannot be merged yet ({listed}).")


def _ranges(numbers: Iterable[int]) -> str:
    """Such as `1,4-7`, which Slurm's --array takes."""
    runs = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)
