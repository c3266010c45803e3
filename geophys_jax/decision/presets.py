"""A preset is data: what is measured, on what scale, and the rules that combine it."""

import dataclasses
import math
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from geophys_jax.backbones.readouts import Readout
from geophys_jax.errors import GeoPhysError, check_choice
from geophys_jax.geometry import routes
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.video.sampling import RULES

VOTES = ("score", "majority", "most_confident", "cells")
FUSIONS = ("score", "rank", "sumz_scale", "sumz_mad")


def _check_finite(what: str, value: object) -> None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if value is not None and not (is_number and math.isfinite(value)):  # type: ignore[arg-type]
        raise GeoPhysError(f"A {what} must be a number, not {value!r}.")


@dataclasses.dataclass(frozen=True)
class Member:
    """One measurement on one layer of one backbone.

    Attributes:
      backbone, layer, prep, noise: as in `Readout`.
      measurement: what is measured there.
      scale: the typical size of a difference between two videos, if it is known.
      weight: in a fitted preset, what the scaled value is multiplied by. It may be negative.
      head: the file of fitted weights that the signal `surprise` needs.
    """

    backbone: str
    layer: str
    measurement: Measurement
    prep: str = "direct"
    noise: bool = False
    scale: float | None = None
    weight: float | None = None
    head: Path | None = None

    def __post_init__(self) -> None:
        if isinstance(self.scale, str) or (
            self.scale is not None and not 0 < self.scale < math.inf
        ):
            raise GeoPhysError(f"A scale must be a positive number, not {self.scale!r}.")
        _check_finite("weight", self.weight)
        if (self.head is None) == (self.measurement.signal == "surprise"):
            raise GeoPhysError("The signal surprise needs a head, and no other signal has one.")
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
      threshold: the score above which a video on its own is called implausible.
      fitted_on: hashes of the videos that it was calibrated on, so that none passes for new.
    """

    name: str
    members: tuple[Member, ...]
    vote: str = "score"
    fusion: str = "score"
    sampling: str = "even"
    threshold: float | None = None
    fitted_on: tuple[str, ...] = dataclasses.field(default=(), repr=False)

    def __post_init__(self) -> None:
        check_choice("vote", self.vote, VOTES)
        check_choice("fusion", self.fusion, FUSIONS)
        check_choice("sampling", self.sampling, RULES)
        if not self.members:
            raise GeoPhysError("A preset needs at least one member.")
        if len({member.scale is None for member in self.members}) > 1:
            raise GeoPhysError("Either every member of a preset has a scale, or none has.")
        if len({member.weight is None for member in self.members}) > 1:
            raise GeoPhysError("Either every member of a preset has a weight, or none has.")
        by_score = self.vote == self.fusion == "score"
        if self.weights is not None and (self.scales is None or not by_score):
            raise GeoPhysError("Weights need scales, and `score` as the vote and the fusion.")
        _check_finite("threshold", self.threshold)

    @property
    def readouts(self) -> tuple[Readout, ...]:
        return tuple(sorted({r for member in self.members for r in member.readouts().values()}))

    @property
    def path(self) -> Readout | None:
        """The one pooled path that it reads, whose five signals are reported too."""
        first, *others = (readout for readout in self.readouts if readout.route != "objects")
        return None if others or first.route not in routes.POOLED else first

    @property
    def head(self) -> Member | None:
        """The first member with a fitted head, whose curves are reported."""
        return next((member for member in self.members if member.head), None)

    @property
    def scales(self) -> np.ndarray | None:
        if self.members[0].scale is None:
            return None
        return np.array([member.scale for member in self.members], float)

    @property
    def weights(self) -> np.ndarray | None:
        if self.members[0].weight is None:
            return None
        return np.array([member.weight for member in self.members], float)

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
        the score is their geometric mean, in which units do not matter. With weights it is
        the weighted sum of the scaled values, and needs them all.
        """
        return (
            float(self.combine(np.asarray(values), np)) if np.isfinite(values).any() else math.nan
        )

    def combine(self, values: Any, xp: ModuleType) -> Any:
        """The arithmetic of `score`, in `numpy` or, for gradients, in `jax.numpy`."""
        if (weights := self.weights) is not None:
            return xp.sum(values / self.scales * weights)
        if (scales := self.scales) is not None:
            return xp.nanmean(values / scales)
        if len(values) == 1:
            return values[0]
        return xp.exp(xp.nanmean(xp.log(xp.maximum(values, 1e-12))))
