"""Turns labelled pairs into a preset, and says how it does on scenes that it never saw.

Usage:    geophys-calibrate --pairs=FILE [--method=paper|fit|keep] [flags]
Example:  geophys-calibrate --pairs=pairs.csv --backbone=dinov2-small --out=fit
          geophys-score clips/ --preset=fit/preset.json

paper  for each backbone, the layer with the largest curvature gap and the best signal there
fit    a regularised weighted sum of the five signals at every layer, or of --preset's members
keep   the measurements of --preset or --backbone as they are
Each also sets the scales, and a threshold for single videos.

A scene is given by the column scene, or else group. Writes preset.json, held_out.csv and
summary.json. Exit status: 0 if all were scored, 2 if some were not, 1 if nothing was fitted.
"""

import collections
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from absl import flags

from geophys_jax.cli import command, data, sweeps


def _define(values: flags.FlagValues) -> None:
    methods = ("paper", "fit", "keep")
    flags.DEFINE_enum("method", "paper", methods, "See above.", values, case_sensitive=False)
    sweeps.define(values)


def _main(values: flags.FlagValues, extra: list[str]) -> int:
    data.check(values, extra)
    out = command.out_folder(values, "calibrate")
    data.protect([values.pairs, values.preset], out, ["preset.json", "held_out.csv"])
    from geophys_jax.benchmarks import measured
    from geophys_jax.decision import calibration, preset_files
    from geophys_jax.report import detection, terminal

    candidates = given = sweeps.resolve(values)
    dataset = data.load(values, out)
    if values.method == "keep" or (values.method == "fit" and values.preset):
        reduce = functools.partial(measured.member_values, preset=given)
    else:
        readouts = sweeps.layers(values, given)
        candidates = measured.grid(readouts, given)
        reduce = functools.partial(measured.five_signals, readouts=readouts)
    scorer = sweeps.make_scorer(values, candidates)
    pairs = measured.measure(dataset, scorer, reduce)
    pairs.need_two_scenes()

    held_out = calibration.cross_validate(pairs.examples, candidates, values.method)
    # Members that an earlier calibration chose still carry what it saw.
    earlier, own = set(candidates.fitted_on), set(pairs.identities.values())
    scorer.preset = preset = dataclasses.replace(
        calibration.calibrate(pairs.examples, candidates, values.method).preset,
        name=f"calibrated-{values.method}",
        fitted_on=tuple(sorted(own | earlier)),
    )
    preset_files.write(out / "preset.json", preset)

    marked = pairs.mark(held_out.lean, held_out.scores)
    figures = marked.figures(marked.everything)
    figures["single_video_accuracy"] = single = marked.single_video_accuracy(0)
    members = sorted(preset.members, key=lambda member: -abs(member.weight or 0))
    terminal.show(
        [
            {"backbone": m.backbone, "layer": m.layer, "signal": m.measurement.signal}
            | {"scale": m.scale}
            | ({} if m.weight is None else {"weight": m.weight})
            for m in members
        ],
        most=10,
    )
    row = detection.figures_row("held out", f"{len(held_out.presets)} folds", figures)
    terminal.show([row | {"single videos": terminal.percent(single)}])
    notes = [
        f"Wrote {out / 'preset.json'}, fitted on all pairs. Its threshold: {preset.threshold:.4g}.",
        "The figures are from calibrating again without each fold's scenes.",
        f"{figures['failed']} pair(s) failed, and count as wrong.",
    ]
    if given.head and not preset.head:
        notes.append("It uses the paper's signals. To keep the fitted head, add --method=keep.")
    if seen := len(own & earlier):
        notes.append(f"WARNING: --preset was fitted on {seen} of these videos, so they flatter it.")
    summary: dict[str, Any] = {
        "method": values.method,
        "candidates": len(candidates.members),
        "folds": len(held_out.presets),
        "held_out": figures,
        "videos_seen_by_earlier_fit": seen,
    }
    if values.method == "paper":
        names = (name for fold in held_out.presets for name in fold.member_names)
        summary["chosen_in_folds"] = dict(collections.Counter(names).most_common())
    tables = {"held_out.csv": sweeps.held_out_rows(pairs, marked, held_out.fold)}
    return sweeps.finish(values, out, scorer, pairs, tables, summary, notes)


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, _define, __doc__, argv)
