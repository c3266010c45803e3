"""The ways in which a scene goes wrong. Each gives no pair where it could not be seen."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geophys_jax.benchmarks.simulator import parts
from geophys_jax.benchmarks.simulator.camera import Camera, Sight
from geophys_jax.benchmarks.simulator.world import Look, Meddling, Moment, World

_MARGIN = 5  # Frames that are left alone at either end.


class Case(NamedTuple):
    """A pair. `onset` is the first frame that is wrong, and `abrupt` whether it shows at once."""

    violation: str
    plausible: list[Moment]
    implausible: list[Moment]
    onset: int
    abrupt: bool


@dataclasses.dataclass
class Scene:
    """A world, its camera, and how it goes when left alone."""

    world: World
    camera: Camera
    usual: list[Moment]
    sight: Sight

    @property
    def pace(self) -> np.ndarray:
        """The lead's step into each frame, in its own radii."""
        path = np.array([self.world.show(moment).mean(0) for moment in self.usual])
        return np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1) / self.radius

    @property
    def radius(self) -> float:
        return max(self.world.stage.radius, 0.15)

    def pick(self, fit: np.ndarray) -> int | None:
        """A random frame among those that are `fit`."""
        frames = np.flatnonzero(fit[_MARGIN : -_MARGIN - 2]) + _MARGIN
        return int(self.world.stage.random.choice(frames)) if len(frames) else None

    def in_view(self, *, moving: bool = False) -> np.ndarray:
        seen = self.sight.visible > 0.6
        seen &= np.roll(seen, 1) & np.roll(seen, 2) & np.roll(seen, -1)
        return seen & (self.pace > 0.15) & (np.roll(self.pace, -2) > 0.15) if moving else seen

    def meddle(self, name: str, meddling: Meddling, *, abrupt: bool) -> list[Case]:
        """A pair, if the lead is seen to take a clearly different way."""
        wrong = self.world.run(self.world.look, meddling)
        sight = self.camera.sight(wrong)
        apart = np.linalg.norm(sight.place - self.sight.place, axis=1) / self.sight.radius
        seen = np.maximum(sight.visible, self.sight.visible) > 0.5
        onset = int(np.argmax(apart > 0.1))
        is_clear = (seen & (apart > 1.5)).sum() >= 3 and sight.visible[onset - 1] > 0.4
        if not is_clear or not _MARGIN <= onset < len(wrong) - _MARGIN:
            return []
        if meddling.jump is not None and sight.visible[onset] < 0.6:
            return []
        return [Case(name, self.usual, wrong, onset, abrupt)]


def _other_look(scene: Scene, change: str) -> Look | None:
    s, look = scene.world.stage, scene.world.look
    if change == "presence":
        return look._replace(present=False)
    if change == "size":
        return look._replace(scale=s.u(0.45, 0.7))
    if change == "shape":
        others = [shape for shape in parts.SHAPES if shape != look.shape]
        return look._replace(shape=others[s.count(0, 1)]) if len(scene.world.geoms) == 1 else None
    colours = (parts.colour(s.random) for _ in range(100))
    return look._replace(colour=tuple(next(c for c in colours if abs(c - look.colour).sum() > 0.7)))


def _swap(scene: Scene, change: str, *, hidden: bool = False) -> list[Case]:
    """Two pairs with swapped endings: A stays A or turns into B, and B stays B or turns into A."""
    world, s = scene.world, scene.world.stage
    if change == "any":
        change = ("colour", "colour", "shape", "size")[s.count(0, 3)]
    if (other := _other_look(scene, change)) is None:
        return []
    blend = s.count(3, 8) if change in ("size", "colour") and not hidden and s.chance(0.25) else 1
    plain = world.run(other)
    sights = (scene.sight, scene.camera.sight(plain))
    fit = np.all([v.covered if hidden else v.visible > 0.6 for v in sights], axis=0)
    if (onset := scene.pick(fit if hidden else fit & np.roll(fit, 1))) is None:
        return []
    cases = []
    for usual, first, last in ((scene.usual, world.look, other), (plain, other, world.look)):
        wrong = world.run(first, Meddling(onset, look=last, blend=blend))
        seen = scene.camera.sight(wrong).visible > 0.6
        if min(seen[:onset].sum(), seen[onset + blend :].sum()) < 3:
            return []
        name = "change" if hidden else change
        if change == "presence":
            name = "appear" if last.present else "vanish"
        cases.append(Case("hidden_" * hidden + name, usual, wrong, onset, blend == 1 > hidden))
    return cases


def _teleport(scene: Scene) -> list[Case]:
    s = scene.world.stage
    if (start := scene.pick(scene.in_view())) is None:
        return []
    way = np.array([s.random.choice([-1, 1]), 0, s.u(0, 1.2) * s.chance(0.4)])
    jump = way / np.linalg.norm(way) * max(scene.radius * s.u(2, 5), 0.6)
    return scene.meddle("teleport", Meddling(start, jump=jump), abrupt=True)


def _pass_through(scene: Scene) -> list[Case]:
    barriers = parts.FIXED_BARRIER | parts.LOOSE_BARRIER
    s, has_barrier = scene.world.stage, (scene.world.model.geom_contype & barriers).any()
    start = scene.pick(scene.in_view())
    if has_barrier and s.chance(0.85):
        meddling = Meddling(0 if s.chance(0.5) else start or 0, ignores=barriers)
    else:
        meddling = Meddling(start or 0, ignores=parts.EVERYTHING)
    return scene.meddle("pass_through", meddling, abrupt=False)


