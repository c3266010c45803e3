"""Fits the head of the default preset again, to simulated pairs or to your own.

Usage:    geophys-fit-head --pairs=FILE [--steps=N] [--folds=N] [flags]
Example:  geophys-simulate --families=fitting --scenes=34 --seed=0 --out=simulated
          geophys-fit-head --pairs=simulated/pairs.csv --out=fit
          geophys-score clips/ --preset=fit/preset.json

It needs a thousand pairs or more; for fewer, use geophys-calibrate. The columns onset_frame,
onset_x, onset_y, abrupt, group and family are used where they are given.
Writes preset.json, the head beside it, held_out.csv and summary.json.
Exit status: 0 if all were scored, 2 if some were not, 1 if nothing was fitted.
"""

import dataclasses
import functools
from collections.abc import Sequence

from absl import flags

from geophys_jax.cli import command, data, scoring, sweeps
from geophys_jax.errors import GeoPhysError

_FEW_PAIRS = 1000


def _define(values: flags.FlagValues) -> None:
    integer = functools.partial(flags.DEFINE_integer, flag_values=values)
    integer("steps", 2000, "Steps of the optimiser for each network.", 15)
    integer("folds", 5, "Networks in the head. Each is fitted without one fold.", 2, 20)
    data.define(values)
    scoring.define(values)
    values["backbone"].help = "The encoder whose tokens are followed, in place of the default's."


def _main(values: flags.FlagValues, extra: list[str]) -> int:
    data.check(values, extra)
    out = command.out_folder(values, "fit-head")
    data.protect([values.pairs, values.preset], out, ["preset.json", "held_out.csv"])
    import tqdm

    from geophys_jax.benchmarks import lessons, measured
    from geophys_jax.decision import head_files, preset_files, recipes
    from geophys_jax.report import detection, terminal

    like = recipes.with_head(values.preset, values.backbone, values.layer)
    dataset = data.load(values, out)
    if any(pair.columns.get("split", "").lower() == "held_out" for pair in dataset.pairs):
        raise GeoPhysError("Some pairs have the split held_out. Simulate with --families=fitting.")
    scorer, readout = sweeps.make_scorer(values, like), like.members[0].readouts()["objects"]
    pairs = measured.measure(dataset, scorer, lambda t: lessons.padded_curves(t, readout))
    pairs.need_two_scenes()
    prepared, fold = lessons.prepare(pairs, values.folds)
    with tqdm.tqdm(total=len(set(fold)) * values.steps, unit="step") as progress:
        fitted = lessons.fit(prepared, fold, values.steps, progress.update)
    member = dataclasses.replace(like.members[0], head=head_files.write(out, fitted.networks))
    seen = tuple(sorted(set(pairs.identities.values())))
    scorer.preset = dataclasses.replace(like, name="fitted-head", members=(member,), fitted_on=seen)
    preset_files.write(out / "preset.json", scorer.preset)

    assert like.threshold is not None
    marked = pairs.mark(fitted.scores[:, 1] - fitted.scores[:, 0], fitted.scores - like.threshold)
    figures = marked.figures(marked.everything)
    groups = {name: of_group for name, of_group in marked.by("group").items() if name}
    terminal.show(
        [detection.figures_row("held out", k, v) for k, v in [*groups.items(), ("all", figures)]]
    )
    notes = [
        f"Wrote {out / 'preset.json'} and {member.head}.",
        "Each pair's figure is from the one network that never saw its family or scene.",
    ]
    if len(fold) < _FEW_PAIRS:
        notes.append(f"WARNING: {len(fold)} pairs are too few. Try geophys-calibrate.")
    tables = {"held_out.csv": sweeps.held_out_rows(pairs, marked, fold)}
    summary = {"steps": values.steps, "held_out": figures | {"groups": groups}}
    return sweeps.finish(values, out, scorer, pairs, tables, summary, notes)


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, _define, __doc__, argv)
