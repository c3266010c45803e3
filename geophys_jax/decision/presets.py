"""A preset is data: what is measured, on what scale, and the rules that combine it."""

import dataclasses
import math

import numpy as np

from geophys_jax.backbones.readouts import Readout
from geophys_jax.errors import GeoPhysError, check_choice
from geophys_jax.geometry.measurements import Measurement

VOTES = ("score", "majority", "most_confident", "cells")
FUSIONS = ("score", "rank", "sumz_scale", "sumz_mad")


@dataclasses.dataclass(frozen=True)
class Member:
    """One measurement on one layer of one backbone.

    Attributes:
      backbone, layer, prep, noise: as in `Readout`.
      measurement: what is measured there.
      scale: the typical size of a difference between two videos, if it is known.
    """

    backbone: str
    layer: str
    measurement: Measurement
    prep: str = "direct"
    noise: bool = False
    scale: float | None = None

    def __post_init__(self) -> None:
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise GeoPhysError(f"A scale must be a positive number, not {self.scale}.")
        self.readouts()  # Checks the names.

    def readouts(self) -> dict[str, Readout]:
        """What it reads, by route."""
        return {
            route: Readout(self.backbone, self.layer, route, self.prep, self.noise)
            for route in self.measurement.needs
        }


@dataclasses.dataclass(frozen=True)
class Preset:
    """A preset.

    Attributes:
      name: a label for reports.
      members: the measurements.
      vote: how a pair is decided; one of `VOTES`.
      fusion: how a pool is ranked; one of `FUSIONS`.
      sampling: the rule of `video.sampling.Sampling`.
    """

    name: str
    members: tuple[Member, ...]
    vote: str = "score"
    fusion: str = "score"
    sampling: str = "even"

    def __post_init__(self) -> None:
        check_choice("vote", self.vote, VOTES)
        check_choice("fusion", self.fusion, FUSIONS)
        check_choice("sampling", self.sampling, ("even", "authors"))
        if not self.members:
            raise GeoPhysError("A preset needs at least one member.")
        if len({member.scale is None for member in self.members}) > 1:
            raise GeoPhysError("Either every member of a preset has a scale, or none has.")

    @property
    def readouts(self) -> tuple[Readout, ...]:
        return tuple(sorted({r for member in self.members for r in member.readouts().values()}))

    @property
    def scales(self) -> np.ndarray | None:
        if self.members[0].scale is None:
            return None
        return np.array([member.scale for member in self.members], float)

    @property
    def member_names(self) -> list[str]:
        """A distinct column name for each member."""
        names = [f"{m.backbone}_{m.layer}_{m.measurement.signal}" for m in self.members]
        if len(set(names)) == len(names):
            return names
        return [f"{name}_{number}" for number, name in enumerate(names)]

    def score(self, values: np.ndarray) -> float:
        """One video's score from its members' values, `[M]`. Missing values are skipped.

        It depends on no other video. Without scales the members' units cannot be compared, so
        the score is their geometric mean, in which units do not matter.
        """
        known = np.isfinite(values)
        if not known.any():
            return math.nan
        if (scales := self.scales) is not None:
            return float(np.mean(values[known] / scales[known]))
        if len(values) == 1:
            return float(values[0])
        return float(np.exp(np.mean(np.log(np.maximum(values[known], 1e-12)))))
