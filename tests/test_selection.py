import itertools

import numpy as np
import pytest

import geophys_jax as gp
from geophys_jax import selection
from geophys_jax.benchmarks.demo import write_video
from geophys_jax.decision import agreement, recipes
from geophys_jax.results import VideoScore
from geophys_jax.selection import Rules
from geophys_jax.video import clips, common_step, windows
from geophys_jax.video.sampling import Sampling
from tests import scenes
from tests.support import frames, read_clip

PRESET = recipes.resolve(backbone="dinov2-small")


def result(score, motion=1.0, fingerprint=None):
    info = clips.ClipInfo([], 0, None, 1, motion)
    content = fingerprint or str(score)
    return VideoScore("", "ok", score, measurements={"m": score}, info=info, fingerprint=content)


def select(pool, scores=None, courses=(), **options):
    rules = Rules(**options)
    return selection.select(pool, PRESET, rules, rules.oriented(scores, len(pool)), courses)


def test_ranks_and_margins():
    ranked = select([result(3), VideoScore("", "corrupt"), result(0, 0), result(1), result(7)])
    assert (ranked.index, ranked.ranking, ranked.held_back) == (3, [3, 0, 4, 2], {2: "frozen"})
    assert (ranked.margin, ranked.margins) == (2, {3: 2, 0: -2, 4: -6})


def test_the_guard_can_be_turned_off_and_a_static_pool_still_has_a_pick():
    assert select([result(3), result(0, 0)], guard=False).index == 1
    static = select([result(3, 0), result(2, 0)])
    assert (static.index, static.held_back) == (1, {0: "frozen", 1: "frozen"})


def test_ties_go_by_content_in_any_order():
    pool = [result(1, fingerprint=content) for content in "bac"]
    for order in itertools.permutations(pool):
        assert [order[i].fingerprint for i in select(order).ranking] == list("abc")


def test_outside_scores_are_fused_by_rank():
    pool = [result(1), result(2), result(3), result(0, 0)]
    rewards = [0, 1e6, 5, 1e9]
    assert select(pool, rewards, better="higher").ranking == [1, 0, 2, 3]
    assert select(pool, rewards, better="higher", scores_weight=5).ranking == [1, 2, 0, 3]
    assert select(pool, rewards, better="higher", scores_weight=0).ranking == [0, 1, 2, 3]
    assert select(pool, rewards, better="lower").ranking == [0, 1, 2, 3]
    assert select(pool, [None, 1, 2, 0], better="lower").index == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": [1, 2]}, "higher or lower"),
        ({"scores": [1], "better": "lower"}, "1 scores for 2"),
        ({"scores": ["a", 1], "better": "lower"}, "a number for each"),
        ({"better": "lower"}, "none were given"),
        ({"agreement": -1}, "0 or more"),
    ],
)
def test_bad_options_are_refused(scorer, options, message):
    with pytest.raises(gp.GeoPhysError, match=message):
        scorer.best_of([frames(0), frames(1)], **options)


def test_copies_vote_once_and_lengths_may_differ():
    a, b, c, odd = (np.full((n, 1), level) for n, level in ((6, 1.0), (4, 2.0), (6, 4.0), (6, 20)))
    assert agreement.disagreement([a, b, c, odd]) == pytest.approx([3, 2, 3, 18])
    assert agreement.disagreement([odd, odd, odd, a, b, c]) == pytest.approx([18] * 3 + [3, 2, 3])


def test_agreement_puts_the_odd_outcome_last(scorer):
    times = np.linspace(0, 1, 8)
    pool = [scenes.ball(times, radius=30, lift=lift) for lift in (0.5, 0.52, 0.48)]
    pool.append(scenes.shaken(pool[0], 20))
    ranked = scorer.best_of(pool, agreement=10)
    assert max(ranked.disagreement, key=ranked.disagreement.get) == ranked.ranking[-1] == 3


@pytest.mark.parametrize(
    ("videos", "expected"),
    [
        ([(120, 24), (120, 24)], [2, 2]),
        ([(60, 24), (120, 24)], [2, 2]),
        ([(120, 24), (150, 30)], [4, 5]),
        ([(40, 8), (80, 16), (120, 24)], [1, 2, 3]),
        ([(120, 23.976), (120, 24)], [2, 2]),
        ([(48, None), (120, None)], [2, 2]),
        ([(48, None), (120, 24)], [2, 2]),
        ([(48, 24), (48, 24), (6000, 24)], [1, 1, 100]),
    ],
)
def test_strides_meet_at_one_step(videos, expected):
    infos = [
        windows.plan_untimed(count, Sampling(fps=fps, window=np.inf))[0] for count, fps in videos
    ]
    assert common_step.strides(infos) == expected


def test_one_motion_at_two_frame_rates_gets_one_score(scorer, tmp_path):
    paths = [tmp_path / f"{fps}.mp4" for fps in (8, 24)]
    for path, fps in zip(paths, (8, 24), strict=True):
        write_video(path, scenes.ball(np.arange(2 * fps) / (2 * fps), radius=30), fps)
    assert scorer.score(paths[1:])[0].info.step_seconds == pytest.approx(1 / 24)
    slow, fast = scorer.best_of(paths).scores
    assert slow.info.step_seconds == fast.info.step_seconds == 1 / 8
    assert fast.signals["curvature"] == pytest.approx(slow.signals["curvature"], rel=0.1)


def test_a_candidate_too_short_for_its_pools_step_fails_and_says_why(scorer):
    ranked = scorer.best_of([frames(0, 5), frames(1, 64), frames(2, 64)])
    assert sorted(ranked.ranking) == [1, 2]
    assert ranked.scores[0].status == "too_short" and "of its rivals" in ranked.scores[0].detail


def test_candidates_of_equal_length_are_encoded_once(scorer, monkeypatch):
    read, real = [], clips.read
    monkeypatch.setattr(clips, "read", lambda *args: read.append(1) or real(*args))
    scorer.best_of([frames(seed, 6) for seed in range(3)], agreement=True)
    assert len(read) == 3


def test_nothing_to_pick_from_is_an_error(scorer, tmp_path):
    with pytest.raises(gp.GeoPhysError, match="None was given"):
        scorer.best_of([])
    with pytest.raises(gp.GeoPhysError, match="no such file"):
        scorer.best_of([tmp_path / "absent.mp4"])


@pytest.mark.real_weights
def test_the_plausible_clip_beats_a_planted_violation_and_decoys():
    decoys = scenes.decoys(seed=7)
    pool = [decoys["frozen"], scenes.teleporting(7), decoys["slow motion"], scenes.ball(seed=7)]
    assert gp.best_of(pool).ranking == [3, 1, 2, 0]
    assert gp.best_of(pool[::3], guard=False).index == 0


@pytest.mark.parametrize("scene", ["physics_iq/sample4", "magi/optics"])
def test_a_frozen_copy_of_a_real_clip_is_ranked_last(scorer, shared, scene):
    paths = sorted((shared / "data" / scene).glob("*.mp4"))
    (seen,) = read_clip(paths[0]).pixels.views.values()
    ranked = scorer.best_of([scenes.grainy(scenes.frozen(seen), 4), *paths])
    assert ranked.held_back == {0: "frozen"} and ranked.ranking[-1] == 0
