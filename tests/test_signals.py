import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geophys_jax as gp

T, D = 20, 16
seeds = st.integers(0, 2**31)


def walk(seed, length=T):
    random = np.random.default_rng(seed)
    steps = 0.04 * random.standard_normal((length, D))
    return (random.standard_normal(D) + steps.cumsum(0)).astype(np.float32)


def plane(seed):
    return np.linalg.qr(np.random.default_rng(seed).standard_normal((D, 3)))[0].T


def by_definition(z, history=3):
    z = z.astype(float)
    v = np.diff(z, axis=0)
    s = np.linalg.norm(v, axis=1)
    turns = [
        np.arccos(v[t] @ v[t + 1] / (s[t] * s[t + 1])) for t in range(len(v) - 1) if s[t] * s[t + 1]
    ]
    residuals = []
    for t in range(history, len(z)):
        span = z[t - history : t].T
        residuals.append(np.linalg.norm(z[t] - span @ np.linalg.lstsq(span, z[t])[0]))
    return {
        "speed_variation": s.std(),
        "curvature": np.mean(turns),
        "angle_consistency": np.std(turns),
        "acceleration": np.mean(np.sum(np.diff(v, axis=0) ** 2, axis=1)),
        "prediction_residual": np.mean(residuals),
    }


def signals(*arguments, **options):
    return {name: float(value) for name, value in gp.signals(*arguments, **options).items()}


@given(seeds, st.sampled_from([1, 3, 5]), st.sets(st.integers(1, T - 1), max_size=6))
def test_matches_the_definitions_even_with_repeated_frames(seed, history, repeats):
    z = walk(seed)
    for t in sorted(repeats):
        z[t] = z[t - 1]
    assert signals(z, history=history) == pytest.approx(by_definition(z, history), rel=1e-4)


@given(seeds, st.floats(0.05, 1))
def test_a_line_scores_zero(seed, speed):
    along, offset, _ = plane(seed)
    z = offset + speed * np.arange(T)[:, None] * along
    assert max(signals(z).values()) < 2e-5


@given(seeds, st.floats(0.05, 3), st.floats(0.5, 3))
def test_a_circle_turns_by_its_angle(seed, angle, radius):
    x, y, offset = plane(seed)
    phase = angle * np.arange(T)[:, None]
    found = signals(offset + radius * (np.cos(phase) * x + np.sin(phase) * y))
    assert found.pop("curvature") == pytest.approx(angle, rel=1e-4)
    bend = 4 * radius * np.sin(angle / 2) ** 2
    assert found.pop("acceleration") == pytest.approx(bend**2, rel=1e-3)
    assert max(found.values()) < 1e-4


@given(seeds, st.integers(4, T - 4), st.floats(0.5, 5))
def test_one_jump_shows_at_its_frame(seed, frame, size):
    along, across, offset = plane(seed)
    time = np.arange(T)[:, None]
    z = offset + 0.1 * time * along + size * (time >= frame) * across
    found, curves = signals(z), gp.curves(z)
    share = 1 / (T - 1)
    extra = np.hypot(size, 0.1) - 0.1
    assert found["speed_variation"] == pytest.approx(extra * np.sqrt(share * (1 - share)), rel=1e-4)
    assert found["curvature"] == pytest.approx(2 * np.arctan2(size, 0.1) / (T - 2), rel=1e-4)
    assert found["acceleration"] == pytest.approx(2 * size**2 / (T - 2), rel=1e-4)
    assert np.nanargmax(curves["speed"]) == frame
    assert curves["residual"][frame] == pytest.approx(size, rel=1e-3)


@given(seeds, st.integers(4, T), st.sampled_from([0, 1e30, np.nan, np.inf]))
def test_padding_and_neighbours_have_no_effect(seed, length, filler):
    mask = np.arange(T) < np.array([[T], [length], [5]])
    alone = signals(walk(seed), mask[1])
    batch = np.stack([walk(seed + 1), walk(seed), np.full((T, D), np.nan, np.float32)])
    batch[1, length:] = filler
    for function in (gp.signals, jax.vmap(gp.signals)):
        found = {name: float(value[1]) for name, value in function(batch, mask).items()}
        assert found == pytest.approx(alone, rel=1e-5)
    assert alone == pytest.approx(by_definition(walk(seed)[:length]), rel=1e-3)


