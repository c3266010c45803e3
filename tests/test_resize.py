import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from geophys_jax.video import device_resize
from geophys_jax.video.resize import View, resize

VIEWS = [View("direct", 224), View("hf", 224), View("direct", 30)]


def by_pillow(frame, view):
    height, width, top, left = view.box(*frame.shape[:2])
    whole = Image.fromarray(frame).resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(whole)[top : top + view.size, left : left + view.size]


def pictures(height, width):
    """Noise, edges that overshoot 0..255, and stripes and ramps whose means fall on a half."""
    random, (y, x) = np.random.default_rng(0), np.mgrid[:height, :width]
    yield random.integers(0, 256, (height, width, 3), np.uint8)
    yield 255 * random.integers(0, 2, (height, width, 3), np.uint8)
    yield np.stack([x % 2 * 255, (x + y) % 256, 254 + y % 2], axis=-1).astype(np.uint8)


def check(height, width, views):
    for frame in pictures(height, width):
        for view, found in zip(views, resize(frame, views), strict=True):
            np.testing.assert_array_equal(found, by_pillow(frame, view))


@pytest.mark.parametrize(
    "shape",
    [
        (512, 512),
        (448, 448),
        (576, 1024),
        (1280, 720),
        (1080, 1920),
        (224, 500),
        (256, 256),
        (1, 1),
    ],
    ids=str,
)
def test_usual_sizes_give_pillows_pixels_exactly(shape):
    check(*shape, VIEWS)


@pytest.mark.parametrize("shape", [(4, 8192), (8192, 4)], ids=str)
def test_slivers_give_pillows_pixels_exactly(shape):
    check(*shape, VIEWS[:1])


@given(st.integers(20, 500), st.integers(20, 500), st.sampled_from(VIEWS))
def test_any_size_gives_pillows_pixels_exactly(height, width, view):
    check(height, width, [view])


def test_a_tall_frame_on_the_device_takes_its_passes_in_pillows_order():
    frame = next(pictures(600, 100))
    error = device_resize.resize(jnp.asarray(frame[None]), VIEWS[0])[0] - by_pillow(frame, VIEWS[0])
    assert np.abs(error).max() <= 1 and np.mean(error != 0) < 1e-3


@pytest.mark.parametrize(
    "store",
    [
        lambda x: np.moveaxis(np.moveaxis(x, 2, 0).copy(), 0, 2),
        np.asfortranarray,
        lambda x: x[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        lambda x: np.pad(x, ((0, 0), (0, 5), (0, 1)))[:, :-5, :3],
    ],
    ids=["planes", "columns", "backwards", "cropped"],
)
def test_the_layout_in_memory_has_no_effect(store):
    frame = next(pictures(60, 300))
    expected = by_pillow(frame, VIEWS[0])
    np.testing.assert_array_equal(resize(store(frame), VIEWS)[0], expected)
    np.testing.assert_array_equal(resize(store(frame), VIEWS, bgr=True)[0], expected[..., ::-1])
