"""Downloads a backbone's weights and converts them to an Orbax checkpoint.

Usage:    geophys-port-weights --backbone=NAME [--source=PATH] [--weights_dir=DIR]
Example:  geophys-port-weights --backbone=dinov2-large --weights_dir=ported_weights

The other commands do this by themselves on first use. Run it for a host with no network, to use
a file that you already have, or to replace a damaged checkpoint.
"""

from collections.abc import Sequence

from absl import flags

from geophys_jax import files
from geophys_jax.cli import command, scoring
from geophys_jax.errors import GeoPhysError


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("backbone", None, f"{scoring.BACKBONES}.", flag_values=values)
    text = "A weights file, its folder, or a Hugging Face repository, in place of the default."
    flags.DEFINE_string("source", None, text, flag_values=values)
    scoring.define_weights_dir(values)
    flags.DEFINE_string("out", None, "The same as --weights_dir.", flag_values=values)


def _main(values: flags.FlagValues, extra: list[str]) -> int:
    if extra or values.backbone is None:
        raise GeoPhysError("Give --backbone=NAME. See --help.")
    from geophys_jax.backbones import registry
    from geophys_jax.weights import store

    backbone = registry.get(values.backbone.lower())
    if backbone.checkpoint != backbone.name:
        print(
            f"{backbone.name}'s front end has no weights. Its stages are {backbone.checkpoint}'s."
        )
    weights_dir = files.user_folder(values.out or values.weights_dir, "weights")
    print(f"Wrote {store.port(backbone.checkpoint, weights_dir, values.source)}")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, _define, __doc__, argv)
