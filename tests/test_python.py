import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image

import geophys_jax as gp
from geophys_jax.pipeline import guidance
from geophys_jax.video.sampling import Sampling
from perf.pytorch import torch
from tests.support import clip, frames, read_json

VIDEO = frames(0, 8)
FORMS = {
    "float32": lambda v: (v / 255).astype(np.float32),
    "float16": lambda v: (v / 255).astype(np.float16),
    "jax": jnp.asarray,
    "torch": torch.from_numpy,
    "torch with a gradient": lambda v: (torch.from_numpy(v) / 255).requires_grad_(),
    "strided": lambda v: np.ascontiguousarray(v.transpose(3, 0, 1, 2)).transpose(1, 2, 3, 0),
    "list of arrays": list,
    "PIL": lambda v: [Image.fromarray(frame).convert("RGBA") for frame in v],
}


@pytest.mark.parametrize("form", FORMS)
def test_what_generators_return_scores_the_same(scorer, form):
    expected, given = scorer.score([VIDEO])[0].score, FORMS[form](VIDEO)
    assert scorer.score([given])[0].score == pytest.approx(expected, rel=1e-3)
    assert scorer.score(given)[0].score == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("dtype", [jnp.uint8, jnp.float32])
def test_the_road_for_frames_on_an_accelerator_gives_the_same(scorer, dtype):
    video = frames(0, 9)[[0, 1, 2, 2, 3, 4, 5, 6, 7]]
    resident = jnp.asarray(video if dtype == jnp.uint8 else video / 255, dtype)
    host, device = scorer.results(
        [video] * 2, scorer.pipeline.run([video, resident], [Sampling()] * 2)
    )
    assert device.signals == pytest.approx(host.signals, rel=1e-3)
    assert device.motion == pytest.approx(host.motion, abs=0.01)
    assert device.curves["speed"][3] == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (VIDEO.transpose(0, 3, 1, 2), r"\[T, 3, H, W\]"),
        (VIDEO.transpose(3, 0, 1, 2), r"\[3, T, H, W\]"),
        (VIDEO[..., :1], "layout"),
        (VIDEO / 127.5 - 1, r"-1\.\.1"),
        (VIDEO.astype(np.float32), r"0\.\.255"),
        (VIDEO.astype(int), "int64"),
        ([VIDEO[0], VIDEO[1, :20]], "same size"),
        (3, "not int"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_ambiguous_layout_or_range_is_refused_by_name(scorer, given, message):
    with pytest.raises(gp.GeoPhysError, match=message):
        scorer.score([given])


def test_a_candidate_of_nans_fails_alone(scorer):
    results = scorer.score(np.stack([VIDEO / 255, np.full(VIDEO.shape, np.nan)]))
    assert [result.status for result in results] == ["ok", "non_finite"]


def test_compare_flips_ties_and_refuses_to_guess(cheap, tmp_path):
    a, b = clip(tmp_path / "a.mp4"), frames(1)
    forwards, backwards = gp.compare(a, b, **cheap), gp.compare(b, str(a), **cheap)
    assert forwards.implausible == np.argmax([result.score for result in forwards.scores])
    assert backwards.implausible == 1 - forwards.implausible
    assert 0 < forwards.margin == pytest.approx(backwards.margin, rel=1e-2)
    assert forwards.confidence is None
    assert gp.compare(a, a, **cheap).implausible is None
    with pytest.raises(gp.VideoError, match="no such file"):
        gp.compare(a, tmp_path / "gone.mp4", **cheap)


def test_one_frame_more_does_not_change_the_time_step_of_one_side(scorer):
    video = frames(0, 61)
    verdict = scorer.compare(video[:60], video)
    assert [result.info.stride for result in verdict.scores] == [2, 2] and verdict.margin < 0.1


def test_a_running_score_ends_at_the_whole_clips(scorer):
    video = frames(0, 70)
    video[6:9] = video[6]  # A repeat across two feeds.
    feed = scorer.running(total_frames=70)
    results = [feed(chunk) for chunk in np.split(video, [3, 7, 8, 30])]
    assert [result.status for result in results] == ["too_short", "ok", "ok", "ok", "ok"]
    assert results[3].score == pytest.approx(scorer.score([video[:30:2]])[0].score, rel=1e-3)
    assert results[4].signals == pytest.approx(scorer.score([video])[0].signals, rel=1e-3)
    with pytest.raises(gp.GeoPhysError, match="of 70"):
        feed(video[:1])
    diverged = scorer.running(total_frames=8)
    feeds = (np.full(VIDEO[:4].shape, np.nan), VIDEO[4:])
    assert [diverged(chunk).status for chunk in feeds] == ["non_finite"] * 2


@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_the_differentiable_score(cheap, precision, monkeypatch):
    scorer = gp.Scorer(**cheap | {"precision": precision})
    video = jnp.asarray(VIDEO[:5] / 255)
    value_and_gradient = jax.value_and_grad(scorer.differentiable())
    value, gradient = value_and_gradient(video)
    assert float(value) == pytest.approx(scorer.score([video])[0].score, rel=1e-2)
    assert np.isfinite(value_and_gradient(video[jnp.zeros(5, int)])[1]).all()
    assert np.isnan(value_and_gradient(2 * video - 1)[0])

    # Finite differences need a smooth function, so take away the rounding to 8 bits.
    monkeypatch.setattr(guidance, "_round_forwards", lambda x: x)
    smooth = gp.Scorer(**cheap).differentiable()
    step = 1e-3 * gradient / jnp.sum(gradient**2)
    assert float(smooth(video + step) - smooth(video - step)) == pytest.approx(2e-3, rel=0.1)


@pytest.mark.real_weights
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("auto", 2e-2)])
@pytest.mark.parametrize("model", ["dinov2-small block 6", "dinov2-large block 12"])
def test_the_five_signals_of_real_clips(shared, model, precision, tolerance):
    expected = read_json(shared / "reference" / "five_signals.json")[model]
    paths = [shared / "data" / name for name in expected]
    results = gp.score(paths, backbone=model.split()[0], precision=precision)
    for result, signals in zip(results, expected.values(), strict=True):
        assert result.signals == pytest.approx(signals, rel=tolerance)


def test_compiled_code_is_kept_without_changing_the_callers_settings(cheap, tmp_path):
    options = cheap | {"weights_dir": str(cheap["weights_dir"]), "cache_dir": "c"}
    script = (
        "import jax, numpy, geophys_jax as gp\n"
        "before = dict(jax.config.values)\n"
        f"scorer = gp.Scorer(**{options})\n"
        "assert scorer.score(numpy.zeros((4, 8, 8, 3), 'uint8'))[0].ok\n"
        "assert jax.config.values == before"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert list(tmp_path.glob("c/compiled/*_encode*"))
