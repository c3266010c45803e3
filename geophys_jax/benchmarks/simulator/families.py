"""The scene families. Each furnishes a `Stage` with a random scene of its kind."""

import math
from collections.abc import Callable

import numpy as np

from geophys_jax.benchmarks.simulator import parts
from geophys_jax.benchmarks.simulator.parts import Stage, ease, tag

_Y = (0, 1, 0)


def _any_shape(s: Stage, round_share: float = 0.6) -> None:
    s.shape = "sphere" if s.chance(round_share) else parts.SHAPES[s.count(1, 2)]


def _glide(s: Stage) -> None:
    """Lets any shape cross the stage."""
    _any_shape(s, 0.7)
    s.friction, s.rolling = s.u(0.005, 0.03), s.u(0, 0.003)


def drop(s: Stage) -> None:
    _any_shape(s, 0.75)
    s.bounce = s.u(0.06, 0.3)
    s.lead((0, 0, s.u(1.2, 2.8)), (s.u(-0.4, 0.4) * s.chance(0.6), 0, 0))
    if s.chance(0.3):
        s.fixed((0, 0, s.u(0.3, 0.6)), (s.u(0.6, 1.4), 0.6, 0.04), parts.FIXED_BARRIER)


def toss(s: Stage) -> None:
    _any_shape(s)
    s.bounce, s.seconds = s.u(0.07, 0.4), 2.3
    rise = math.sqrt(2 * s.gravity * s.u(0.3, 1.8))
    s.lead((-2, 0, s.u(0.45, 1)), (s.u(1.2, 2.6), s.u(-0.4, 0.4), rise))
    if s.chance(0.4):
        s.fixed((s.u(0.3, 1.5), 0, 1.2), (0.06, 0.9, 1.2), parts.FIXED_BARRIER)


def wall(s: Stage) -> None:
    _glide(s)
    s.bounce, height = s.u(0.07, 0.6), s.u(0.3, 0.9)
    s.lead((-2, 0, s.radius), (s.u(1.6, 3), s.u(-0.15, 0.15), 0))
    size = (s.u(0.04, 0.2), s.u(0.5, 1.2), height)
    s.fixed((s.u(0, 0.8), 0, height), size, parts.FIXED_BARRIER, euler=(0, 0, s.u(-20, 20)))
    s.shown.append((1.8, 0, 0))


def ramp(s: Stage) -> None:
    _any_shape(s)
    s.friction, s.rolling, angle = s.u(0.08, 0.22), s.u(0, 0.02), math.radians(s.u(17, 38))
    down, up = (np.array([math.cos(a), 0, -math.sin(a)]) for a in (angle, angle - math.pi / 2))
    tilt = (0, math.degrees(angle), 0)
    s.fixed(-1.2 * down - 0.05 * up, (1.25, 0.5, 0.05), euler=tilt)
    s.lead(-2.1 * down + s.radius * up, euler=tilt)
    if s.chance(0.3):
        s.fixed((s.u(0.9, 1.6), 0, 0.4), (0.08, 0.6, 0.4), parts.FIXED_BARRIER)
    elif s.chance(0.4):
        s.loose((s.u(0.8, 1.3), 0, 0.25), (0.2, 0.2, 0.25), density=s.u(100, 1000))


def slide(s: Stage) -> None:
    _any_shape(s, 0.25)
    speed, travel = s.u(2, 3.5), s.u(2, 4)
    s.friction = speed**2 / (2 * s.gravity * travel)
    s.rolling, s.bounce = 1.4 * s.friction * s.radius, 1
    s.lead((-2, 0, parts.half_sizes(s.shape, s.radius)[2]), (speed, s.u(-0.8, 0.8), 0))


