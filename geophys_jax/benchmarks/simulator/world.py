"""A family's scene with its surroundings, compiled by MuJoCo and run through time."""

import dataclasses
import math
from typing import NamedTuple

import mujoco
import numpy as np

from geophys_jax.benchmarks.simulator import parts, textures
from geophys_jax.benchmarks.simulator.families import FAMILIES
from geophys_jax.benchmarks.simulator.parts import Stage, tag

LARGEST_PICTURE = 512
_RATES = (8, 10, 12, 15, 16, 20, 24, 25, 30, 50, 60)
_LONGEST_STEP = 0.002


class Look(NamedTuple):
    """What the lead is like. It is simulated as it is drawn."""

    colour: tuple[float, ...]
    shape: str
    scale: float = 1.0
    present: bool = True


@dataclasses.dataclass(frozen=True)
class Meddling:
    """What is done to the lead from frame `start` until frame `stop`.

    Attributes:
      look: what it turns into, over `blend` frames.
      jump: how far it is moved, once, in metres.
      boost: what its velocity is multiplied by, once.
      pull: the gravity that it feels.
      ignores: the kinds of geom that it passes through.
      held: whether it stands still.
    """

    start: int
    stop: int = 10**9
    look: Look | None = None
    blend: int = 1
    jump: np.ndarray | None = None
    boost: float = 1.0
    pull: np.ndarray | None = None
    ignores: int = 0
    held: bool = False


class Moment(NamedTuple):
    """All that one frame shows. `time` is the frame of the camera's path."""

    pose: np.ndarray
    look: Look
    time: int


