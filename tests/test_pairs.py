import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from geophys_jax.decision import pairs, recipes
from geophys_jax.decision.presets import VOTES

PAPER = recipes.resolve("paper")
values = arrays(float, (2, 7, 4), elements=st.sampled_from([0, 0.5, 1, 2, 3.7, np.nan]))


def with_scales(*scales, **changes):
    members = [dataclasses.replace(m, scale=s) for m, s in zip(PAPER.members, scales, strict=True)]
    return dataclasses.replace(PAPER, members=tuple(members), **changes)


@given(values, st.sampled_from(VOTES), st.sampled_from([1, 7]), arrays(bool, 7))
def test_swapping_any_pairs_flips_only_their_verdicts(both, vote, count, swapped):
    preset = dataclasses.replace(PAPER, vote=vote)
    (a, b), swapped = both[:, :count], swapped[:count, None]
    before = pairs.decide(a, b, preset)
    after = pairs.decide(np.where(swapped, b, a), np.where(swapped, a, b), preset)
    np.testing.assert_array_equal(after.lean, np.where(swapped[:, 0], -1, 1) * before.lean)
    np.testing.assert_array_equal(after.confidence, before.confidence)


@pytest.mark.parametrize("vote", VOTES)
def test_equal_videos_tie(vote):
    same = np.ones((6, 4))
    assert not pairs.decide(same, same, dataclasses.replace(PAPER, vote=vote)).lean.any()


def test_the_majority_and_the_most_confident_can_disagree():
    first, second = np.full((1, 4), 5.0), np.array([[6.0, 6, 6, 4]])
    majority = pairs.decide(first, second, with_scales(1, 1, 2, 0.1))
    loudest = pairs.decide(first, second, with_scales(1, 1, 2, 0.1, vote="most_confident"))
    assert (majority.lean[0], majority.confidence[0]) == (2, 1)
    assert (loudest.lean[0], loudest.confidence[0]) == pytest.approx((-10, 10))


def test_scales_from_a_run_are_the_rms_and_are_not_centred():
    second = np.outer([1, 2, 3, 4, 5], [1, 10, 100, 1000.0])
    verdicts = pairs.decide(np.zeros_like(second), second, PAPER)
    assert verdicts.scales == "run" and (verdicts.lean > 0).all()
    np.testing.assert_allclose(verdicts.confidence, np.arange(1, 6) / np.sqrt(11))


def test_a_lone_pair_has_a_verdict_but_no_confidence_and_units_do_not_matter():
    first, second = np.array([[1, 1, 1000, 1000.0]]), np.array([[2, 2, 990, 990.0]])
    verdicts = pairs.decide(first, second, PAPER)
    assert verdicts.lean[0] > 0 and np.isnan(verdicts.confidence[0])
