import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from geophys_jax.errors import GeoPhysError
from geophys_jax.video.sampling import Sampling, pick_frames, without_rounding


@given(st.integers(4, 5000), st.sampled_from([8, 23.976, 24, 29.97, 30, 59.94, 60, 120, 240]))
@example(60, 30)
@example(61, 30)
@example(119, 24)
@example(2000, 240)
def test_the_step_is_constant_and_covers_the_clip(count, fps):
    decimals = 2 if fps <= 30 else 3  # As GIF and Matroska round them.
    times = without_rounding(np.round(np.arange(count) / fps, decimals))
    kept, _ = pick_frames(times, Sampling())
    assert kept.tolist() == list(range(0, count, -(-count // 60)))


def test_a_change_of_rate_gets_a_step_that_suits_both_rates():
    times = np.concatenate([np.arange(30) / 15, 2 + np.arange(20) / 10])
    kept, step = pick_frames(times, Sampling())
    np.testing.assert_allclose(np.diff(times[kept]), 0.2)
    assert step == pytest.approx(0.2) and times[-1] - times[kept[-1]] < step


def test_a_pause_in_the_timestamps_holds_the_frame():
    times = np.concatenate([np.arange(10), 30 + np.arange(10)]) / 10
    kept, _ = pick_frames(times, Sampling())
    assert kept.tolist() == [*range(10), *[9] * 20, *range(10, 20)]


def test_a_time_range_and_a_step():
    kept, step = pick_frames(np.arange(100) / 10, Sampling(start=3, end=5, step=0.4))
    assert kept.tolist() == [30, 34, 38, 42, 46] and step == pytest.approx(0.4)


@pytest.mark.parametrize("options", [{"start": -1}, {"start": 2, "end": 1}, {"fps": 0}])
def test_impossible_settings_are_refused(options):
    with pytest.raises(GeoPhysError):
        Sampling(**options)
