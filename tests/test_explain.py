import html
import json
import os
import re

import av
import cv2
import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from PIL import Image

import geophys_jax as gp
from geophys_jax import explaining, moments
from geophys_jax.backbones import registry, transformer
from geophys_jax.benchmarks.demo import write_video
from geophys_jax.cli import explain
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.report import score_rows, stills
from perf import synthetic
from tests.browser import chromium, opened  # noqa: F401
from tests.support import ROOT, clip, frames, long_clip, read_csv

# ruff: noqa: F811

HOSTILE = "<img src=x onerror=alert(1)>\"'&$\\frac$ {{7*7}}" + os.fsdecode(b"\xff") + ".mp4"
GREY_ON_SCREEN = """() => [...document.querySelectorAll(".video")].map((card) => {
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(card.querySelector(".screen canvas"), -20, -20);
    const number = Number(card.querySelector("output").textContent.split("frame ")[1]);
    return [copy.getImageData(0, 0, 1, 1).data[1], number];
})"""


def counting(count=24, flash=None):
    """Frame t has the grey 40 + 6 t. In frame `flash`, the lower right corner is red."""
    video = np.broadcast_to((40 + 6 * np.arange(count))[:, None, None, None], (count, 64, 96, 3))
    video = video.astype(np.uint8)
    if flash is not None:
        video[flash, 48:, 72:] = 255, 0, 0
    return video


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def test_the_page_plays_in_step_and_answers_clicks_and_keys(chromium, cheap, tmp_path):
    explanation = gp.explain(counting(), counting(flash=15), **cheap, fps=12)
    explanation.save(tmp_path / "report.html")

    def shown():
        """The frame's number, once both pictures are seen to be that frame."""
        (grey, number), (other_grey, other) = page.evaluate(GREY_ON_SCREEN)
        assert number == other and [grey, other_grey] == pytest.approx([40 + 6 * number] * 2, abs=2)
        return number

    def picture(selector):
        return page.locator(selector).last.evaluate("canvas => canvas.toDataURL()")

    with opened(chromium, tmp_path / "report.html") as page:
        page.locator(".video").last.locator(".moments button").first.click()
        assert shown() == 15
        value = float(page.locator(".values").first.locator("b").last.inner_text())
        assert value == pytest.approx(explanation.videos[1].moments[0].value, rel=0.01)
        with_heat, path = picture(".screen canvas"), picture("#path")
        page.keyboard.press("h")
        assert picture(".screen canvas") != with_heat and not page.is_checked("#heat")
        for key, frame in [("ArrowRight", 16), ("End", 23), ("ArrowLeft", 22), ("Home", 0)]:
            page.keyboard.press(key)
            assert shown() == frame
        assert picture("#path") != path

        page.keyboard.press("Space")
        page.wait_for_function(f"() => ({GREY_ON_SCREEN})()[0][1] > 3")
        shown()
        page.click("#play")
        paused = shown()
        page.wait_for_timeout(250)
        assert shown() == paused

        box = page.locator(".curve canvas").first.bounding_box()
        page.mouse.move(box["x"] + 44, box["y"] + 30)
        page.mouse.down()
        assert shown() == 0
        page.mouse.move(box["x"] + 44 + (box["width"] - 54) * 10 / 23, box["y"] + 30)
        page.mouse.up()
        assert shown() == 10


