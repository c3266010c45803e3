"""Copying each pool's pick into one folder, under the pool's name."""

import collections
import filecmp
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from geophys_jax import files
from geophys_jax.benchmarks.physics_iq import names, submission
from geophys_jax.errors import GeoPhysError
from geophys_jax.video.pool_folders import Pool, is_present


def without_earlier_picks(folder: Path, pools: Sequence[Pool]) -> list[Pool]:
    """An export among the inputs is found again by the next run, but is no pool."""
    home = folder.resolve()
    inside = [pool for pool in pools if Path(pool.label).resolve() == home]
    others = [pool for pool in pools if pool not in inside]
    picks = {target.name for pool in others for target in _earlier(folder, pool)}
    strays = any(v.name not in picks for pool in inside for v in pool.videos)
    return list(pools) if strays else others


def check(folder: Path, pools: Sequence[Pool]) -> None:
    """Raises if exporting could lose anything. Only an earlier pick may be replaced."""
    home = folder.resolve()
    try:
        files.check_writable(home)
    except OSError as error:
        raise GeoPhysError(f"Cannot export to {folder}: {error.strerror}.") from error
    owners = collections.defaultdict(list)
    for pool in pools:
        videos = list(filter(is_present, pool.videos))
        for video in videos:
            real = video.resolve()
            if home in (real.parent, video.parent.resolve()) or home.is_relative_to(real):
                raise GeoPhysError(f"{video} is an input. Choose an --export folder elsewhere.")
        if videos:
            owners[_stem(pool).lower()].append(pool.label)
        for target in _earlier(folder, pool):
            if not any(_is_copy(target, video) for video in videos):
                raise GeoPhysError(
                    f"Exporting would overwrite {target}, which is not one of the candidates in "
                    f"{pool.label}. Move it, or choose another --export."
                )
            if any(video.resolve().is_relative_to(home / target.name) for video in videos):
                raise GeoPhysError(f"{target} is an input. Choose an --export folder elsewhere.")
    for first, *others in owners.values():
        if others:
            raise GeoPhysError(
                f"The picks of {first} and {others[0]} would get the same name. "
                "Export them in separate runs."
            )


def copy_pick(folder: Path, pool: Pool, index: int) -> Path:
    """Copies a candidate byte for byte, in place of any earlier pick. Returns the copy."""
    video = pool.videos[index]
    target = _target(folder, pool, video)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        partial = Path(scratch, "pick")
        if video.is_dir():
            shutil.copytree(video, partial)
        else:
            shutil.copyfile(video, partial)
        for number, earlier in enumerate(_earlier(folder, pool)):
            earlier.rename(Path(scratch, str(number)))
        partial.rename(target)
    return target


def wrong_durations(copies: Sequence[Path]) -> dict[str, float]:
    """The copies that are named for Physics-IQ, but that its evaluator would refuse."""
    lengths = {copy: submission.timing(copy, None) for copy in copies if names.parse(copy.name)}
    return {
        str(copy): round(length.seconds, 3)
        for copy, length in lengths.items()
        if length and not names.has_right_duration(length.seconds)
    }


def _stem(pool: Pool) -> str:
    view = names.parse(pool.name)
    return view.name if view else pool.name


def _target(folder: Path, pool: Pool, video: Path) -> Path:
    return folder / (_stem(pool) + ("" if video.is_dir() else video.suffix.lower()))


def _earlier(folder: Path, pool: Pool) -> list[Path]:
    targets = {_target(folder, pool, video) for video in pool.videos if is_present(video)}
    return sorted(filter(Path.exists, targets))


def _is_copy(a: Path, b: Path) -> bool:
    if a.is_dir() and b.is_dir():
        return all(_is_copy(inner, b / inner.name) for inner in a.iterdir())
    return a.is_file() and b.is_file() and filecmp.cmp(a, b, shallow=False)
