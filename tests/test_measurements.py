"""Without `quirks`, the wider family behaves as the five signals do."""

import jax
import numpy as np
import pytest

import geophys_jax as gp
from geophys_jax.geometry import routes
from geophys_jax.geometry.measurements import SIGNALS, Measurement, measure
from geophys_jax.geometry.signals import FIVE, STEP_SIGNALS

TOKENS = np.random.default_rng(0).standard_normal((60, 12, 8), np.float32).cumsum(0)


def value(tokens, length=60, **fields):
    arrays = {"mean": tokens.mean(1), "tokens": routes.token_kinematics(tokens, l2=False)}
    return float(measure(Measurement(**fields), jax.device_put(arrays), length))


@pytest.mark.parametrize("signal", FIVE)
def test_the_pooled_route_gives_the_five_signals(signal):
    repeated = TOKENS[np.arange(60) * 2 // 3]
    expected = float(gp.signals(repeated[:40].mean(1))[signal])
    assert value(repeated, 40, signal=signal) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("signal", STEP_SIGNALS)
def test_a_pooled_path_is_the_one_token_case(signal):
    one = TOKENS[:, :1]
    assert value(one, signal=signal, route="tokens") == pytest.approx(value(one, signal=signal))


def test_windows_follow_the_clip_and_not_sixty_slots():
    expected = float(gp.signals(TOKENS[10:20].mean(1))["curvature"])
    assert value(TOKENS, 20, signal="curvature", window="last") == pytest.approx(expected)
    assert np.isnan(value(TOKENS, 20, signal="curvature", window="last", quirks=True))


def test_still_tokens_take_no_places_at_the_top():
    tokens = TOKENS.copy()
    tokens[:, :6] = tokens[0, :6]
    fields = {"signal": "curvature", "route": "tokens", "reduce": "top5"}
    assert value(tokens, **fields) == pytest.approx(value(TOKENS[:, 6:], **fields))
    assert np.isnan(value(tokens, **fields, quirks=True))


@pytest.mark.parametrize("signal", [name for name in SIGNALS if name != "surprise"])
def test_a_frozen_clip_measures_zero(signal):
    assert value(TOKENS[[0] * 60], signal=signal) == pytest.approx(0, abs=1e-6)


def test_a_flat_path_keeps_tiny_steps_and_exact_repeats():
    random = np.random.default_rng(1)
    z = 1 + 1e-3 * random.standard_normal((20, 5000), np.float32).cumsum(0)
    z[8] = z[7]
    small = routes.path_from_products(np.asarray(routes.step_products(z)))
    assert small.shape == (20, 20) and (small[8] == small[7]).all()
    for name, expected in gp.signals(z).items():
        assert gp.signals(small)[name] == pytest.approx(float(expected), rel=2e-3)
