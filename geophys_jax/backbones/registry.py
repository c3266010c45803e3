"""Every backbone by name."""

import dataclasses
import functools
from collections.abc import Callable, Iterable

from geophys_jax.backbones import cornet, dino, resnet, vjepa, vonenet
from geophys_jax.backbones.layers import Compute, Network, Params
from geophys_jax.backbones.transformer import ViTConfig
from geophys_jax.errors import check_choice


@dataclasses.dataclass(frozen=True)
class Backbone:
    """A backbone.

    Attributes:
      name: what users call it.
      layers: its readouts, shallow to deep.
      build: makes the network from the checkpoint's parts.
      checkpoint: the name of the weights that it loads.
      stem: the parts of that checkpoint that come before the first layer.
      vit: a transformer's sizes.
      frames_per_step: above 1 for a video model, which reads a whole clip at once.
    """

    name: str
    layers: tuple[str, ...]
    build: Callable[[Params, Compute], Network]
    checkpoint: str
    stem: tuple[str, ...] = ("stem",)
    vit: ViTConfig | None = None
    frames_per_step: int = 1

    @property
    def size(self) -> int:
        return self.vit.size if self.vit else 224

    @property
    def is_image_transformer(self) -> bool:
        return self.vit is not None and self.frames_per_step == 1

    def parts(self, layers: Iterable[str]) -> list[str]:
        """The parts of the checkpoint that reading `layers` needs."""
        needed = self.layers[: max(map(self.layers.index, layers)) + 1]
        return [*self.stem, *(layer for layer in needed if layer != "vone_block")]


def transformer(name: str, config: ViTConfig, *, video: bool = False) -> Backbone:
    layers = tuple(str(number + 1) for number in range(config.depth))
    build = functools.partial(vjepa.VJepa if video else dino.Dino, config)
    step = vjepa.TUBELET if video else 1
    return Backbone(name, layers, build, name, vit=config, frames_per_step=step)


_SIZES = {"small": (384, 12, 6), "base": (768, 12, 12), "large": (1024, 24, 16)}

BACKBONES = {
    backbone.name: backbone
    for backbone in (
        *(transformer(f"dinov2-{name}", ViTConfig(*s, patch=14)) for name, s in _SIZES.items()),
        *(
            transformer(f"dinov3-{name}", ViTConfig(*s, patch=16, registers=4, epsilon=1e-5))
            for name, s in _SIZES.items()
        ),
        Backbone("cornet-s", cornet.AREAS, cornet.CornetS, "cornet-s", stem=()),
        Backbone("vonenet", vonenet.LAYERS, vonenet.VOneNet, "resnet50", stem=()),
        Backbone("resnet50", resnet.STAGES, resnet.ResNet50, "resnet50"),
        transformer("vjepa2-large", ViTConfig(*_SIZES["large"], patch=16, size=256), video=True),
    )
}


def get(name: str) -> Backbone:
    check_choice("backbone", name, BACKBONES)
    return BACKBONES[name]
