"""The family of measurements: a signal, on a route, in a window, reduced over tokens."""

import dataclasses
from collections.abc import Callable, Mapping

import jax
import jax.numpy as jnp

from geophys_jax.errors import GeoPhysError, check_choice
from geophys_jax.geometry import masked, routes
from geophys_jax.geometry.kinematics import Kinematics, Masks, kinematics, masks
from geophys_jax.geometry.reductions import REDUCTIONS, reduce_tokens
from geophys_jax.geometry.shape import EPSILON, SHAPE_SIGNALS, drift
from geophys_jax.geometry.signals import STEP_SIGNALS, mean_residual

_STEP_SIGNALS: dict[str, Callable[[Kinematics, Masks, float], jax.Array]] = {
    **STEP_SIGNALS,
    "speed_cv": lambda k, m, empty: (
        masked.std(k.speed, m.speed, empty) / (masked.mean(k.speed, m.speed) + EPSILON)
    ),
    "relative_bend": lambda k, m, empty: masked.mean(
        k.bend / (k.speed[..., :-1] + EPSILON), m.turn, empty
    ),
    "jerk": lambda k, m, empty: masked.mean(
        jnp.abs(jnp.diff(k.bend)), masked.runs(m.bend, 2), empty
    ),
}
_PATH_SIGNALS: dict[str, Callable[[jax.Array, jax.Array], jax.Array]] = {
    **SHAPE_SIGNALS,
    "prediction_residual": mean_residual,
}
SIGNALS = (*_STEP_SIGNALS, *_PATH_SIGNALS, "drift_motion", "stillness", "surprise")
_WINDOW_QUARTERS = {"full": (0, 4), "first": (0, 2), "mid": (1, 3), "last": (2, 4)}


@dataclasses.dataclass(frozen=True)
class Measurement:
    """One number from a trajectory. docs/presets.md defines every choice.

    Attributes:
      signal: one of `SIGNALS`. `surprise` takes a fitted head, and so is not for `measure`.
      route: `mean`, `cls` or `flat` for one pooled path; `tokens` for a path per token.
      normalise: whether pooled points are scaled to unit length.
      steps: tokens' steps: `raw`, `l2` (of unit-length tokens) or `relative` (to their mean).
      reduce: how the tokens' values become one.
      window: `full`, the `first`, `mid` or `last` half, or the `change` from first to last.
      quirks: whether to compute as the GeoPhys authors' code does, oddities included.
    """

    signal: str
    route: str = "mean"
    normalise: bool = False
    steps: str = "raw"
    reduce: str = "mean"
    window: str = "full"
    quirks: bool = False

    def __post_init__(self) -> None:
        check_choice("signal", self.signal, SIGNALS)
        check_choice("route", self.route, (*routes.POOLED, "tokens"))
        check_choice("kind of steps", self.steps, ("raw", "l2", "relative"))
        check_choice("reduction", self.reduce, REDUCTIONS)
        check_choice("window", self.window, (*_WINDOW_QUARTERS, "change"))
        plain = (self.route, self.window, self.normalise, self.quirks) == ("mean", "full", 0, 0)
        if self.signal == "surprise" and not plain:
            raise GeoPhysError("The signal surprise takes no route, window or other option.")
        if self.route == "tokens" and self.signal not in (*_STEP_SIGNALS, "drift", "stillness"):
            raise GeoPhysError(f"The signal {self.signal} needs a pooled route, not tokens.")

    @property
    def token_route(self) -> str:
        return "tokens_l2" if self.steps == "l2" else "tokens"

    @property
    def bridges_repeats(self) -> bool:
        """See `kinematics.masks`. Only angles can be taken across a zero step."""
        return not self.quirks and self.signal in ("curvature", "angle_consistency")

    @property
    def needs(self) -> tuple[str, ...]:
        """The routes that it reads."""
        if self.signal == "surprise":  # The pooled path is for the five signals beside it.
            return ("objects", "mean")
        if self.signal == "stillness" or self.route == "tokens":
            return (self.token_route,)
        return (self.route, self.token_route) if self.signal == "drift_motion" else (self.route,)


