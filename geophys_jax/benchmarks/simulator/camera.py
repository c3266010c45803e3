"""Where a scene is seen from, what can be seen of the lead, and the pictures themselves."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import mujoco
import numpy as np

from geophys_jax.benchmarks.simulator.world import Moment, World

_PICTURES = ((256, 256), (256, 256), (320, 320), (320, 240), (384, 216), (224, 224), (128, 128))
_MOVES = ("orbit", "pan", "dolly", "follow", "handheld")
_OUTLINE = np.array([(0, 0), *((math.cos(a), math.sin(a)) for a in np.arange(8) * math.pi / 4)])


class Sight(NamedTuple):
    """The lead in each of T frames."""

    place: np.ndarray  # [T, 2], in picture widths.
    radius: np.ndarray  # [T], likewise.
    visible: np.ndarray  # [T]: the share of it that is in the picture and not covered.
    covered: np.ndarray  # [T]: whether it is in the picture, but wholly behind something.


class Camera:
    """A random camera, which frames the lead's path more or less well.

    Attributes:
      move: `fixed`, or how it moves.
      size: the picture's width and height.
    """

    def __init__(self, world: World, moments: Sequence[Moment]):
        self._world, s = world, world.stage
        self.size = _PICTURES[s.count(0, len(_PICTURES) - 1)]
        self.move = "orbit" if s.sweep else _MOVES[s.count(0, 4)] if s.chance(0.42) else "fixed"
        self._mirrored, self._noise = s.chance(0.5), s.u(1, 4) * s.chance(0.2)
        self._blurred = s.chance(0.12)
        world.model.vis.global_.fovy = fovy = s.u(30, 55)
        self._slope = math.tan(math.radians(fovy) / 2) * self.size[0] / self.size[1]
        path = np.array([world.show(moment).mean(0) for moment in moments])
        points = np.clip([*path, *s.shown, path[0] * (1, 1, 0)], (-2.6, -2, 0), (2.6, 2, 3))
        low, high = points.min(0) - s.radius, points.max(0) + s.radius
        reach = max(high[0] - low[0], (high[2] - low[2]) * self.size[0] / self.size[1], 2.4) / 2
        self._views = self._plan((low + high) / 2, reach * s.u(0.85, 1.35) / self._slope, path)
        if not s.hides and s.chance(0.25):
            self._place_pillar(path)

    def _plan(self, centre: np.ndarray, distance: float, path: np.ndarray) -> np.ndarray:
        """`[T, 6]`: the point looked at, the distance, the azimuth and the elevation."""
        s = self._world.stage
        azimuth, elevation = 90 + s.u(-s.azimuth, s.azimuth), -s.u(*s.elevation)
        views = np.tile([*centre, max(distance, 3), azimuth, elevation], (len(path), 1))
        time = np.linspace(-0.5, 0.5, len(path))
        progress = s.random.choice([-1, 1]) * (np.sin(np.pi * time) / 2 if s.chance(0.3) else time)
        if self.move == "orbit":
            views[:, 4] += (s.sweep or s.u(8, 35)) * progress
        elif self.move == "pan":
            views[:, :3] += np.outer(progress, (s.u(0.4, 1.6), 0, s.u(-0.2, 0.2)))
        elif self.move == "dolly":
            views[:, 3] *= 1 + s.u(0.12, 0.4) * progress
        elif self.move == "follow":
            trend = np.polyval(np.polyfit(time, np.clip(path[:, 0], -3, 3), 2), time)
            views[:, 0] += s.u(0.4, 0.9) * (trend - centre[0])
        elif self.move == "handheld":
            for _ in range(3):
                waves = np.sin(time[:, None] * s.random.uniform(4, 22, 6) + 6 * s.random.random(6))
                views += waves * (0.03, 0.03, 0.03, 0.03, 0.5, 0.3)
        return views

    def _place_pillar(self, path: np.ndarray) -> None:
        """Stands a pillar between the camera and a point on the lead's way."""
        world, s = self._world, self._world.stage
        frame = s.count(len(path) // 4, 3 * len(path) // 4)
        eye, _ = self._eye(frame)
        at = path[frame] + (eye - path[frame]) * s.u(0.18, 0.3)
        tall = (at[2] + s.radius + s.u(0.2, 1)) / 2
        world.model.geom("pillar").size = (s.radius * s.u(0.4, 2), 0.04, tall)
        world.data.mocap_pos[0] = (at[0], at[1], tall)

    def _eye(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The camera's position, and its right, up and forward axes."""
        *target, distance, azimuth, elevation = self._views[frame]
        a, e = math.radians(azimuth), math.radians(elevation)
        forward = np.array([math.cos(e) * math.cos(a), math.cos(e) * math.sin(a), math.sin(e)])
        right = np.array([math.sin(a), -math.cos(a), 0])
        return target - distance * forward, np.stack([right, np.cross(right, forward), forward])

    def sight(self, moments: Sequence[Moment]) -> Sight:
        """Casts rays at the lead's outline, whether or not it is present."""
        world, rows = self._world, []
        bounds = 0.5 * np.array([1, self.size[1] / self.size[0]])
        for moment in moments:
            centres = world.show(moment._replace(look=moment.look._replace(present=False)))
            eye, axes = self._eye(moment.time)
            radius = world.stage.radius * moment.look.scale
            outline = (
                centres[0] + 1.1 * radius * _OUTLINE @ axes[:2] if len(centres) == 1 else centres
            )
            outline[:, 2] = np.maximum(outline[:, 2], min(centres[0, 2], 0.3 * radius))
            seen = (outline - eye) @ axes.T
            places = seen[:, :2] / np.maximum(seen[:, 2:], 0.1) / (2 * self._slope)
            inside = (np.abs(places) < bounds).all(1)
            clear = np.array([self._is_clear(eye, point, radius) for point in outline])
            size = radius / max(seen[0, 2], 0.1) / (2 * self._slope)
            share = (inside & clear).mean() * (
                1 if len(centres) == 1 else 2
            )  # Half a crowd will do.
            rows.append((places.mean(0), size, min(share, 1), inside.all() > clear.any()))
        return Sight(*map(np.array, zip(*rows, strict=True)))

    def find(self, moment: Moment) -> list[float]:
        """Where the lead is, as shares of the picture's width and height from its top left."""
        right, up = self.sight([moment]).place[0]
        return [0.5 + (-right if self._mirrored else right), 0.5 - up * self.size[0] / self.size[1]]

    def _is_clear(self, eye: np.ndarray, point: np.ndarray, radius: float) -> bool:
        world, distance = self._world, np.linalg.norm(point - eye)
        hit = mujoco.mj_ray(
            world.model, world.data, eye, (point - eye) / distance, None, 1, -1, None
        )
        return bool(hit < 0 or hit > distance - radius)

    def film(self, clips: Sequence[Sequence[Moment]]) -> Iterator[list[np.ndarray]]:
        """Each clip's RGB frames. A moment that clips share is drawn once."""
        world, drawn = self._world, {}
        with mujoco.Renderer(world.model, self.size[1], self.size[0]) as renderer:

            def draw(moment: Moment) -> np.ndarray:
                key = (moment.pose.tobytes(), moment.look, moment.time * (self.move != "fixed"))
                if key not in drawn:
                    world.show(moment)
                    view = mujoco.MjvCamera()
                    view.lookat[:] = self._views[moment.time, :3]
                    view.distance, view.azimuth, view.elevation = self._views[moment.time, 3:]
                    renderer.update_scene(world.data, view)
                    drawn[key] = renderer.render()[:, :: -1 if self._mirrored else 1].copy()
                return drawn[key]

            for moments in clips:
                yield [self._through_lens(draw(moment), n) for n, moment in enumerate(moments)]

    def _through_lens(self, frame: np.ndarray, number: int) -> np.ndarray:
        if self._blurred:
            frame = cv2.GaussianBlur(frame, (0, 0), self.size[0] / 250)
        if self._noise:
            grain = np.random.default_rng(number).standard_normal(frame.shape[:2], np.float32)
            frame = np.clip(frame + self._noise * grain[..., None], 0, 255).astype(np.uint8)
        return frame