class World:
    """One random scene of a family.

    Attributes:
      frames, fps: the length and rate of its clips.
      look: the lead as the family made it.
      geoms: the lead's.
    """

    def __init__(self, family: str, random: np.random.Generator):
        radius = math.exp(random.uniform(math.log(0.15), math.log(0.43)))
        self.stage = stage = Stage(random, radius, gravity=random.uniform(3, 10))
        FAMILIES[family](stage)
        seconds = stage.seconds * stage.u(0.75, 1.3)
        wanted = stage.count(30, 60) * (2 if stage.chance(0.08) else 1)
        self.fps = min(_RATES, key=lambda rate: abs(rate - wanted / seconds))
        self.frames = wanted
        self._substeps = math.ceil(1 / self.fps / _LONGEST_STEP)
        self.model = model = mujoco.MjModel.from_xml_string(self._xml())
        self.data = mujoco.MjData(model)
        self._paint_textures()
        self.geoms = [i for i in range(model.ngeom) if model.geom(i).name.startswith("lead")]
        self._bodies = np.unique(model.geom_bodyid[self.geoms])
        self._joints = np.flatnonzero(np.isin(model.jnt_bodyid, self._bodies))
        self._dofs = np.isin(model.dof_bodyid, self._bodies)
        self._sizes = model.geom_size[self.geoms].copy()
        self._free = model.jnt_qposadr[self._joints][model.jnt_type[self._joints] == 0]
        model.geom_matid[self.geoms] = model.material(stage.paint()["material"]).id
        vivid = stage.chance(0.85)
        self.look = Look(tuple(parts.colour(random, vivid=vivid)), stage.shape)

    def _xml(self) -> str:
        s = self.stage
        _add_surroundings(s)
        flat = {"builtin": "flat", "width": textures.SIZE, "height": textures.SIZE}
        sky = {f"rgb{n}": parts.colour(s.random, vivid=False) for n in (1, 2)}
        assets = tag("texture", "", type="skybox", builtin="gradient", width=32, height=32, **sky)
        assets += tag("material", name="plain", specular=s.u(0, 0.8), shininess=s.u(0.2, 1))
        for name in ("floor", "wall", *(f"pattern{n}" for n in range(parts.MATERIALS))):
            kind, repeat = ("cube", 1) if "pattern" in name else ("2d", s.u(0.15, 1))
            assets += tag("texture", "", name=name, type=kind, **flat)
            tiling = {"texrepeat": (repeat, repeat), "texuniform": str(kind == "2d").lower()}
            assets += tag("material", "", name=name, texture=name, specular=0.1, **tiling)
        visual = (
            tag("global", offwidth=LARGEST_PICTURE, offheight=LARGEST_PICTURE)
            + tag("quality", shadowsize=1024, offsamples=4 * s.chance(0.4), numquads=1)
            + tag("headlight", ambient=[s.u(0.15, 0.45)] * 3, diffuse=[s.u(0.1, 0.45)] * 3)
            + tag("map", shadowclip=1.5, zfar=100)
        )
        air = {"density": 1.2 * bool(s.wind), "wind": (-s.wind, s.wind, 0)}
        step = 1 / self.fps / self._substeps
        # The lead changes size and shape, which would outdate the midphase's boxes.
        flags = tag("flag", midphase="disable")
        contact = {"solref": (0.03, s.bounce), "friction": (s.friction, 0.005, s.rolling)}
        sections = (
            tag("option", flags, timestep=step, gravity=(0, 0, -s.gravity), **air),
            tag("statistic", extent=4, center=(0, 0, 0)),
            tag("visual", visual),
            tag("default", tag("geom", "", contype=0, conaffinity=0, condim=6, **contact)),
            tag("asset", assets),
            tag("worldbody", "".join(s.bodies)),
        )
        return tag("mujoco", "".join(sections))

    def _paint_textures(self) -> None:
        model = self.model
        for number in range(1, model.ntex):
            draw = textures.shading if "pattern" in model.tex(number).name else textures.surface
            size = model.tex_width[number] * model.tex_height[number] * 3
            pixels = np.resize(255 * draw(self.stage.random), size)
            model.tex_data[model.tex_adr[number] :][:size] = pixels.astype(np.uint8)

    def wear(self, look: Look) -> None:
        model, geoms = self.model, self.geoms
        sizes = self._sizes
        if look.shape != self.stage.shape:
            sizes = np.tile(parts.half_sizes(look.shape, self.stage.radius), (len(geoms), 1))
        model.geom_type[geoms] = getattr(mujoco.mjtGeom, f"mjGEOM_{look.shape.upper()}")
        model.geom_size[geoms] = sizes * look.scale
        model.geom_rbound[geoms] = 2 * look.scale * sizes.max(1)
        model.geom_rgba[geoms] = (*look.colour, float(look.present))

    def show(self, moment: Moment) -> np.ndarray:
        """Poses the scene. Returns where the lead's parts are, `[G, 3]`."""
        self.wear(moment.look)
        self.data.qpos[:] = moment.pose
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)
        return self.data.geom_xpos[self.geoms].copy()

    def moved(self, pose: np.ndarray, by: np.ndarray) -> np.ndarray:
        """`pose` with the lead displaced. On a joint it goes about as far along that."""
        pose = pose.copy()
        for first in self._free:
            pose[first : first + 3] += by
        if not len(self._free):
            pose[self.model.jnt_qposadr[self._joints[0]]] += 0.7 * by[0]
        return pose

    def run(self, look: Look, meddling: Meddling | None = None) -> list[Moment]:
        model, data = self.model, mujoco.MjData(self.model)
        wrong = meddling or Meddling(self.frames)
        for name, velocity in self.stage.velocities.items():
            data.qvel[model.body(name).dofadr[0] :][: len(velocity)] = velocity
        moments: list[Moment] = []
        for frame in range(self.frames):
            active = wrong.start <= frame < wrong.stop
            now = _blend(look, wrong, frame) if active else look
            self._become(data, moments[-1].look if moments else self.look, now)
            if frame == wrong.start:
                data.qvel[self._dofs] *= wrong.boost
                if wrong.jump is not None:
                    data.qpos[:] = self.moved(data.qpos, wrong.jump)
            self._drive(data, frame)
            moments.append(Moment(data.qpos.copy(), now, frame))
            ignores = wrong.ignores * active | (parts.LOOSE | parts.LOOSE_BARRIER) * (
                not now.present
            )
            model.geom_conaffinity[self.geoms] = parts.EVERYTHING & ~ignores
            extra = wrong.pull - model.opt.gravity if active and wrong.pull is not None else 0
            data.xfrc_applied[self._bodies, :3] = model.body_mass[self._bodies, None] * extra
            before = data.qpos.copy(), data.qvel.copy()
            mujoco.mj_step(model, data, self._substeps)
            if active and wrong.held:
                self._restore(data, *before)
        return moments

    def _become(self, data: mujoco.MjData, before: Look, after: Look) -> None:
        """Changes the lead so that it still stands on whatever it stood on."""
        self.wear(after)
        for first in self._free:
            data.qpos[first + 2] += (after.scale - before.scale) * self.stage.radius
            if after.shape != before.shape:
                data.qpos[first + 2] += 0.15 * self.stage.radius * (before.shape == "box")
                data.qpos[first + 3 : first + 7] = (1, 0, 0, 0)

    def _drive(self, data: mujoco.MjData, frame: int) -> None:
        for name, path in self.stage.drives.items():
            here, then = (path(n / self.frames) for n in (frame, frame + 1))
            data.joint(name).qpos, data.joint(name).qvel = here, (then - here) * self.fps

    def _restore(self, data: mujoco.MjData, pose: np.ndarray, velocity: np.ndarray) -> None:
        data.qvel[self._dofs] = velocity[self._dofs]
        for joint in self._joints:
            first = self.model.jnt_qposadr[joint]
            places = slice(first, first + (7 if first in self._free else 1))
            data.qpos[places] = pose[places]


