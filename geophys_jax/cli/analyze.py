"""Runs one of the paper's studies, and writes its table and plot.

Usage:    geophys-analyze --study=layers|probe (--pairs=FILE | --benchmark=NAME) [flags]
          geophys-analyze --study=eeg [--cda=FILE] [flags]
Example:  geophys-analyze --study=layers --benchmark=demo --backbone=dinov2-small

layers  the curvature gap, effect size and paired test at every layer of each backbone
probe   a linear probe on the features, one scene left out at a time, beside the five signals
eeg     per-frame signals on drawn clips in which an object is created or vanishes while hidden

Writes STUDY.csv, STUDY.png and summary.json.
Exit status: 0 if all were scored, 2 if some were not, 1 if none was.
"""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from geophys_jax.cli import command, data, scoring, sweeps
from geophys_jax.errors import GeoPhysError, check_choice

if TYPE_CHECKING:
    from geophys_jax.decision.presets import Preset


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("study", None, "layers, probe or eeg.", flag_values=values)
    text = "For eeg: a CSV of time (seconds), and create or vanish (invalid minus valid)."
    flags.DEFINE_string("cda", None, text, flag_values=values)
    flags.DEFINE_float(
        "cda_shift", 0.0, "Seconds to add to the times of --cda.", flag_values=values
    )
    flags.DEFINE_integer(
        "scenes", 7, "For eeg: pairs to draw per condition.", 2, flag_values=values
    )
    sweeps.define(values)


def _main(values: flags.FlagValues, extra: list[str]) -> int:
    if values.study is None:
        raise GeoPhysError("Give --study=layers, probe or eeg. See --help.")
    check_choice("study", study := values.study.lower(), _STUDIES)
    if study != "eeg":
        data.check(values, extra)
        unused = ["cda", "cda_shift", "scenes"]
    else:
        unused = ["pairs", "benchmark", "data_dir", "split", "start", "end", "fps"]
    if given := [*extra, *(f"--{name}" for name in unused if values[name].present)]:
        raise GeoPhysError(f"The {study} study takes no {given[0]}. See --help.")
    out = command.out_folder(values, "analyze")
    written = [f"{study}.csv", "eeg_counts.csv", "eeg_frames.csv"]
    data.protect([values.pairs, values.preset, values.cda], out, written)
    return _STUDIES[study](values, out, sweeps.resolve(values))


def _layers(values: flags.FlagValues, out: Path, preset: "Preset") -> int:
    from geophys_jax.benchmarks import measured
    from geophys_jax.report import plots, terminal
    from geophys_jax.studies import layers

    dataset, readouts = data.load(values, out), sweeps.layers(values, preset)
    scorer = sweeps.make_scorer(values, measured.grid(readouts, preset))
    reduce = functools.partial(measured.five_signals, readouts=readouts)
    pairs = measured.measure(dataset, scorer, reduce)
    rows = layers.sweep(pairs.examples, readouts)

    shown = ("backbone", "layer", "gap", "gap_low", "gap_high", "d", "t", "p", "q_scenes")
    terminal.show([{key: row[key] for key in shown} for row in rows], most=None)
    plots.layers(out / "layers.png", rows)
    positive = sum(row["gap"] > 0 for row in rows)
    notes = [
        f"Implausible clips turn more at {positive} of {len(rows)} layers, over the "
        f"{pairs.ok.sum()} of {len(pairs.ok)} pairs that could be read. See {out / 'layers.png'}",
        layers.PUBLISHED,
    ]
    summary = {"study": "layers", "layers": len(rows), "positive_gaps": positive}
    return sweeps.finish(values, out, scorer, pairs, {"layers.csv": rows}, summary, notes)


def _probe(values: flags.FlagValues, out: Path, preset: "Preset") -> int:
    from geophys_jax.benchmarks import measured, published
    from geophys_jax.report import detection, plots, terminal
    from geophys_jax.studies import probe

    dataset, readouts = data.load(values, out), measured.pooled(preset)
    scorer = sweeps.make_scorer(values, measured.grid(readouts, preset))
    pairs = measured.measure(dataset, scorer, functools.partial(probe.describe, readouts=readouts))
    pairs.need_two_scenes()
    rows = probe.compare(pairs, readouts)

    terminal.show(
        [
            detection.figures_row("method", "{backbone} {layer}: {method}".format(**row), row)
            for row in rows
        ]
    )
    plots.probe(out / "probe.png", rows)
    notes = [f"The probe judges each scene after fitting on the others. See {out / 'probe.png'}"]
    if benchmark := dataset.benchmark:
        notes += [
            f"Published, for the paper's probe on {benchmark.title}: {100 * row['accuracy']:.1f}%."
            for row in published.figures(benchmark.name, dataset.split)
            if row["method"] == published.PROBE
        ]
    summary = {"study": "probe", "results": rows}
    return sweeps.finish(values, out, scorer, pairs, {"probe.csv": rows}, summary, notes)


def _eeg(values: flags.FlagValues, out: Path, preset: "Preset") -> int:
    from geophys_jax.benchmarks import measured
    from geophys_jax.report import plots, terminal
    from geophys_jax.studies import cda, eeg, stimuli

    readout, *others = measured.pooled(preset)
    if others:
        raise GeoPhysError("The eeg study reads one layer. Name it with --backbone and --layer.")
    courses = cda.read(Path(values.cda).expanduser(), values.cda_shift) if values.cda else {}
    scorer = sweeps.make_scorer(values, measured.grid([readout], preset), fps=stimuli.FPS)
    curves = eeg.record(scorer, values.scenes, out / "stimuli")
    rows, counts, slope = eeg.tests(curves), eeg.by_count(curves), eeg.count_slope(curves)
    for row in rows:
        if course := courses.get(row["condition"]):
            signal = eeg.known_mean(curves.difference(row["condition"], row["signal"]), axis=0)
            row["cda_r"] = cda.correlation(course, curves.times, signal)

    terminal.show([row | {"cda_r": row.get("cda_r")} if courses else row for row in rows])
    terminal.show(counts)
    plots.occlusion(out / "eeg.png", f"{readout.backbone}, layer {readout.layer}", curves, courses)
    data.say(
        [
            "One more object adds {mean:.3g} to the speed: t({df}) = {t:.3g}.".format(**slope),
            "Both conditions end on the same two views, so for an image encoder they mirror "
            "each other.",
            "Published, for CORnet-S IT speed on the authors' stimuli: t(6) = {create} for Create "
            "and {vanish} for Vanish.".format(**eeg.PUBLISHED_T),
            f"{'Your CDA is overlaid' if courses else 'No EEG data was used'}. See {out}/eeg.png",
        ]
    )
    summary: dict[str, Any] = {"study": "eeg", "scenes": values.scenes, "tests": rows}
    summary |= {"count_slope": slope, "cda": values.cda, "cda_shift": values.cda_shift}
    tables = {"eeg.csv": rows, "eeg_counts.csv": counts, "eeg_frames.csv": eeg.frame_rows(curves)}
    return scoring.finish(out, scorer, tables, summary, command.ALL_SCORED)


_STUDIES = {"layers": _layers, "probe": _probe, "eeg": _eeg}


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, _define, __doc__, argv)
