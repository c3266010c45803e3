"""A number for each candidate, from a user's CSV file."""

import collections
import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from geophys_jax import tables
from geophys_jax.errors import GeoPhysError
from geophys_jax.video.pool_folders import Pool, is_present

_UNKNOWN = ("", "nan", "na", "n/a", "#n/a", "none", "null")
_COMMA_OR_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_NUMBERED = re.compile(r"cand(?:idate)?_?([0-9]+)")
_LAST_NUMBER = re.compile(r"([0-9]+)[^0-9]*$")

_Place = tuple[int, int]  # A pool's number, and a candidate's in it.
_Cell = tuple[int, str, set[_Place]]  # A line's number, a value, and whose it could be.


def read_scores(path: Path, pools: Sequence[Pool], column: str = "score") -> list[np.ndarray]:
    """For each pool, its candidates' values. An empty cell is NaN; a missing one is an error.

    The file has either a row for each candidate (`video`, `column` and optionally `pool`), or a
    row for each pool (`scenario_id`, `cand_000`, `cand_001` and so on). Other rows are ignored.
    """
    column = column.lower()
    try:
        rows = tables.read_table(path, ["video", column])
    except GeoPhysError as error:
        try:
            rows = tables.read_table(path, ["scenario_id", "cand_000"])
        except GeoPhysError:
            other = " A row for each pool needs: scenario_id, cand_000, cand_001 and so on."
            raise GeoPhysError(f"{error}{other if 'header line' in str(error) else ''}") from None
        cells = list(_by_pool(rows, pools))
    else:
        cells = list(_by_candidate(rows, pools, column, path.parent))

    values = [np.full(len(pool.videos), math.nan) for pool in pools]
    lines: dict[_Place, int] = {}
    for (line, _, places), value in zip(cells, _numbers(path, cells), strict=True):
        named = [str(pools[p].videos[c]) for p, c in sorted(places)]
        if len(places) > 1:
            raise GeoPhysError(
                f"{path}, line {line}: this could be {named[0]} or {named[1]}. "
                "Give more of the path, or add a pool column."
            )
        for p, c in places:
            first = lines.setdefault((p, c), line)
            if first != line and not np.array_equal(values[p][c], value, equal_nan=True):
                raise GeoPhysError(f"{path}: lines {first} and {line} differ about {named[0]}.")
            values[p][c] = value
    lacking = [
        video
        for p, pool in enumerate(pools)
        for c, video in enumerate(pool.videos)
        if (p, c) not in lines and is_present(video)
    ]
    if lacking:
        raise GeoPhysError(
            f"{path} has no value for {len(lacking)} candidate(s), such as {lacking[0]}. "
            "Add them; an empty cell stands for an unknown value."
        )
    return values


def _by_candidate(
    rows: list[tuple[int, dict[str, str]]], pools: Sequence[Pool], column: str, home: Path
) -> Iterator[_Cell]:
    """A row names its video by the end of its path, with or without the suffix."""
    by_ending: dict[tuple[str, ...], set[_Place]] = collections.defaultdict(set)
    for p, pool in enumerate(pools):
        for c, video in enumerate(pool.videos):
            *above, name = Path(os.path.abspath(video)).parts
            for last in {name, name if video.is_dir() else video.stem}:
                for start in range(len(above) + 1):
                    by_ending[(*above[start:], last)].add((p, c))
                by_ending[pool.name, last].add((p, c))
    for line, row in rows:
        given, folder = (Path(row.get(key, "").replace("\\", "/")) for key in ("video", "pool"))
        if len(given.parts) == 1:
            given = folder / given
        spellings = [given, *(Path(os.path.abspath(base / given)) for base in (home, Path()))]
        places = next(filter(None, (by_ending.get(s.parts) for s in spellings)), set())
        yield line, row[column], places


def _by_pool(rows: list[tuple[int, dict[str, str]]], pools: Sequence[Pool]) -> Iterator[_Cell]:
    """Column `cand_007` belongs to the candidate whose name ends in the number 7."""
    by_number: dict[tuple[str, int], set[_Place]] = collections.defaultdict(set)
    for p, pool in enumerate(pools):
        for c, video in enumerate(pool.videos):
            if number := _LAST_NUMBER.search(video.stem):
                by_number[pool.name, int(number[1])].add((p, c))
    for line, row in rows:
        name = row["scenario_id"].removesuffix(".mp4")
        for key, text in row.items():
            if number := _NUMBERED.fullmatch(key):
                yield line, text, by_number.get((name, int(number[1])), set())


def _numbers(path: Path, cells: Sequence[_Cell]) -> Iterator[float]:
    """Decimal commas are read as such, unless they could all be separating thousands."""
    texts = [text.replace("\N{MINUS SIGN}", "-") for _, text, _ in cells]
    commas = any("," in text and not _COMMA_OR_THOUSANDS.fullmatch(text) for text in texts)
    commas = commas and not any("." in text for text in texts)
    for (line, _, places), text in zip(cells, texts, strict=True):
        if not places or text.lower() in _UNKNOWN:
            yield math.nan
            continue
        try:
            yield float(text.replace(",", ".") if commas else text)
        except ValueError:
            raise GeoPhysError(
                f"{path}, line {line}: {text!r} is not a plain number. Write it like 1234.5."
            ) from None
