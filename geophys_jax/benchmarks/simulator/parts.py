"""The pieces that scenes are built from, as MuJoCo XML.

The stage is about 4 m wide. x runs across the picture, y away from the camera and z up.
"""

import colorsys
import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

Vector = Sequence[float] | np.ndarray

# What a geom is, as bits of MuJoCo's `contype`. The lead meets all of them, unless a violation
# says otherwise. A barrier is what it would be wrong to pass through.
FIXED, FIXED_BARRIER, LOOSE, LOOSE_BARRIER, FLOOR = 1, 2, 4, 8, 16
EVERYTHING = 31
SHAPES = ("sphere", "box", "cylinder")
MATERIALS = 4  # Patterns for objects. The floor and the back wall have their own.
_PROPORTIONS = {"sphere": (1, 1, 1), "box": (0.85, 0.85, 0.85), "cylinder": (0.8, 1, 1)}


def half_sizes(shape: str, radius: float) -> np.ndarray:
    return radius * np.array(_PROPORTIONS[shape])


def tag(kind: str, inside: str = "", **attributes: object) -> str:
    def spelt(value: object) -> str:
        return " ".join(map(str, np.ravel(value)))  # type: ignore[call-overload]

    listed = " ".join(f'{name}="{spelt(value)}"' for name, value in attributes.items())
    return f"<{kind} {listed}>{inside}</{kind}>"


def colour(random: np.random.Generator, *, vivid: bool = True) -> np.ndarray:
    saturation = random.uniform(0.45, 1) if vivid else random.uniform(0, 0.6) ** 1.3
    return np.array(colorsys.hsv_to_rgb(random.random(), saturation, random.uniform(0.4, 1)))


def ease(time: float, start: float, stop: float) -> float:
    """From 0 at `start` to 1 at `stop`, smoothly."""
    share = min(max((time - start) / (stop - start), 0.0), 1.0)
    return share * share * (3 - 2 * share)


@dataclasses.dataclass
class Stage:
    """A scene under construction. The lead is the object to which violations happen.

    Attributes:
      seconds: how long the action lasts.
      bounce: contacts' damping ratio; small is bouncy.
      elevation: the range of degrees from which the camera looks down.
      azimuth: how many degrees it may stand to either side.
      sweep: degrees that it must travel round the scene, if any.
      shown: points that should be in view, besides the lead's path.
      velocities: each moving body's initial velocity, by name.
      drives: for each motorised joint, its position at a share of the clip.
      reversible: whether it would also be plausible backwards.
      hides: whether it has an occluder of its own.
      wind: on flat things, in m/s.
    """

    random: np.random.Generator
    radius: float
    gravity: float
    shape: str = "sphere"
    seconds: float = 2.5
    bounce: float = 0.3
    friction: float = 0.5
    rolling: float = 0.002
    elevation: tuple[float, float] = (3, 32)
    azimuth: float = 28
    sweep: float = 0
    reversible: bool = False
    hides: bool = False
    wind: float = 0
    shown: list[Vector] = dataclasses.field(default_factory=list)
    bodies: list[str] = dataclasses.field(default_factory=list)
    velocities: dict[str, Vector] = dataclasses.field(default_factory=dict)
    drives: dict[str, Callable[[float], float]] = dataclasses.field(default_factory=dict)
    _names: int = 0

    def u(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def count(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def name(self, role: str) -> str:
        self._names += 1
        return f"{role}{self._names}"

    def paint(self, *, vivid: bool = False) -> dict[str, object]:
        material = f"pattern{self.count(0, MATERIALS - 1)}" if self.chance(0.5) else "plain"
        return {"rgba": [*colour(self.random, vivid=vivid), 1], "material": material}

    def fixed(self, at: Vector, size: Vector, kind: int = FIXED, **more: object) -> None:
        """A box that never moves. With a `kind` of 0 it is only seen."""
        settings = {"type": "box", "contype": kind, "conaffinity": 0, **self.paint(), **more}
        self.bodies.append(tag("geom", "", pos=at, size=size, **settings))

    def lead_geom(self, **more: object) -> str:
        settings = {"type": self.shape, "size": half_sizes(self.shape, self.radius), **more}
        name = self.name("lead")
        return tag("geom", "", name=name, contype=0, conaffinity=EVERYTHING, **settings)

    def lead(self, at: Vector, velocity: Vector = (0, 0, 0), **body: object) -> None:
        self._free(self.lead_geom(), at, velocity, self.shape, self.radius, **body)

    def loose(
        self,
        at: Vector,
        size: Vector,
        shape: str = "box",
        velocity: Vector = (0, 0, 0),
        kind: int = LOOSE_BARRIER,
        **more: object,
    ) -> None:
        """An object that moves freely."""
        settings = {"contype": kind, "conaffinity": EVERYTHING, **self.paint(vivid=True), **more}
        self._free(tag("geom", "", type=shape, size=size, **settings), at, velocity, shape, size[0])

    def jointed(self, at: Vector, inside: str, speed: float = 0, **joint: object) -> None:
        name = self.name("body")
        self.velocities[name] = [speed]
        self.bodies.append(tag("body", tag("joint", "", **joint) + inside, name=name, pos=at))

    def driven(
        self,
        at: Vector,
        path: Callable[[float], float],
        joint: Mapping[str, object],
        **geom: object,
    ) -> None:
        """A box on a motor."""
        name = self.name("drive")
        self.drives[name] = path
        settings = {"type": "box", "contype": 0, "conaffinity": 0, **self.paint(), **geom}
        self.jointed(at, tag("geom", "", **settings), 0, name=name, armature=1e7, **joint)

    def _free(
        self, geom: str, at: Vector, velocity: Vector, shape: str, radius: float, **body: object
    ) -> None:
        name = self.name("body")
        spin = np.cross([0, 0, 1], velocity) / radius * (shape == "sphere")
        self.velocities[name] = [*velocity, *spin]
        self.bodies.append(tag("body", "<freejoint/>" + geom, name=name, pos=at, **body))
