"""Packs a benchmark into tensorflow-datasets shards, which the other commands read as it is.

Usage:    geophys-prepare --benchmark=NAME --out=DIR [--data_dir=DIR] [--split=NAME]
Example:  geophys-prepare --benchmark=intphys2 --split=Debug --out=shards
          geophys-detect --benchmark=intphys2 --split=Debug --data_dir=shards

Needs the tfds extra. Shards that are already in --out are kept.
"""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from geophys_jax.cli import command, data
from geophys_jax.errors import GeoPhysError, check_choice


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("benchmark", None, "likephys or intphys2.", flag_values=values)
    data.define_copy(values)
    flags.DEFINE_string("out", None, "The TFDS data folder to write into.", flag_values=values)


def _main(values: flags.FlagValues, extra: list[str]) -> int:
    if extra or values.benchmark is None or not values.out:
        raise GeoPhysError("Give --benchmark=NAME and --out=DIR. See --help.")
    out = command.out_folder(values, "prepare")
    from geophys_jax.benchmarks import builders, shards
    from geophys_jax.report import detection, outputs

    check_choice("benchmark", values.benchmark.lower(), builders.BUILDERS)
    kind = builders.BUILDERS[values.benchmark.lower()]
    split = kind.BENCHMARK.split(values.split)
    builder = kind(config=split.lower(), data_dir=out.absolute(), source=values.data_dir)
    folder = Path(builder.data_dir)
    done = f"Kept the shards in {folder}; delete it to prepare them again"
    if not folder.exists():
        with contextlib.redirect_stdout(None):  # TFDS announces a download even if there is none.
            builder.download_and_prepare()
        done = f"Wrote {folder}"
    if not (found := shards.find(folder)):
        raise GeoPhysError(f"{folder} holds other files. Choose another --out.")
    summary = {
        "format_version": outputs.FORMAT_VERSION,
        "benchmark": kind.BENCHMARK.name,
        "split": split,
        "data_dir": values.data_dir,
        "videos": len(found[0].stored),
        "shortfall": kind.BENCHMARK.shortfall(found[0].listing),
    }
    if not (folder / "summary.json").exists():
        outputs.write_json(folder / "summary.json", summary)
    data.say([*detection.shortfall_note(summary), f"{done}. {summary['videos']} videos."])
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, _define, __doc__, argv)