def pendulum(s: Stage) -> None:
    _any_shape(s, 0.8)
    s.seconds, s.reversible, length = 3.5, True, s.u(1, 2)
    top, angle = length + s.radius + s.u(0.1, 0.5), s.u(0.5, 1.3)
    end = length * np.array([-math.sin(angle), 0, -math.cos(angle)])
    rod = tag("geom", type="capsule", fromto=(0, 0, 0, *end), size=s.u(0.008, 0.03), mass=0.01)
    s.jointed((0, 0, top), rod + s.lead_geom(pos=end), -s.u(0, 1), axis=_Y)
    s.fixed((0, 0, top), (s.u(0.1, 1.2), 0.05, 0.04), 0)
    s.shown.append((0, 0, top))
    if s.chance(0.25):
        s.reversible = False
        s.loose((0.4, 0, 0.5), (0.12, 0.2, 0.5), density=100)


def spring(s: Stage) -> None:
    _any_shape(s, 0.4)
    s.seconds, s.reversible, rate = 3.0, True, s.u(2.5, 6)
    rest = s.u(0.4, 0.8) - s.gravity / rate**2
    joint = {"type": "slide", "axis": (0, 0, -1), "stiffness": rate**2, "springref": rest}
    s.jointed((0, 0, 2.1), s.lead_geom(mass=1), 0, damping=s.u(0, 0.3), **joint)
    s.fixed((0, 0, 1.4), (0.025, 0.025, 1.4), 0)


def collision(s: Stage) -> None:
    _glide(s)
    s.bounce, size = s.u(0.07, 0.5), s.radius * s.u(0.8, 1.3)
    s.lead((-2, 0, s.radius), (s.u(1.6, 2.8), 0, 0))
    shape = "sphere" if s.chance(0.7) else "box"
    at, velocity = (s.u(-0.2, 0.8), s.u(-0.6, 0.6) * size, size), (-s.u(0, 1) * s.chance(0.4), 0, 0)
    s.loose(at, parts.half_sizes(shape, size), shape, velocity, density=s.u(400, 3000))
    s.shown.append((1.6, 0, 0))


def tower(s: Stage) -> None:
    side, paint = s.u(0.12, 0.22), s.paint(vivid=True) if s.chance(0.5) else {}
    s.bounce, rows, wide = 0.6, s.count(2, 4), s.chance(0.6)
    for row in range(rows):
        across = rows - row if wide else 1
        for place in range(across):
            at = (0.6 + (2 * place - across + 1) * side * 1.05, 0, (2 * row + 1) * side)
            s.loose(at, (side, side, side), density=120, **paint)  # type: ignore[arg-type]
    if s.chance(0.5):
        s.lead((-2.2, 0, s.radius), (s.u(2, 3.5), 0, 0))
    else:
        s.lead((-2, 0, 0.8), (s.u(2.4, 3.4), 0, math.sqrt(s.gravity * s.u(1, 2.4))))
    s.shown.append((1.5, 0, 2 * rows * side))


def bowl(s: Stage) -> None:
    s.seconds, s.bounce, size, paint = 3.5, 1, s.u(1.5, 2.2), s.paint()
    s.rolling = s.u(0.004, 0.012)
    for angle in np.linspace(-1.05, 1.05, 15):
        at = (size * math.sin(angle), 0, size * (1 - math.cos(angle)) + 0.04)
        tilt = (0, -math.degrees(angle), 0)
        s.fixed(at, (0.08 * size, 0.4, 0.03), parts.FIXED_BARRIER, euler=tilt, **paint)
    reach = size - s.radius - 0.04
    s.lead((-reach * math.sin(0.9), 0, size - reach * math.cos(0.9) + 0.04))


def screen(s: Stage) -> None:
    _glide(s)
    s.hides, s.elevation, s.azimuth, s.radius = True, (2, 18), 12, min(s.radius, 0.26)
    height = s.radius + s.u(0.3, 0.8) * s.chance(0.3)
    s.lead((-2.2, 0, height), (s.u(1.4, 2.2), 0, 0))
    for x in [s.u(-0.3, 0.3)] if s.chance(0.7) else [-0.8, 0.8]:
        tall = s.u(0.5, 0.9)
        s.fixed((x, -0.6, tall), (s.radius + s.u(0.12, 0.4), 0.03, tall), 0)