def _blend(look: Look, wrong: Meddling, frame: int) -> Look:
    if wrong.look is None:
        return look
    share = min((frame - wrong.start + 1) / wrong.blend, 1)
    colour = (1 - share) * np.array(look.colour) + share * np.array(wrong.look.colour)
    scale = (1 - share) * look.scale + share * wrong.look.scale
    return wrong.look._replace(colour=tuple(colour), scale=scale)


def _add_surroundings(s: Stage) -> None:
    """A floor, lights, and perhaps a back wall, clutter and something else on the move."""
    ground = {"type": "plane", "size": (14, 14, 1), "conaffinity": 0}
    s.bodies.append(tag("geom", "", material="floor", contype=parts.FLOOR, **ground))
    if s.chance(0.6):
        upright = {"pos": (0, s.u(3.2, 5), 0), "euler": (90, 0, 0)}
        s.bodies.append(tag("geom", "", material="wall", contype=0, **upright, **ground))
    direction = np.array([s.u(-0.8, 0.8), s.u(-0.3, 0.9), -1])
    light = {"diffuse": s.u(0.35, 0.8) * s.random.uniform(0.85, 1, 3), "directional": "true"}
    shadows = str(s.chance(0.75)).lower()
    s.bodies.append(
        tag("light", "", pos=-5 * direction, dir=direction, castshadow=shadows, **light)
    )
    for _ in range(s.count(1, 7) * s.chance(0.65)):
        shape = parts.SHAPES[s.count(0, 2)]
        size = parts.half_sizes(shape, s.u(0.1, 0.4)) * (1, 1, s.u(1, 2.5) if shape == "box" else 1)
        at = (s.u(-3, 3), s.u(1.5, 3), size[1 if shape == "cylinder" else 2])
        s.fixed(at, size, 0, type=shape, **s.paint(vivid=s.chance(0.6)))
    for lane in (1.0, 1.5):
        if s.chance(0.15):
            size, side = s.u(0.12, 0.25), s.random.choice([-1, 1])
            at, velocity = (side * s.u(1, 4), lane, size + s.u(0, 1.5)), (-side * s.u(0.5, 2), 0, 0)
            s.loose(at, [size] * 3, "sphere", velocity, parts.LOOSE)
    # The camera decides where this stands, if anywhere.
    pillar = tag("geom", "", name="pillar", type="box", size=(1, 1, 1), **s.paint())
    s.bodies.append(tag("body", pillar, name="pillar", mocap="true", pos=(0, 0, -9)))
