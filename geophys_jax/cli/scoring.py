"""The flags and the closing steps of the commands that score videos."""

import functools
import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from geophys_jax import files
from geophys_jax.cli import command

if TYPE_CHECKING:
    from geophys_jax.scorer import Scorer

BACKBONES = (
    "dinov2-{small,base,large}, dinov3-{small,base,large}, cornet-s, vonenet, resnet50 or "
    "vjepa2-large"
)


def define_weights_dir(values: flags.FlagValues) -> None:
    text = "Folder of converted weights. Default: ~/.cache/geophys_jax/weights."
    flags.DEFINE_string("weights_dir", None, text, flag_values=values)


def define(values: flags.FlagValues) -> None:
    string = functools.partial(flags.DEFINE_string, flag_values=values)
    number = functools.partial(flags.DEFINE_float, flag_values=values)
    command.define_out(values)
    string(
        "preset", None, "What to measure: default, paper, or a JSON file (ours or the authors')."
    )
    string("backbone", None, f"In place of --preset, the paper's recipe on one of {BACKBONES}.")
    string("layer", None, "The layer of --backbone to read, such as 12, IT or layer3.")
    string("dataset", None, "likephys or intphys2, for a preset that differs between them.")
    number("start", 0.0, "Seconds to leave out at the beginning of each video.")
    number("end", None, "Seconds at which to stop reading each video.")
    number("fps", None, "The frame rate of frame folders, which --start and --end need.")
    number("window", None, "Seconds above which a video is scored in overlapping windows.")
    string("precision", "auto", "auto, float32, bfloat16 or float16.")
    flags.DEFINE_integer(
        "chunk_size", None, "Frames per call. Fewer need less GPU memory.", flag_values=values
    )
    define_weights_dir(values)
    string("cache_dir", None, "Folder of trajectories. Default: ~/.cache/geophys_jax/cache.")
    flags.DEFINE_bool("cache", True, "Whether to use --cache_dir.", flag_values=values)
    number("cache_limit_gb", None, "Above this, the least recently used trajectories are removed.")


def make_scorer(values: flags.FlagValues, **overrides: Any) -> "Scorer":
    """The scorer that the flags ask for. `overrides` replace `Scorer` options."""
    from geophys_jax.pipeline import compiled
    from geophys_jax.scorer import Scorer

    compiled.keep_in(files.user_folder(values.cache_dir, "cache") if values.cache else None)
    names = inspect.signature(Scorer).parameters  # The flags are named after its options.
    options: dict[str, Any] = {name: values[name].value for name in names if name in values}
    return Scorer(**options | overrides, progress=True)


def finish(
    out: Path,
    scorer: "Scorer",
    tables: Mapping[str, Sequence[Mapping[str, Any]]],
    summary: Mapping[str, Any],
    status: int,
) -> int:
    """Writes the tables, by file name, and `summary.json`. Returns `status`."""
    from geophys_jax.report import outputs

    return command.finish(out, tables, {**summary, **outputs.provenance(scorer)}, status)