def _wrong_gravity(scene: Scene) -> list[Case]:
    s = scene.world.stage
    if (start := scene.pick(scene.in_view())) is None:
        return []
    upwards, sideways = (
        (0, 0, s.u(0.15, 1)),
        (s.random.choice([-1, 1]) * s.u(0.4, 1), 0, s.u(-1, 0)),
    )
    pull = s.gravity * np.array([upwards, upwards, sideways, (0, 0, 0)][s.count(0, 3)])
    stop = start + s.count(6, 16) if s.chance(0.4) else scene.world.frames
    return scene.meddle("wrong_gravity", Meddling(start, stop, pull=pull), abrupt=False)


def _energy_gain(scene: Scene) -> list[Case]:
    s, fit = scene.world.stage, scene.in_view(moving=True)
    path = np.array([scene.world.show(moment).mean(0) for moment in scene.usual])
    steps = np.diff(path, axis=0, append=path[-1:])
    rebounds = np.sum(steps * np.roll(steps, 2, axis=0), axis=1) < 0
    start = scene.pick(fit & rebounds) if s.chance(0.7) else None
    if (start := start or scene.pick(fit)) is None:
        return []
    return scene.meddle("energy_gain", Meddling(start, boost=s.u(1.7, 3)), abrupt=False)


def _freeze(scene: Scene) -> list[Case]:
    s, frames = scene.world.stage, scene.world.frames
    if (start := scene.pick(scene.in_view(moving=True))) is None:
        return []
    stop = start + s.count(4, frames // 3) if s.chance(0.7) else frames
    if s.chance(0.7):
        return scene.meddle("freeze", Meddling(start, stop, held=True), abrupt=True)
    order = np.arange(frames)
    order -= np.clip(order - start, 0, stop - start)
    return [Case("freeze", scene.usual, [scene.usual[n] for n in order], start + 1, True)]


def _jitter(scene: Scene) -> list[Case]:
    s, seen = scene.world.stage, scene.in_view()
    if (start := scene.pick(seen & np.roll(seen, -3))) is None:
        return []
    stop = start + s.count(6, 20) if s.chance(0.6) else scene.world.frames
    size, wrong = scene.radius * s.u(0.25, 0.8), list(scene.usual)
    for n in range(start, min(stop, len(wrong))):
        by = size * s.random.normal(size=3)
        by[2] = abs(by[2])
        wrong[n] = wrong[n]._replace(pose=scene.world.moved(wrong[n].pose, by))
    return [Case("jitter", scene.usual, wrong, start, True)]


def _shuffle(scene: Scene) -> list[Case]:
    s, frames = scene.world.stage, scene.world.frames
    if (start := scene.pick(scene.in_view(moving=True))) is None:
        return []
    stop, block = min(start + s.count(6, frames // 2), frames), [1, 1, 2, 4][s.count(0, 3)]
    blocks = np.array_split(np.arange(start, stop), max((stop - start) // block, 2))
    order = np.arange(frames)
    order[start:stop] = np.concatenate([blocks[n] for n in s.random.permutation(len(blocks))])
    if order[start] == start:
        return []
    return [Case("shuffle", scene.usual, [scene.usual[n] for n in order], start, True)]


def _time_reversal(scene: Scene) -> list[Case]:
    """The whole clip runs backwards, or it turns round at some point."""
    s, frames, pace = scene.world.stage, scene.world.frames, scene.pace
    if s.chance(0.5):
        # Steady motion is as plausible backwards, so the lead must be seen to lose energy.
        path = np.array([scene.world.show(moment).mean(0) for moment in scene.usual])
        speed = pace * scene.radius * scene.world.fps
        energy = (0.7 * speed**2 + s.gravity * (path[:, 2] - path[:, 2].min()))[1:]
        energy = energy[scene.in_view()[1:]]
        if s.reversible or len(energy) < 12 or energy[-3:].mean() > 0.5 * energy[:3].mean():
            return []
        return [Case("time_reversal", scene.usual, scene.usual[::-1], 0, False)]
    fit = scene.in_view(moving=True) & (np.arange(frames) >= frames // 2)
    if (turn := scene.pick(fit)) is None:
        return []
    wrong = [scene.usual[turn - abs(n - turn)] for n in range(frames)]
    if s.chance(0.5):  # The camera carries on.
        wrong = [moment._replace(time=n) for n, moment in enumerate(wrong)]
    return [Case("time_reversal", scene.usual, wrong, turn + 1, False)]


Violation = Callable[[Scene], list[Case]]
MOTION: tuple[Violation, ...] = (
    *(_teleport, _freeze, _jitter, _shuffle),
    *(_pass_through, _wrong_gravity, _energy_gain, _time_reversal) * 2,  # Fewer scenes allow these.
)
CHANGES: tuple[Violation, ...] = tuple(
    functools.partial(_swap, change=change) for change in ("presence", "size", "colour", "shape")
)
HIDDEN: tuple[Violation, ...] = tuple(
    functools.partial(_swap, change=change, hidden=True) for change in ("presence", "any")
)