def curtain(s: Stage) -> None:
    """A screen moves in front of an object and away again."""
    _any_shape(s, 0.4)
    s.hides, s.elevation, s.azimuth, s.seconds, s.bounce = True, (2, 20), 12, 3.5, s.u(0.4, 1)
    wide, tall, times = s.radius + s.u(0.25, 0.6), s.radius + s.u(0.3, 0.5), s.u(0.3, 0.4)
    s.reversible, s.rolling = True, 0.02
    s.lead((0, 0, s.radius + s.u(0.5, 1.5) * s.chance(0.3)))
    axis, away = [((0, 0, 1), -2.05 * tall), ((0, 0, 1), 2.4), ((1, 0, 0), 2.2)][s.count(0, 2)]
    back = -1 if axis[0] and s.chance(0.5) else 1

    def path(t: float) -> float:
        return away * (1 - ease(t, 0.12, times) + back * ease(t, 1 - times, 0.9))

    s.driven((0, -0.65, tall), path, {"type": "slide", "axis": axis}, size=(wide, 0.03, tall))
    s.shown += [(-1.4, 0, 0), (1.4, 0, 1.3)]


def hoarding(s: Stage) -> None:
    """An object is thrown, and passes behind a board on its way."""
    _any_shape(s, 0.7)
    s.hides, s.elevation, s.azimuth, s.radius = True, (2, 25), 15, s.u(0.2, 0.36)
    s.bounce, s.friction, tall = s.u(0.07, 0.3), s.u(0.01, 0.1), s.u(0.75, 1.1)
    s.lead((-1.8, 0, s.u(0.4, 1.2)), (s.u(1.2, 1.9), 0, s.u(0, 2)))
    s.fixed((s.u(-0.3, 0.2), -0.6, tall), (s.radius + s.u(0.1, 0.35), 0.03, tall), 0)


def reveal(s: Stage) -> None:
    """An object slows to a stop behind a screen, or just past it, and the screen is lifted."""
    _any_shape(s)
    s.hides, s.elevation, s.azimuth, s.radius = True, (2, 20), 10, s.u(0.2, 0.34)
    s.seconds, s.bounce, speed = 3.2, 1, s.u(2, 2.8)
    s.friction = speed**2 / (2 * s.gravity * (s.u(1.5, 1.8) if s.chance(0.7) else s.u(2.6, 3)))
    s.rolling, tall, lift = 1.4 * s.friction * s.radius, s.u(0.55, 0.8), s.u(0.5, 0.65)
    s.lead((-1.7, 0, parts.half_sizes(s.shape, s.radius)[2]), (speed, 0, 0))
    away, joint = 2.2 if s.chance(0.6) else -2.1 * tall, {"type": "slide", "axis": (0, 0, 1)}
    size = (s.radius + s.u(0.3, 0.5), 0.03, tall)
    s.driven((0, -0.6, tall), lambda t: away * ease(t, lift, lift + 0.25), joint, size=size)
    s.shown.append((1.3, 0, 1.2))


def boulder(s: Stage) -> None:
    """One object that fills much of the picture."""
    _any_shape(s)
    s.radius, s.bounce = s.u(0.5, 0.9), s.u(0.08, 0.5)
    s.lead((-0.6, 0, s.radius * s.u(1.5, 2.8)), (s.u(0, 1), 0, 0), euler=(0, s.u(0, 40), 0))


def walk_past(s: Stage) -> None:
    """Nothing moves but the camera, for which a pillar hides an object a while."""
    _any_shape(s, 0.4)
    s.hides, s.reversible, s.elevation, s.azimuth, s.seconds = True, True, (3, 18), 4, 3.5
    s.sweep, s.bounce = s.u(55, 80), 1
    s.lead((0, 0, parts.half_sizes(s.shape, s.radius)[2]))
    s.fixed((0, -1.5, 0.9), (s.radius + s.u(0.05, 0.15), 0.1, 0.9), 0)
    s.shown += [(-1.4, 0, 0), (1.4, 0, 1.3)]


