"""Finds the implausible video of each labelled pair, and reports how often that was right.

Usage:    geophys-detect --benchmark=NAME [--data_dir=DIR] [--split=NAME] [flags]
          geophys-detect --pairs=FILE [flags]
Example:  geophys-detect --benchmark=demo

Writes pairs.csv, breakdown.csv, table.md, table.tex, summary.json and report.html. A tie counts
as half, and a pair that failed as wrong. IntPhys 2's HeldOut split has no labels: it writes
scores.csv and the leaderboard's submission.jsonl, and needs a preset with a threshold.
Exit status: 0 if all were scored, 2 if some were not, 1 if none was.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from geophys_jax.cli import command, data, scoring
from geophys_jax.errors import GeoPhysError

if TYPE_CHECKING:
    from geophys_jax.benchmarks.datasets import Dataset
    from geophys_jax.results import VideoScore
    from geophys_jax.scorer import Scorer


def _define(values: flags.FlagValues) -> None:
    data.define(values)
    text = "Further columns of the pairs to break the results down by, with commas between."
    flags.DEFINE_list("by", None, text, flag_values=values)
    text = "The score above which a video on its own is implausible, in place of the preset's."
    flags.DEFINE_float("threshold", None, text, flag_values=values)
    scoring.define(values)


def _main(values: flags.FlagValues, extra: list[str]) -> int:
    data.check(values, extra)
    out = command.out_folder(values, "detect")
    data.protect([values.pairs, values.preset], out, ["pairs.csv", "breakdown.csv"])
    _protect_other_pairs(out / "pairs.csv")
    from geophys_jax.decision import recipes

    # Before a download, so that a mistake in the flags costs none.
    preset = recipes.resolve(values.preset, values.backbone, values.layer, values.dataset)
    if values.threshold is not None:
        preset = dataclasses.replace(preset, threshold=values.threshold)
    if data.is_held_out(values) and preset.threshold is None:
        raise GeoPhysError(
            "HeldOut needs a verdict on each video alone, and so a threshold fitted elsewhere. Run "
            "geophys-calibrate --pairs=FILE --out=fit, then add --preset=fit/preset.json here."
        )
    dataset = data.load(values, out, labelled=False)
    if unknown := set(_further_columns(values)) - {
        name for pair in dataset.pairs for name in pair.columns
    }:
        raise GeoPhysError(f"--by: the pairs have no column {', '.join(sorted(unknown))}.")
    scorer = scoring.make_scorer(values, preset=preset, backbone=None, layer=None)
    results = dict(zip(dataset.videos, dataset.score(scorer), strict=True))
    fitted = set(preset.fitted_on)
    seen = {v for v, r in results.items() if fitted and r.ok and dataset.identity(v) in fitted}
    report = _report if dataset.pairs else _submit
    return report(values, out, dataset, scorer, results, seen)


def _further_columns(values: flags.FlagValues) -> list[str]:
    return [name.lower() for name in values.by or ()]


def _protect_other_pairs(path: Path) -> None:
    """Our results have the usual name of a user's own list of pairs."""
    if path.is_file() and b",status,correct," not in path.read_bytes().partition(b"\n")[0]:
        raise GeoPhysError(f"The results would overwrite {path}. Choose another --out.")


def _report(
    values: flags.FlagValues,
    out: Path,
    dataset: "Dataset",
    scorer: "Scorer",
    results: dict[Path, "VideoScore"],
    seen: set[Path],
) -> int:
    from geophys_jax.benchmarks import detection, published
    from geophys_jax.report import detect_page, outputs, terminal
    from geophys_jax.report import detection as report

    benchmark = dataset.benchmark
    rows, summary = detection.evaluate(
        dataset.pairs,
        results,
        scorer.preset,
        breakdowns=(
            *(benchmark.breakdowns if benchmark else detection.BREAKDOWNS),
            *_further_columns(values),
        ),
        seen=seen,
        official=values.benchmark == "likephys",
    )
    summary = data.about(values, dataset) | summary
    if benchmark and (figures := published.figures(benchmark.name, dataset.split)):
        summary |= {"published": figures, "published_source": published.SOURCE}

    tables, notes = report.tables(summary, scorer.preset.name), report.notes(summary)
    if values.pairs and all(result.status == "missing" for result in results.values()):
        notes.append("No video was found. Paths are relative to the pairs file's folder.")
    terminal.show_failures(list(results.values()))
    for table in tables.values():
        terminal.show(table)
    data.say(notes)
    breakdown = [{"by": "all", "value": "", **{k: summary[k] for k in detection.FIGURES}}] + [
        {"by": name, "value": value, **figures}
        for name, by in summary["breakdowns"].items()
        for value, figures in by.items()
    ]
    status = command.exit_status(summary["failed"], len(rows))
    summary |= outputs.provenance(scorer)
    command.finish(out, {"pairs.csv": rows, "breakdown.csv": breakdown}, summary, status)
    if status != command.NOTHING_RAN:
        data.write_documents(out, report.documents(tables, notes))
    command.report(
        out, "detect", status, lambda: detect_page.render(rows, results, summary, tables, notes)
    )
    return status


def _submit(
    values: flags.FlagValues,
    out: Path,
    dataset: "Dataset",
    scorer: "Scorer",
    results: dict[Path, "VideoScore"],
    seen: set[Path],
) -> int:
    from geophys_jax.benchmarks import intphys2
    from geophys_jax.report import detection as report
    from geophys_jax.report import outputs, score_page, score_rows, terminal

    if seen:
        raise GeoPhysError(f"The preset was fitted on {len(seen)} of the HeldOut videos.")
    threshold, listed = scorer.preset.threshold, list(results.values())
    assert threshold is not None
    failed = sum(not result.ok for result in listed)
    impossible = sum(result.score > threshold for result in listed)
    summary = data.about(values, dataset) | {
        "videos": len(listed),
        "failed": failed,
        "threshold": threshold,
        "called_impossible": impossible,
    }
    terminal.show_failures(listed)
    notes = [f"{impossible} of {len(listed) - failed} scored videos are called impossible."]
    if failed:
        notes.append(f"{failed} video(s) failed, and have no line in the submission.")
    data.say(notes + report.shortfall_note(summary))
    status = command.exit_status(failed, len(listed))
    rows = [score_rows.row(result, threshold) for result in listed]
    summary |= outputs.provenance(scorer)
    command.finish(out, {"scores.csv": rows}, summary, status)
    if status != command.NOTHING_RAN:
        data.write_documents(out, {"submission.jsonl": intphys2.submission(listed, threshold)})
    command.report(out, "score", status, lambda: score_page.render(rows, summary))
    return status


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, _define, __doc__, argv)