def test_the_command_with_awkward_names_on_a_phone(chromium, cheap_flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=cmd.mp4", f"</script><script>alert(1)</script>/{HOSTILE}"]
    for seed, name in enumerate(names):
        os.renames(clip(tmp_path / "made.mp4", seed), name)
    assert explain.main([*names, "<b>.mp4", *cheap_flags, "--out=out"]) == 2
    out = tmp_path / "out"
    rows = read_csv(out / "moments.csv")
    assert (rows[0]["video"], rows[-1]["status"]) == ("'=cmd.mp4", "missing")
    assert float(rows[0]["seconds"]) == pytest.approx(int(rows[0]["frame"]) / 24, abs=1e-3)
    assert (out / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(out / "figure.png").width > 1000
    with opened(chromium, out / "report.html", 360, 740) as page:
        as_text = [name.replace("\udcff", "\\udcff") for name in names]
        assert page.locator(".video .name").all_inner_texts() == as_text
        assert "<b>.mp4" in page.inner_text("#failures") and not page.locator("img").count()


def test_a_long_video_keeps_the_stretch_that_matters(chromium, cheap, tmp_path, monkeypatch):
    monkeypatch.setattr(explaining, "_FRAMES_OF_ONE", 60)
    monkeypatch.setattr("geophys_jax.report.explain_page._MOST_STRETCHES", 20)
    video = long_clip(tmp_path / "long.avi", 2400, flash=1800, held=400)
    explanation = gp.explain(video, **cheap)
    (account,) = explanation.videos
    assert (account.moments[0].frame, account.moments[0].seconds) == (1800, 75)
    assert {0, 1792, 1800, 1808} <= account.stills.keys() and len(account.stills) <= 60
    speed = data_of(explanation.html())["videos"][0]["curves"]["speed"]
    assert len(speed) <= 140 < len(account.path)
    assert sum(map(bool, speed)) == np.sum(account.result.curves["speed"] > 0)
    explanation.save(tmp_path / "report.html")
    with opened(chromium, tmp_path / "report.html") as page:
        assert page.inner_text("output") == "75.00 s · frame 1800"
        page.check("#zoom")
        page.click("#play")
        page.wait_for_function(f"() => ({GREY_ON_SCREEN})()[0][1] > 1900")


def test_the_default_and_the_documented_examples(chromium, random_weights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip(tmp_path / "a.mp4", 1, count=8)
    clip(tmp_path / "b.mp4", 2, count=8)
    scorer = gp.Scorer(weights_dir=random_weights, precision="float32")
    monkeypatch.setattr("geophys_jax.shortcuts._scorer", lambda options: scorer)
    names = {}
    for example in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/explain.md").read_text("utf-8"), re.DOTALL
    ):
        exec(example, names)
    for account in names["why"].videos:
        (alone,) = scorer.score(account.result.video)
        assert account.result.score == pytest.approx(alone.score, rel=1e-3)
        assert account.moments[0].value == account.result.curves["surprise"].max()
        assert np.isfinite(account.rings[account.moments[0].step]).all()
    with opened(chromium, tmp_path / "why.html") as page:
        assert page.locator(".call").count() == 2
        assert page.locator(".curve b").first.inner_text() == "Surprise"


def test_the_heat_is_where_the_fault_is_and_the_row_says_when(scorer):
    (account,) = scorer.explain(counting(flash=9)).videos
    moment = account.moments[0]
    row, column = np.unravel_index(account.heat[moment.step].argmax(), account.heat.shape[1:])
    assert moment.frame == 9 and row >= 12 and column >= 12
    cells = score_rows.row(account.result, None)
    assert cells["suspicious_frame"] == 9 and np.isnan(cells["suspicious_seconds"])
    assert list(cells) == list(score_rows.example(scorer.preset))
    assert list(cells)[-3:] == ["step_seconds", "suspicious_seconds", "suspicious_frame"]


def test_a_preset_of_several_paths_with_a_video_model(tmp_path, monkeypatch):
    for name, video in [("vjepa2-large", True), ("dinov3-small", False)]:
        config = transformer.ViTConfig(24, 1, 2, patch=16, size=64, registers=0 if video else 4)
        monkeypatch.setitem(
            registry.BACKBONES, name, registry.transformer(name, config, video=video)
        )
        synthetic.port_random_weights(name, tmp_path)
    members = (
        Member("vjepa2-large", "1", Measurement("curvature"), prep="hf"),
        Member("dinov3-small", "1", Measurement("jerk", route="tokens")),
    )
    scorer = gp.Scorer(Preset("mixed", members), weights_dir=tmp_path, fps=10, window=6)
    video = counting(1).repeat(131, axis=0)
    video[100, 24:40, 40:56] = 255
    (result,) = scorer.score([video])
    assert len(result.windows) == 3 and list(result.curves) == ["relative_acceleration"]
    assert (result.suspicious_frame, result.suspicious_seconds) == (100, 10)
    explanation = scorer.explain(video)
    (account,) = explanation.videos
    assert account.moments[0].frame == 100 and account.heat.shape == (131, 4, 4)
    assert account.heat[100].max() > 100 * account.heat[50].max()
    assert account.box == pytest.approx((23 / 110, 4 / 73, 64 / 110, 64 / 73))
    assert data_of(explanation.html())["curves"][:2] == ["relative_acceleration", "acceleration"]


def test_videos_of_two_rates_are_explained_at_the_step_that_compares_them(scorer, tmp_path):
    pair = clip(tmp_path / "a.mp4", 1, 8, fps=12), clip(tmp_path / "b.mp4", 2, 16, fps=24)
    explanation, verdict = scorer.explain(*pair), scorer.compare(*pair)
    assert [a.result.score for a in explanation.videos] == [s.score for s in verdict.scores]
    assert explanation.comparison.implausible == verdict.implausible
    assert explanation.videos[1].result.frames == list(range(0, 16, 2))
    assert list(explanation.videos[1].stills) == list(range(15))


def test_a_frozen_clip_has_no_moment_and_results_show_in_a_notebook(scorer):
    explanation = scorer.explain(counting(1).repeat(4, axis=0))
    assert explanation.videos[0].moments == []
    assert explanation.videos[0].result.suspicious_frame is None
    inside = re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"></iframe>', explanation._repr_html_())
    assert html.unescape(inside[1]) == explanation.html()
    assert explanation.plot()._repr_png_().startswith(b"\x89PNG")
    pair = scorer.compare(frames(0, 6), frames(1, 6))
    for line, result in zip(pair.plot().axes[0].lines, pair.scores, strict=True):
        np.testing.assert_array_equal(line.get_ydata(), result.curves["acceleration"])
    picks = scorer.best_of([frames(0, 6), frames(1, 6), frames(1, 2)])
    widths = [bar.get_width() for bar in picks.plot().axes[0].patches]
    assert widths == [picks.scores[i].score for i in picks.ranking]


def test_mistakes_are_named(scorer, tmp_path):
    with pytest.raises(gp.VideoError, match="no such file"):
        scorer.explain(tmp_path / "typo.mp4")
    with pytest.raises(gp.GeoPhysError, match="1 to 16 videos, not 17"):
        scorer.explain([tmp_path / "a.mp4"] * 17)
    with pytest.raises(gp.GeoPhysError, match="Unknown suffix"):
        scorer.explain(frames(0, 4)).save(tmp_path / "report.txt")
    with pytest.raises(gp.VideoError, match="no curves"):
        scorer.score([frames(0, 2)])[0].plot()


@pytest.mark.parametrize("kind", ["libx265", "prores", "gif", "folder", "floats"])
def test_any_input_gives_the_right_frames(kind, tmp_path):
    video = counting(8)
    if kind == "floats":
        source = video / 255
    elif kind == "folder":
        for t, frame in enumerate(video):
            cv2.imwrite(str((source := tmp_path) / f"{t + 7}.png"), frame)
    elif kind == "gif":
        first, *rest = map(Image.fromarray, video)
        first.save(source := tmp_path / "a.gif", save_all=True, append_images=rest, duration=50)
    else:
        with av.open(source := tmp_path / "a.mov", "w") as file:
            stream = file.add_stream(kind, 24, width=96, height=64)
            stream.pix_fmt = "yuv422p10le" if kind == "prores" else "yuv420p"
            for frame in [*(av.VideoFrame.from_ndarray(f, "rgb24") for f in video), None]:
                file.mux(stream.encode(frame))
    found = {n: stills.decoded(jpeg) for n, jpeg in stills.of_video(source, [2, 5], 560).items()}
    assert {n: f.mean() for n, f in found.items()} == pytest.approx({2: 52, 5: 70}, abs=2.5)
    assert found[2].shape == (64, 96, 3)


def test_a_frame_is_small_however_large_or_noisy(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (1, 560, 560, 3), np.uint8)
    write_video(tmp_path / "4k.mp4", frames(0, 1, 2160, 3840), 24)
    for video in (noise, tmp_path / "4k.mp4"):
        jpeg = stills.of_video(video, [0], 560)[0]
        assert len(jpeg) < 32_000 and stills.decoded(jpeg).shape[1] == 560


@hypothesis.given(st.integers(4, 5000), st.integers(1, 9), st.integers(60, 300), st.randoms())
def test_the_frames_on_show_fit_the_budget_and_hold_each_moment(count, stride, most, random):
    kept, curve = range(5, 5 + count * stride, stride), [random.random() for _ in range(9)]
    curve = np.interp(range(count), np.linspace(0, count, 9), curve) + 1
    steps = moments.peaks(curve, 4)
    shown = moments.frames_to_show(kept, steps, most)
    assert steps[0] == curve.argmax() and np.all(np.diff(sorted(steps)) > 4)
    assert len(shown) <= most and {kept[s] for s in (0, -1, *steps)} <= set(shown)
