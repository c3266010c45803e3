"""The amount of motion, and the guard that rests on it."""

import numpy as np
import pytest

from geophys_jax.benchmarks.demo import write_video
from geophys_jax.decision import pools
from geophys_jax.video import motion
from tests import scenes
from tests.support import read_clip

TIMES = np.linspace(0, 1, scenes.COUNT)


def describe(clip):
    thumbnails = np.stack(list(map(motion.thumbnail, clip)))
    return motion.amount_of_motion(thumbnails), motion.manner(thumbnails)


def tiers(*described):
    amounts, manners = zip(*described, strict=True)
    return pools.tiers(np.array(amounts), manners)


@pytest.fixture(scope="module")
def decoys():
    return {name: describe(clip) for name, clip in scenes.decoys(seed=5).items()}


@pytest.fixture(scope="module")
def ball():
    return scenes.ball(seed=5)


def test_the_amount_is_about_the_distance_covered():
    for reach in (0.1, 0.3, 1):
        amount, _ = describe(scenes.ball(reach * TIMES, seed=5, lift=0))
        assert 0.5 < amount / (0.8 * reach) < 1.5


def test_one_mover_outweighs_any_number_of_decoys(ball, decoys):
    found = dict(zip(["ball", *decoys], tiers(describe(ball), *decoys.values()), strict=True))
    assert found == {
        "ball": "",
        **dict.fromkeys(("frozen", "grain", "fade", "flicker", "jitter"), "frozen"),
        **dict.fromkeys(("black", "grey noise"), "blank"),
        **dict.fromkeys(("slow motion", "freezes"), "barely_moving"),
    }
    assert tiers(describe(ball), *[decoys["slow motion"]] * 15) == [""] + ["barely_moving"] * 15


def test_codec_noise_is_not_motion(ball, tmp_path):
    write_video(tmp_path / "still.mp4", scenes.grainy(scenes.frozen(ball), 6))
    assert read_clip(tmp_path / "still.mp4").info.motion == 0


@pytest.mark.parametrize(
    "make",
    [
        lambda: scenes.ball(seed=5, radius=4),
        lambda: scenes.grainy(0.1 * scenes.ball(seed=5), 3),
        lambda: scenes.lit(scenes.ball(seed=5), 1 - 0.8 * TIMES),
        lambda: scenes.settling(seed=5),
    ],
    ids=["small", "dark", "fading", "settling"],
)
def test_modest_but_real_motion_is_not_held_back(make):
    lively = describe(scenes.ball(seed=5, radius=40))
    assert tiers(describe(make()), lively) == ["", ""]


def test_a_shaking_or_shuffled_candidate_does_not_make_calm_ones_static(ball, decoys):
    calm = describe(scenes.ball(TIMES / 8, seed=5))
    shuffled = np.random.default_rng(0).permutation(ball)
    for wild in (scenes.shaken(ball, 12), shuffled):
        assert tiers(calm, calm, describe(wild), decoys["grain"]) == ["", "", "", "frozen"]


@pytest.mark.parametrize("length", [8, 40])
def test_noise_and_flipping_are_ranked_behind_a_calm_clip(ball, decoys, length):
    calm = describe(scenes.ball(TIMES / 8, seed=5))
    coarse = np.random.default_rng(0).integers(0, 256, (length, 28, 28, 3), np.uint8)
    for junk in (coarse.repeat(8, 1).repeat(8, 2), ball[[0, 20] * (length // 2)]):
        assert tiers(calm, describe(junk), decoys["frozen"]) == ["", "garbled", "frozen"]


def test_a_slow_scene_is_judged_against_itself(decoys):
    assert tiers(decoys["slow motion"], decoys["frozen"]) == ["", "frozen"]