@pytest.mark.parametrize("kind", ["frozen", "zeros", "repeats", "line", "back and forth", "masked"])
def test_values_and_gradients_are_finite(kind):
    z, mask = walk(0), np.full(T, kind != "masked")
    z = {
        "frozen": z[[0] * T],
        "zeros": 0 * z,
        "repeats": z[np.arange(T) // 3],
        "line": np.outer(np.arange(T), np.ones(D)).astype(np.float32),
        "back and forth": z[np.arange(T) % 2],
    }.get(kind, z)
    total, gradient = jax.value_and_grad(lambda z: sum(gp.signals(z, mask).values()))(z)
    assert np.isfinite(total) and np.isfinite(gradient).all()
    if kind in ("frozen", "zeros", "masked"):
        assert total == 0


def test_gradients_match_finite_differences():
    z, direction = walk(1), np.random.default_rng(2).standard_normal((T, D))
    slopes = jax.jvp(gp.signals, (jnp.asarray(z),), (jnp.asarray(direction, jnp.float32),))[1]
    up, down = (by_definition(z + sign * 1e-6 * direction) for sign in (1, -1))
    for name, slope in slopes.items():
        assert slope == pytest.approx((up[name] - down[name]) / 2e-6, rel=1e-2)


def test_a_repeated_frame_has_speed_zero_and_no_angle():
    curves = gp.curves(walk(0)[[0, 1, 2, 2, 3, 4]])
    assert curves["speed"][3] == 0
    assert np.isnan(curves["turn"]).tolist() == [True, False, True, True, False, True]


def test_a_path_with_every_frame_doubled_keeps_its_turns():
    doubled, single = signals(walk(0).repeat(2, axis=0)), signals(walk(0))
    for name in ("curvature", "angle_consistency"):
        assert doubled[name] == pytest.approx(single[name], rel=1e-5)


def test_features_that_are_not_finite_do_not_give_a_number():
    z = walk(0)
    z[5, 0] = np.nan
    assert np.isnan(list(signals(z).values())).all()


@pytest.mark.parametrize("length", [1, 2, 3])
def test_paths_too_short_for_a_signal_give_zero(length):
    assert signals(walk(0, length))["prediction_residual"] == 0


def test_wrong_shapes_are_named():
    with pytest.raises(gp.GeoPhysError, match=r"\[\.\.\., T, D\]"):
        gp.signals(np.zeros(4))
    with pytest.raises(gp.GeoPhysError, match="mask"):
        gp.signals(np.zeros((5, 4)), np.ones(4))


@pytest.mark.parametrize("mask_shape", [None, (12,), (2, 12), (41, 2, 12)])
def test_a_large_batch_in_pieces_gives_what_it_does_whole(monkeypatch, mask_shape):
    random = np.random.default_rng(0)
    z = random.normal(size=(41, 2, 12, 5)).astype(np.float32)
    mask = mask_shape and random.random(mask_shape) < 0.9
    whole = gp.signals(z, mask)
    monkeypatch.setattr("geophys_jax.geometry.signals._PIECE_BYTES", 600)
    chex.assert_trees_all_close(gp.signals(z, mask), whole, rtol=1e-5)
    chex.assert_trees_all_close(jax.jit(lambda: gp.signals(z, mask))(), whole, rtol=1e-5)


@pytest.mark.parametrize(
    "convert", [jnp.asarray, np.asfortranarray, lambda z: z.astype(float), lambda z: z[1:]]
)
def test_pieces_of_any_kind_of_array_give_the_same(monkeypatch, convert):
    z = convert(np.random.default_rng(0).normal(size=(12, 7, 5)).astype(np.float32))
    whole = gp.signals(z)
    monkeypatch.setattr("geophys_jax.geometry.signals._PIECE_BYTES", 200)
    chex.assert_trees_all_close(gp.signals(z), whole, rtol=1e-5)


@pytest.mark.parametrize("speed", [0, 0.04], ids=["nearly static", "nearly straight"])
def test_wide_features_keep_their_accuracy_on_calm_paths(speed):
    random = np.random.default_rng(0)
    line = 1 + speed * np.arange(T)[:, None] * random.standard_normal(1024)
    z = (line + 1e-4 * random.standard_normal(line.shape)).astype(np.float32)
    found, expected = signals(z), by_definition(z)
    assert found.pop("speed_variation") == pytest.approx(expected.pop("speed_variation"), rel=2e-3)
    assert found == pytest.approx(expected, rel=1e-4)
