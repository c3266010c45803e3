"""Traces that are kept between processes. A new `jax.jit` stands in for a new process."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from geophys_jax.pipeline import compiled, traced

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def traces():
    return []


@pytest.fixture
def power(tmp_path, traces):
    def function(arrays, exponent):
        traces.append(exponent)
        return {"power": arrays["x"] ** exponent}, [jnp.linalg.cholesky(exponent * jnp.eye(2))]

    def call(x, exponent, cache_dir=tmp_path):
        with compiled.kept_in(cache_dir):
            named, _ = jax.jit(traced.once(function), static_argnums=1)({"x": x}, exponent)
        np.testing.assert_array_equal(named["power"], x**exponent)

    return call


def test_a_function_is_traced_once_for_each_kind_of_arguments(power, traces):
    for x, exponent in [(X, 2), (X + 1, 2), (X, 3), (X.T, 3), (X.astype(np.int32), 3), (X, 2)]:
        power(x, exponent)
    assert traces == [2, 3, 3, 3]


def test_other_source_or_settings_trace_again(power, traces, monkeypatch):
    power(X, 2)
    with jax.default_matmul_precision("highest"):
        power(X, 2)
    monkeypatch.setattr(traced, "_SOURCE", [*traced._SOURCE[1:], "edited"])
    power(X, 2)
    assert len(traces) == 3


@pytest.mark.parametrize("damage", [lambda d: b"", lambda d: d[:99] + b"flip" + d[103:]])
def test_a_damaged_trace_is_made_again(power, traces, tmp_path, damage):
    power(X, 2)
    (kept,) = tmp_path.rglob("*.zip")
    kept.write_bytes(damage(kept.read_bytes()))
    power(X, 2)
    power(X, 2)
    assert len(traces) == 2


def test_it_works_where_nothing_can_be_kept(power, traces, tmp_path):
    (tmp_path / "compiled").mkdir()
    (tmp_path / "compiled" / f"traced-v{traced.FORMAT_VERSION}").touch()
    for cache_dir in (None, None, tmp_path, tmp_path):
        power(X, 2, cache_dir)
    assert len(traces) == 4


def test_arrays_are_not_taken_for_constants_when_jit_is_off(power):
    large = functools.partial(np.pad, pad_width=1000)  # Its `repr` leaves the middle out.
    with jax.disable_jit():
        power(large(X[0]), 2)
        power(large(X[1]), 2)