def measure(spec: Measurement, arrays: Mapping[str, jax.Array], length: jax.Array) -> jax.Array:
    """Measures one video.

    Args:
      spec: what to measure.
      arrays: the routes of `spec.needs`, padded with finite values to T frames.
      length: how many frames are real.

    Returns:
      A scalar. Where there is nothing to measure it is 0, or NaN with `quirks`.
    """
    slots = jnp.arange(len(arrays[spec.needs[0]]))
    real = slots < length

    def in_window(name: str) -> jax.Array:
        span = len(slots) if spec.quirks else length
        first, stop = (span * quarter // 4 for quarter in _WINDOW_QUARTERS[name])
        value = _measure(spec, arrays, real, (slots >= first) & (slots < stop))
        return value if spec.quirks else jnp.where(jnp.isnan(value), 0, value)

    if spec.window != "change":
        return in_window(spec.window)
    first, last = in_window("first"), in_window("last")
    return jnp.abs(last - first) / (jnp.abs(first) + jnp.abs(last) + 1e-12)


def _measure(
    spec: Measurement, arrays: Mapping[str, jax.Array], real: jax.Array, window: jax.Array
) -> jax.Array:
    frames = real & window
    if spec.signal in ("stillness", "drift_motion"):
        k, m = _token_curves(spec, arrays, real, frames)
        speeds = masked.mean(k.speed, m.speed & (k.speed > 0), jnp.nan)
        if spec.signal == "stillness":
            return jnp.nanmedian(speeds) / (reduce_tokens(speeds, "bottom10") + EPSILON)
        return drift(_points(spec, arrays), frames) / (jnp.nanmedian(speeds) + EPSILON)

    if spec.route == "tokens":
        k, m = _token_curves(spec, arrays, real, frames)
        if spec.signal == "drift":  # A token's positions are not kept, so: distance travelled.
            travelled = jnp.cumsum(jnp.where(m.speed, k.speed, 0), axis=-1)
            values = masked.mean(travelled, masked.runs(window if spec.quirks else frames, 2))
        else:
            values = _STEP_SIGNALS[spec.signal](k, m, jnp.nan)
        return reduce_tokens(values, spec.reduce, quirks=spec.quirks)

    y = _points(spec, arrays)
    if spec.signal in _PATH_SIGNALS:
        return _PATH_SIGNALS[spec.signal](y, frames)
    k = kinematics(y)
    m = masks(k.speed, frames, bridge=spec.bridges_repeats)
    if spec.quirks:  # A zero step counts, with turns of a right angle.
        k, m = _with_authors_turn(k), m._replace(turn=m.bend)
    return _STEP_SIGNALS[spec.signal](k, m, jnp.nan)


def _points(spec: Measurement, arrays: Mapping[str, jax.Array]) -> jax.Array:
    z = arrays[spec.route]
    if spec.normalise:
        return z / jnp.sqrt(jnp.maximum(jnp.sum(z * z, axis=-1, keepdims=True), EPSILON))
    return z


def _token_curves(
    spec: Measurement, arrays: Mapping[str, jax.Array], real: jax.Array, frames: jax.Array
) -> tuple[Kinematics, Masks]:
    k = routes.unpack_kinematics(arrays[spec.token_route])
    if spec.steps == "relative":
        usual = masked.mean(k.speed, masked.runs(real, 2))[:, None] + 1e-8
        k = k._replace(speed=k.speed / usual, bend=k.bend / usual)
    m = masks(k.speed, frames, bridge=spec.bridges_repeats)
    if spec.quirks:  # A zero step is missing, with everything that involves it.
        return _with_authors_turn(k), Masks(m.speed & (k.speed > 0), m.turn, m.turn)
    return k, m


def _with_authors_turn(k: Kinematics) -> Kinematics:
    """Their arccos has an epsilon under the fraction, which pulls tiny steps to a right angle."""
    lengths = k.speed[..., :-1] * k.speed[..., 1:]
    cosine = jnp.cos(k.turn) * lengths / (lengths + EPSILON)
    return k._replace(turn=jnp.arccos(jnp.clip(cosine, -1 + 1e-7, 1 - 1e-7)))
