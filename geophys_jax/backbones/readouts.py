"""What is kept of one layer of one backbone."""

import dataclasses

from geophys_jax.backbones import registry
from geophys_jax.backbones.layers import GRID
from geophys_jax.errors import GeoPhysError, check_choice
from geophys_jax.video.resize import PREPS, View


@dataclasses.dataclass(frozen=True, order=True)
class Readout:
    """A readout.

    Attributes:
      backbone: its name.
      layer: a block's number from 1, or an area or stage's name.
      route: how features are reduced; see `geometry.routes`.
      prep: how frames are resized; see `video.resize.View`.
      noise: whether VOneNet's neuronal noise is on.
    """

    backbone: str
    layer: str
    route: str = "mean"
    prep: str = "direct"
    noise: bool = False

    def __post_init__(self) -> None:
        backbone = registry.get(self.backbone)
        check_choice(f"layer of {self.backbone}", self.layer, backbone.layers)
        check_choice("prep", self.prep, PREPS)
        if self.route == "cls" and not backbone.is_image_transformer:
            raise GeoPhysError(f"{self.backbone} has no CLS token.")
        on_grid = backbone.frames_per_step == 1 and (not backbone.vit or backbone.vit.grid == GRID)
        if self.route == "objects" and not on_grid:
            raise GeoPhysError(
                f"Following objects takes 16x16 tokens a frame, unlike {self.backbone}."
            )
        if self.noise and self.backbone != "vonenet":
            raise GeoPhysError(f"Only vonenet has noise, not {self.backbone}.")

    @property
    def view(self) -> View:
        return View(self.prep, registry.get(self.backbone).size)
