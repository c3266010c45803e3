"""Finds the implausible video of each labelled pair, and reports how often that was right.

Usage:    geophys-detect --benchmark=NAME [--data_dir=DIR] [flags]
          geophys-detect --pairs=FILE [flags]
Example:  geophys-detect --benchmark=demo

Writes pairs.csv and summary.json. A tie counts as half, and a pair that failed as wrong.
Exit status: 0 if all were scored, 2 if some were not, 1 if none was.
"""

import functools
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from geophys_jax.cli import command, scoring
from geophys_jax.errors import GeoPhysError, check_choice


def _define(values: flags.FlagValues) -> None:
    string = functools.partial(flags.DEFINE_string, flag_values=values)
    string("benchmark", None, "demo, likephys or intphys2.")
    string("data_dir", None, "Your copy of the benchmark.")
    string("pairs", None, "A CSV with the columns plausible, implausible and optionally group.")
    scoring.define(values)


def _main(values: flags.FlagValues, extra: list[str]) -> int:
    if extra or (values.benchmark is None) == (values.pairs is None):
        raise GeoPhysError("Give either --benchmark=NAME or --pairs=FILE. See --help.")
    out = command.out_folder(values, "detect")
    from geophys_jax.benchmarks import demo, detection, intphys2, likephys, pairs_file
    from geophys_jax.report import terminal

    benchmark = values.benchmark and values.benchmark.lower()
    if values.pairs is not None:
        listing = Path(values.pairs).expanduser()
        if listing.resolve() == (out / "pairs.csv").resolve():
            raise GeoPhysError(f"The results would overwrite {listing}. Choose another --out.")
        pairs = pairs_file.read_pairs(listing)
    elif benchmark == "demo":
        pairs = demo.write_pairs(out / "clips")
    else:
        readers = {"likephys": likephys.read_pairs, "intphys2": intphys2.read_pairs}
        check_choice("benchmark", benchmark, ["demo", *readers])
        if values.data_dir is None:
            raise GeoPhysError(f"Give --data_dir, the folder of your copy of {benchmark}.")
        pairs = readers[benchmark](Path(values.data_dir).expanduser())

    scorer = scoring.make_scorer(values, dataset=values.dataset or benchmark)
    videos = detection.videos_of(pairs)
    results = scorer.score(videos)
    rows, summary = detection.evaluate(
        pairs, dict(zip(videos, results, strict=True)), scorer.preset
    )

    groups = {**summary["groups"], "all": summary}
    terminal.show(
        [
            {"group": k, "pairs": g["pairs"], "accuracy": terminal.percent(g["accuracy"])}
            for k, g in groups.items()
        ],
        most=None,
    )
    if "members" in summary:
        ceiling = {"oracle_any (a ceiling: it needs the label)": summary["ceilings"]["oracle_any"]}
        voters = summary["rules"] | ceiling | summary["members"]
        terminal.show([{"voter": k, "accuracy": terminal.percent(v)} for k, v in voters.items()])
    terminal.show_failures(results)
    if summary["auc"] is not None:
        print(f"\nUnpaired AUC {summary['auc']:.3f}. {summary['failed']} pair(s) failed.")
    status = command.exit_status(summary["failed"], len(pairs))
    return scoring.finish(
        out, scorer, {"pairs.csv": rows}, {"benchmark": benchmark, **summary}, status
    )


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, _define, __doc__, argv)