def bucket(s: Stage) -> None:
    """An object falls into a box, and may never be seen again."""
    _any_shape(s)
    s.bounce, wide, tall, paint = s.u(0.15, 0.8), s.radius + s.u(0.2, 0.4), s.u(0.2, 0.5), s.paint()
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        size = (wide if y else 0.03, wide if x else 0.03, tall)
        s.fixed((x * wide, y * wide, tall), size, parts.FIXED_BARRIER, **paint)
    flight = s.u(0.9, 1.4) * math.sqrt(6 / s.gravity)
    s.lead((-2, 0, 2 * tall + s.radius), (2 / flight, 0, s.gravity * flight / 2))


def pusher(s: Stage) -> None:
    """A motor starts objects that were at rest."""
    _any_shape(s, 0.4)
    s.friction, s.rolling, s.bounce, begin = s.u(0.1, 0.3), 0.01, 0.7, s.u(0, 0.3)
    s.lead((s.u(-1, -0.4), 0, s.radius))
    reach, end, size = s.u(1.5, 2.4), begin + s.u(0.35, 0.6), (s.u(0.05, 0.3), 0.4, s.u(0.15, 0.5))
    joint = {"type": "slide", "axis": (1, 0, 0)}
    s.driven((-2, 0, size[2]), lambda t: reach * ease(t, begin, end), joint, size=size, contype=1)
    s.shown.append((-2, 0, 0))


def pour(s: Stage) -> None:
    """A stream of beads, as near to a liquid as rigid bodies come."""
    s.radius, s.bounce, s.rolling, s.seconds = s.u(0.07, 0.14), s.u(0.3, 1), 0.01, 2.0
    for place in range(s.count(14, 24)):
        s.lead((s.u(-0.15, 0.15), s.u(-0.15, 0.15), 1.5 + 0.14 * place), (s.u(-0.2, 0.2), 0, 0))
    s.fixed((0, 0, 0.7), (0.7, 0.5, 0.04), parts.FIXED_BARRIER, euler=(0, s.u(8, 35), 0))


def banner(s: Stage) -> None:
    """A hinged sheet that swings and flutters."""
    s.shape, s.seconds, s.reversible, s.wind, s.azimuth = "box", 3.0, True, s.u(1, 5), 25
    links, step, wide = s.count(6, 9), s.u(0.18, 0.25), s.u(0.5, 1)
    chain = ""
    for _ in range(links):
        sheet = s.lead_geom(pos=(0, 0, -step / 2), size=(wide, 0.01, step / 2), density=40)
        joint = tag("joint", axis=(1, 0, 0), damping=0.002, armature=0.0005)
        bend = (s.u(-10, 25), 0, 0)
        chain = tag("body", joint + sheet + chain, pos=(0, 0, -step), euler=bend)
    s.bodies.append(tag("body", chain, pos=(0, 0, 2.4 + step), euler=(0, 0, 35)))
    s.fixed((0, 0, 2.4), (wide + 0.2, 0.03, 0.03), 0, euler=(0, 0, 35))
    s.shown += [(-1, 0, 0.3), (1, 0, 2.4)]


def table(s: Stage) -> None:
    _glide(s)
    s.bounce, height, paint = s.u(0.1, 0.35), s.u(0.8, 1.4), s.paint()
    s.fixed((-1.2, 0, height), (1.1, 0.6, 0.05), parts.FIXED_BARRIER, **paint)
    for x in (-2.2, -0.2):
        for y in (-0.5, 0.5):
            s.fixed((x, y, height / 2), (0.05, 0.05, height / 2), 0, **paint)
    s.lead((-1.9, 0, height + 0.05 + s.radius), (s.u(1.3, 2), s.u(-0.1, 0.1), 0))


