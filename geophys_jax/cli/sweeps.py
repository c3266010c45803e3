"""What the commands that look at many layers share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from geophys_jax.cli import command, data, scoring

if TYPE_CHECKING:
    import numpy as np

    from geophys_jax.backbones.readouts import Readout
    from geophys_jax.benchmarks.detection import Marked
    from geophys_jax.benchmarks.measured import Measured
    from geophys_jax.decision.presets import Preset
    from geophys_jax.scorer import Scorer


def define(values: flags.FlagValues) -> None:
    data.define(values)
    scoring.define(values)
    for name in ("backbone", "layer"):
        values[name].help += " Several may be given, with commas between."


def resolve(values: flags.FlagValues) -> "Preset":
    """As `recipes.resolve`, with lists of backbones and layers."""
    from geophys_jax.decision import recipes
    from geophys_jax.decision.presets import Preset

    def listed(text: str | None) -> Sequence[str | None]:
        return [None] if text is None else [item.strip() for item in text.split(",")]

    presets = [
        recipes.resolve(values.preset, backbone, layer, values.dataset)
        for backbone in listed(values.backbone)
        for layer in listed(values.layer)
    ]
    if len(presets) == 1:
        return presets[0]
    members = dict.fromkeys(member for preset in presets for member in preset.members)
    return Preset(values.backbone.lower(), tuple(members))


def layers(values: flags.FlagValues, preset: "Preset") -> list["Readout"]:
    """Every layer of the preset's backbones, unless `--layer` names some."""
    from geophys_jax.benchmarks import measured

    return measured.pooled(preset) if values.layer else measured.every_layer(preset)


def make_scorer(values: flags.FlagValues, preset: "Preset", **overrides: Any) -> "Scorer":
    return scoring.make_scorer(values, preset=preset, backbone=None, layer=None, **overrides)


def held_out_rows(pairs: "Measured", marked: "Marked", fold: "np.ndarray") -> list[dict[str, Any]]:
    folds = iter(fold.tolist())
    failed = {failure.video: failure.status for failure in pairs.failures}
    return [
        {
            "plausible": str(pair.plausible),
            "implausible": str(pair.implausible),
            "status": failed.get(str(pair.plausible), failed.get(str(pair.implausible), "ok")),
            "scene": str(marked.scene[i]),
            "fold": next(folds) if pairs.ok[i] else None,
            "correct": marked.marks[i] if pairs.ok[i] else None,
            "plausible_over_threshold": marked.scores[i, 0],
            "implausible_over_threshold": marked.scores[i, 1],
        }
        for i, pair in enumerate(marked.pairs)
    ]


def finish(
    values: flags.FlagValues,
    out: Path,
    scorer: "Scorer",
    measured: "Measured",
    tables: Mapping[str, Sequence[Mapping[str, Any]]],
    summary: Mapping[str, Any],
    notes: Sequence[str],
) -> int:
    """Adds what could not be read to the notes and the summary, and writes the results."""
    from geophys_jax.report import detection, terminal

    failures = [{"video": f.video, "status": f.status, "why": f.detail} for f in measured.failures]
    about = data.about(values, measured.dataset) | measured.counts()
    terminal.show_failures(measured.failures)
    data.say([*notes, detection.interval_note(about), *detection.shortfall_note(about)])
    status = command.SOME_FAILED if failures else command.ALL_SCORED
    return scoring.finish(out, scorer, tables, {**about, **summary, "failures": failures}, status)
