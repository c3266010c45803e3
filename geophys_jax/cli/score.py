"""Scores videos. A higher score is less plausible.

Usage:    geophys-score PATH... [flags]
Example:  geophys-score clip.mp4 more_clips/ --backbone=dinov2-large --out=results

A PATH is a video, a folder of numbered frames, a folder to search for both, or shards
from geophys-prepare.
Writes scores.csv, with a row for each video, summary.json and report.html, which compares the
folders. Where the preset has a threshold, each row has a verdict. After any stop, the same
command goes on.
Exit status: 0 if all were scored, 2 if some were not, 1 if none was.
"""

import dataclasses
import functools
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from geophys_jax import files
from geophys_jax.cli import command, merge, scoring
from geophys_jax.errors import GeoPhysError

if TYPE_CHECKING:
    from geophys_jax.benchmarks.datasets import Dataset
    from geophys_jax.jobs.parts import Part

_Score = Callable[[int, int], tuple["Part", Path]]


def _define(values: flags.FlagValues) -> None:
    scoring.define(values)
    string = functools.partial(flags.DEFINE_string, flag_values=values)
    integer = functools.partial(flags.DEFINE_integer, flag_values=values)
    string("manifest", None, "More videos: a CSV file with a column `video`, or a .txt of paths.")
    integer("shard_count", None, "How many jobs share the inputs and --out.", 1, 99_999)
    integer("shard_index", None, "Which of them this is, from 0.", 0)
    string(
        "distributed",
        None,
        "Runs the shards on jax.distributed: HOST:PORT of shard 0, or auto to let JAX find the "
        "hosts and their indices by asking Slurm, MPI or the cloud's metadata server.",
    )


def _main(values: flags.FlagValues, paths: list[str]) -> int:
    if not paths and not values.manifest:
        raise GeoPhysError("Give at least one video or folder, or --manifest. See --help.")
    _check_sharding(values)
    out = command.out_folder(values, "score")
    from geophys_jax.benchmarks import datasets
    from geophys_jax.jobs import manifest

    listed = manifest.read(files.as_path(values.manifest)) if values.manifest else []
    dataset = datasets.of_paths(paths)
    dataset.videos.extend(listed)
    videos = set(dataset.videos)
    searched = [str(path) for path in map(files.as_path, paths) if path not in videos]
    score = functools.partial(_score, values, dataset, searched, out)
    if values.distributed is not None:
        return _with_other_hosts(values, score, out)
    if values.shard_count is not None:
        return _as_one_shard(values, score, out)
    part, progress = score(0, 1)
    status = merge.finish(out, part, part.lines)
    if not values.out:
        shutil.rmtree(progress, ignore_errors=True)
    return status


def _check_sharding(values: flags.FlagValues) -> None:
    index, count = values.shard_index, values.shard_count
    if (index is None) != (count is None):
        raise GeoPhysError("--shard_index and --shard_count go together.")
    if count is not None and index >= count:
        raise GeoPhysError(
            f"--shard_index counts from 0, so it must be below {count}, not {index}."
        )
    if (count is not None or values.distributed is not None) and not values.out:
        raise GeoPhysError("Shards need --out, a folder that all of them can write to.")


def _score(
    values: flags.FlagValues,
    dataset: "Dataset",
    searched: list[str],
    out: Path,
    index: int,
    count: int,
) -> tuple["Part", Path]:
    """Scores one shard of the inputs. Also returns the folder of its journal."""
    from geophys_jax.jobs import journal, parts, resuming, stamps
    from geophys_jax.report import outputs

    scorer = scoring.make_scorer(values)
    settings = resuming.settings(scorer)
    inputs = [list(map(str, dataset.videos)), [one.sha256 for one in dataset.records.values()]]
    run = settings | {"inputs": stamps.digest(inputs)}
    if values.out:
        progress = out / ".progress" / stamps.digest(settings)
    else:  # Each run has a new folder for its results, so the next must find this beside it.
        progress = out.parent / ".progress" / stamps.digest(run)
    own = dataclasses.replace(dataset, videos=dataset.videos[index::count])
    lines = resuming.score(scorer, own, journal.Journal(progress))
    about: dict[str, Any] = outputs.provenance(scorer)
    return parts.Part(index, count, len(dataset.videos), run, about, lines, searched), progress


def _finish_part(out: Path, part: "Part") -> int:
    """A shard whose few videos all fail has still done its share of the job."""
    from geophys_jax.jobs import parts

    failed = merge.show(part.lines)
    if not parts.write(out, part):
        print(f"\nNothing was scored, so this shard's earlier results in {out} were kept.")
        return command.NOTHING_RAN
    print(f"\nFinished shard {part.index} of {part.count} in {out}")
    return command.SOME_FAILED if failed else command.ALL_SCORED


def _as_one_shard(values: flags.FlagValues, score: _Score, out: Path) -> int:
    from geophys_jax.jobs import parts

    part, _ = score(values.shard_index, values.shard_count)
    status = _finish_part(out, part)
    try:
        if status != command.NOTHING_RAN and merge.merge(out, part) == command.NOTHING_RAN:
            return command.NOTHING_RAN
    except parts.Incomplete as incomplete:
        print(f"{incomplete} The last to finish will merge them.")
    return status


def _with_other_hosts(values: flags.FlagValues, score: _Score, out: Path) -> int:
    from geophys_jax.jobs import hosts

    with hosts.joined(values.distributed, values.shard_index, values.shard_count) as place:
        part, _ = score(*place)
        status = _finish_part(out, part)
    return merge.merge(out, part) if part.index == 0 and status != command.NOTHING_RAN else status


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, _define, __doc__, argv, resumes=True)