def stairs(s: Stage) -> None:
    s.bounce, steps, paint = s.u(0.1, 0.3), s.count(3, 5), s.paint()
    rise, run = s.u(0.2, 0.36), s.u(0.45, 0.65)
    for step in range(steps):
        tall = rise * (steps - step) / 2
        at, size = (-1.8 + step * run, 0, tall), (run / 2, 0.7, tall)
        s.fixed(at, size, parts.FIXED_BARRIER, **paint)
    s.lead((-1.9, 0, steps * rise + s.radius + s.u(0.1, 0.6)), (s.u(0.8, 1.4), 0, 0))


def billiards(s: Stage) -> None:
    s.radius, s.elevation, s.bounce = s.u(0.14, 0.22), (40, 75), s.u(0.07, 0.15)
    s.friction, s.rolling, paint = 0.05, s.u(0.002, 0.006), s.paint()
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        size = (2.1 if y else 0.08, 1.3 if x else 0.08, 0.2)
        s.fixed((2 * x, 1.2 * y, 0.2), size, parts.FIXED_BARRIER, **paint)
    s.lead((-1.6, s.u(-0.3, 0.3), s.radius), (s.u(2, 3.5), s.u(-0.4, 0.4), 0))
    for place in range(s.count(1, 4)):
        s.loose((0.5 * place, s.u(-0.5, 0.5), s.radius), [s.radius] * 3, "sphere")
    s.shown += [(-2, -1.2, 0), (2, 1.2, 0)]


def drawbridge(s: Stage) -> None:
    """A hinged flap rises in front of an object, and falls."""
    _any_shape(s, 0.4)
    s.hides, s.reversible, s.elevation, s.azimuth, s.seconds = True, True, (8, 22), 12, 3.5
    s.bounce, tall, up = 1, s.radius + s.u(0.35, 0.55), s.u(0.35, 0.45)
    s.lead((0, 0, parts.half_sizes(s.shape, s.radius)[2]))

    def path(t: float) -> float:
        return math.pi / 2 * (1 - ease(t, 0.1, up) + ease(t, 1 - up, 0.92))

    size = (s.radius + s.u(0.3, 0.7), 0.02, tall)
    s.driven((0, -0.6, 0.03), path, {"axis": (1, 0, 0)}, size=size, pos=(0, 0, tall))
    s.shown += [(-1.4, 0, 0), (1.4, 0, 1.3)]


def tunnel(s: Stage) -> None:
    """A ball runs down a chute, part of which is covered."""
    s.hides, s.azimuth, s.radius, s.bounce = True, 14, min(s.radius, 0.26), 1
    angle = math.asin(s.u(1.2, 1.9) / max(s.gravity, 4))
    down, up = (np.array([math.cos(a), 0, -math.sin(a)]) for a in (angle, angle - math.pi / 2))
    tilt, middle = (0, math.degrees(angle), 0), np.array([0, 0, 2.2 * math.sin(angle)])
    s.fixed(middle, (2.3, 0.4, 0.04), parts.FIXED_BARRIER, euler=tilt)
    size = (s.radius + s.u(0.25, 0.5), 0.42, s.radius + 0.08)
    s.fixed(middle + s.u(-0.5, 0) * down + (s.radius + 0.04) * up, size, 0, euler=tilt)
    s.lead(middle - 2 * down + (s.radius + 0.04) * up, 0.5 * down)


Family = Callable[[Stage], None]
FITTING: tuple[Family, ...] = (
    *(drop, toss, wall, ramp, slide, pendulum, spring, collision),
    *(tower, bowl, screen, curtain, walk_past, bucket, pusher, pour, banner),
    *(hoarding, reveal, boulder),
)
# Set aside before anything was tuned. They are only ever reported on.
HELD_OUT: tuple[Family, ...] = (table, stairs, billiards, drawbridge, tunnel)
FAMILIES = {family.__name__: family for family in (*FITTING, *HELD_OUT)}
