"""The presets that are built in, and the choice between them and a user's file."""

import dataclasses
from pathlib import Path

from geophys_jax.backbones import registry
from geophys_jax.decision import preset_files
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.errors import GeoPhysError
from geophys_jax.files import PathLike
from geophys_jax.geometry.measurements import Measurement

_DEFAULT = Path(__file__).with_name("default") / "preset.json"
PAPER_BACKBONES = ("dinov2-large", "dinov3-large", "cornet-s", "vonenet")

# The paper gives the four above. The other sizes keep its relative depth; for the last two,
# whose readouts it does not give, the choice is ours and untuned.
_RECIPES = {
    "dinov2-small": ("6", "angle_consistency"),
    "dinov2-base": ("6", "angle_consistency"),
    "dinov2-large": ("12", "angle_consistency"),
    "dinov3-small": ("9", "angle_consistency"),
    "dinov3-base": ("9", "angle_consistency"),
    "dinov3-large": ("18", "angle_consistency"),
    "cornet-s": ("IT", "speed_variation"),
    "vonenet": ("vone_block", "acceleration"),
    "resnet50": ("layer4", "speed_variation"),
    "vjepa2-large": ("12", "angle_consistency"),
}


def paper_member(
    backbone: str, layer: str | int | None = None, dataset: str | None = None
) -> Member:
    """The paper's layer and signal for one backbone. Names may be in any letter case."""
    spec = registry.get(backbone.lower())
    usual, signal = _RECIPES[spec.name]
    if layer is None:
        layer = "V1" if (spec.name, dataset) == ("cornet-s", "intphys2") else usual
    spelt = {name.lower(): name for name in spec.layers}.get(str(layer).lower(), str(layer))
    return Member(spec.name, spelt, Measurement(signal))


def resolve(
    preset: Preset | PathLike | None = None,
    backbone: str | None = None,
    layer: str | int | None = None,
    dataset: str | None = None,
) -> Preset:
    """The preset that a user's options ask for.

    Args:
      preset: `default`, `paper`, or a JSON file in our format or the GeoPhys authors'.
      backbone: in place of `preset`, the paper's recipe on this backbone alone.
      layer: in place of that backbone's usual layer.
      dataset: `likephys` or `intphys2`, where a recipe differs between them.
    """
    if backbone is not None:
        if preset is not None:
            raise GeoPhysError("Give a preset or a backbone, not both.")
        return Preset(backbone.lower(), (paper_member(backbone, layer, dataset),))
    if layer is not None:
        raise GeoPhysError("A layer needs a backbone to go with it.")
    if isinstance(preset, Preset):
        return preset
    if preset is None or str(preset).lower() == "default":
        return preset_files.read(_DEFAULT)
    if str(preset).lower() == "paper":
        members = tuple(paper_member(name, None, dataset) for name in PAPER_BACKBONES)
        return Preset("paper", members, vote="majority", fusion="sumz_scale")
    path = Path(preset).expanduser()
    if not path.is_file():
        raise GeoPhysError(f"The preset {str(preset)!r} is not `default`, `paper` or a file.")
    return preset_files.read(path, dataset)


def with_head(preset: PathLike | None, backbone: str | None, layer: str | None) -> Preset:
    """What a new head is fitted for: the default, on the layer that these options ask for."""
    default, given = resolve(), resolve(preset, backbone, layer)
    if len(given.members) > 1:
        raise GeoPhysError("A head reads one layer, so give a preset of one member.")
    where = {name: getattr(given.members[0], name) for name in ("backbone", "layer", "prep")}
    return dataclasses.replace(default, members=(dataclasses.replace(default.members[0], **where),))
