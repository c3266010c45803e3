"""The flags and steps of the commands that read labelled pairs."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from geophys_jax import files
from geophys_jax.errors import GeoPhysError, check_choice

if TYPE_CHECKING:
    from geophys_jax.benchmarks.datasets import Dataset


def define_copy(values: flags.FlagValues) -> None:
    string = functools.partial(flags.DEFINE_string, flag_values=values)
    string("data_dir", None, "Your copy of the benchmark. Without it, the data is downloaded.")
    string("split", None, "Of intphys2: Main (the default), Debug or HeldOut.")


def define(values: flags.FlagValues) -> None:
    string = functools.partial(flags.DEFINE_string, flag_values=values)
    string("pairs", None, "A CSV of plausible and implausible, and optionally scene and group.")
    string("benchmark", None, "In place of --pairs: demo, likephys or intphys2.")
    define_copy(values)


def check(values: flags.FlagValues, extra: list[str]) -> None:
    """The quick checks, which also put `--benchmark` in lower case and make it the `--dataset`."""
    if extra or (values.benchmark is None) == (values.pairs is None):
        raise GeoPhysError("Give either --benchmark=NAME or --pairs=FILE. See --help.")
    if values.benchmark is not None:
        values.benchmark = values.benchmark.lower()
        check_choice("benchmark", values.benchmark, ("demo", "likephys", "intphys2"))
        values.dataset = values.dataset or values.benchmark
    if values.benchmark in (None, "demo") and (values.data_dir or values.split):
        raise GeoPhysError("--data_dir and --split go with --benchmark=likephys or intphys2.")


def is_held_out(values: flags.FlagValues) -> bool:
    return values.benchmark == "intphys2" and str(values.split).lower() == "heldout"


def protect(inputs: Iterable[str | None], out: Path, names: Iterable[str]) -> None:
    """Raises if one of the files `names`, or the summary, would replace one of `inputs`."""
    written = {(out / name).resolve() for name in (*names, "summary.json")}
    for given in filter(None, inputs):
        if Path(given).expanduser().resolve() in written:
            raise GeoPhysError(f"The results would overwrite {given}. Choose another --out.")


def load(values: flags.FlagValues, out: Path, *, labelled: bool = True) -> "Dataset":
    from geophys_jax.benchmarks import datasets, demo, onsets, pairs_file

    if labelled and is_held_out(values):
        raise GeoPhysError("The HeldOut split has no labels. Use Main or Debug.")
    if values.pairs is not None:
        pairs = pairs_file.read_pairs(Path(values.pairs).expanduser())
        onsets.check(pairs)
        return datasets.of_pairs(pairs)
    if values.benchmark == "demo":
        return datasets.of_pairs(demo.write_pairs(out / "clips"))
    benchmark = datasets.BENCHMARKS[values.benchmark]
    root = None if values.data_dir is None else Path(values.data_dir).expanduser()
    return datasets.of_benchmark(benchmark, benchmark.split(values.split), root)


def about(values: flags.FlagValues, dataset: "Dataset") -> dict[str, Any]:
    """Where the data came from, for the summary."""
    given = {"benchmark": values.benchmark, "pairs_file": values.pairs, "data_dir": values.data_dir}
    return given | dataset.about()


def say(lines: Iterable[str]) -> None:
    """Prints notes, which may quote the names of a user's files."""
    print()
    for line in lines:
        print("".join(c if c.isprintable() else "?" for c in line))


def write_documents(out: Path, documents: Mapping[str, str]) -> None:
    for name, text in documents.items():
        with files.atomic(out / name) as partial:
            partial.write_text(text, encoding="utf-8", errors="backslashreplace")
    print(f"Wrote {' and '.join(documents)} in {out}")
