"""Renders labelled pairs of plausible and implausible clips with the MuJoCo physics engine.

Usage:    geophys-simulate --out=DIR [--families=NAME,...] [--scenes=N] [--seed=N]
Example:  geophys-simulate --families=held_out --scenes=5 --out=simulated
          geophys-detect --pairs=simulated/pairs.csv

A scene gives about five pairs. Writes the clips, pairs.csv and summary.json. Scenes that are
already in --out are kept, so a stopped run goes on, and a larger --scenes adds to it.
pairs.csv lists only the scenes that the latest run asked for.
Needs the simulate extra and, on Linux, OSMesa (Debian's libosmesa6).
"""

import collections
import functools
import importlib.metadata
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from geophys_jax import files, threads
from geophys_jax.cli import command
from geophys_jax.errors import GeoPhysError

_MOST_SCENES = 10_000


def _define(values: flags.FlagValues) -> None:
    integer = functools.partial(flags.DEFINE_integer, flag_values=values)
    command.define_out(values)
    text = "Families by name, or all, fitting or held_out."
    flags.DEFINE_list("families", "all", text, flag_values=values)
    integer("scenes", 2, "Scenes of each family.", 1, _MOST_SCENES)
    integer("seed", 1, "Each gives other scenes. The default preset was fitted on seed 0.", 0)
    integer("workers", None, "Processes that render. Default: one for each core.", 1)


def _main(values: flags.FlagValues, extra: list[str]) -> int:
    if extra or not values.families:
        raise GeoPhysError("Give flags only, such as --families=drop --out=DIR. See --help.")
    out = command.out_folder(values, "simulate")
    if files.is_remote(out):
        raise GeoPhysError("Simulate into a local folder, and copy that to the bucket.")
    _protect_other_pairs(out / "pairs.csv")
    import tqdm

    from geophys_jax.benchmarks.simulator import rendering
    from geophys_jax.report import outputs, terminal

    names = rendering.family_names(values.families)
    rendering.check_installed()
    total = len(names) * values.scenes
    workers = min(values.workers or threads.cores(), total)
    scenes = rendering.render(out, names, values.scenes, values.seed, workers)
    rows = [row for scene in tqdm.tqdm(scenes, total=total, unit="scene") for row in scene]
    kinds = collections.Counter(row["group"] for row in rows)
    summary = {
        "format_version": outputs.FORMAT_VERSION,
        "families": names,
        "scenes": total,
        "seed": values.seed,
        "pairs": len(rows),
        "violations": dict(sorted(kinds.items())),
        "versions": {n: importlib.metadata.version(n) for n in ("geophys_jax", "mujoco", "av")},
    }
    outputs.write_csv(out / "pairs.csv", rows)
    outputs.write_json(out / "summary.json", summary)
    terminal.show([{"violation": kind, "pairs": count} for kind, count in sorted(kinds.items())])
    print(f"\nWrote {len(rows)} pairs from {total} scenes, listed in {out / 'pairs.csv'}")
    return 0


def _protect_other_pairs(path: Path) -> None:
    ours = b"plausible,implausible,group,family,scene,split,camera,onset,"
    if path.is_file() and not path.read_bytes().startswith(ours):
        raise GeoPhysError(f"The list of pairs would overwrite {path}. Choose another --out.")


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, _define, __doc__, argv)
