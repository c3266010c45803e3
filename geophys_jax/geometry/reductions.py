"""Ways to reduce one value per token, `[P]` with NaN for missing, to one value."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp

from geophys_jax.geometry import masked
from geophys_jax.geometry.shape import EPSILON

_COUNTS = (5, 10, 25, 50, 100)


def _band(values: jax.Array, trim: int) -> jax.Array:
    """The mean from the `trim`-th to the (100 - `trim`)-th percentile, ties included."""
    ordered, last = jnp.sort(values), jnp.sum(~jnp.isnan(values)) - 1
    # Whole-number positions, so that rounding cannot move a value across a bound.
    low, high = ordered[-(-last * trim // 100)], ordered[last * (100 - trim) // 100]
    return masked.mean(values, (values >= low) & (values <= high), jnp.nan)


def _extreme(values: jax.Array, sign: int, count: int) -> jax.Array:
    return sign * jnp.nanmean(jnp.sort(sign * values)[:count])  # NaN sorts last.


REDUCTIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "mean": jnp.nanmean,
    "median": jnp.nanmedian,
    "min": jnp.nanmin,
    "max": jnp.nanmax,
    "std": jnp.nanstd,
    "cv": lambda v: jnp.nanstd(v) / (jnp.nanmean(v) + EPSILON),
    "iqr": lambda v: jnp.nanpercentile(v, 75) - jnp.nanpercentile(v, 25),
    "wmean": lambda v: jnp.nansum(v**2) / (jnp.nansum(v) + EPSILON),
    **{f"band{trim}": functools.partial(_band, trim=trim) for trim in (10, 25)},
    **{f"bottom{n}": functools.partial(_extreme, sign=1, count=n) for n in _COUNTS},
    **{f"top{n}": functools.partial(_extreme, sign=-1, count=n) for n in _COUNTS},
}


def reduce_tokens(values: jax.Array, name: str, *, quirks: bool = False) -> jax.Array:
    if quirks and name.startswith("top"):  # Missing tokens take up places at the top.
        return jnp.nanmean(jnp.sort(values)[-int(name.removeprefix("top")) :])
    return REDUCTIONS[name](values)
