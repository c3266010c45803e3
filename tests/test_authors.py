"""The authors' measurements and rules, against values computed by their program."""

import json
import zlib

import jax
import numpy as np
import pytest

from geophys_jax.decision import authors, fusion, pairs, preset_files
from geophys_jax.errors import GeoPhysError
from geophys_jax.geometry import routes
from geophys_jax.geometry.measurements import measure
from geophys_jax.video.resize import View, resize
from geophys_jax.video.sampling import Sampling, pick_frames
from tests.support import pattern, read_json

MEMBER = {"backbone": "dinov2", "layer": "12", "prep": "direct", "signal": "curv", "agg": "mean"}


@pytest.fixture(scope="module")
def reference(shared):
    return read_json(shared / "reference" / "authors_measurements.json")


def features(video):
    random = np.random.RandomState(100 + video)
    offset, gain, together, own = (
        random.standard_normal(shape) for shape in ((257, 32), (257, 1), (60, 1, 32), (60, 257, 32))
    )
    u = x = 0
    frames = []
    for t in range(60):
        u = 0.5 * u + together[t] + np.exp(0.5 * gain) * own[t]
        x = 0.8 * x + 0.5 * u
        frames.append(offset + 0.5 + x)
    x = np.stack(frames)
    if video == 1:
        x[35:, :129, :16] += 5
    if video == 2:
        x[[20, 41]] = x[[19, 40]]
    if video == 4:
        x[:, 1:8] = x[0, 1:8]
    return x[: 40 if video == 3 else 60].astype(np.float32)


def padded_routes(x):
    tokens = x[:, 1:]
    flat = routes.path_from_products(np.asarray(routes.step_products(tokens.reshape(len(x), -1))))
    arrays = {
        "mean": tokens.mean(1),
        "cls": x[:, 0],
        "flat": np.pad(flat, ((0, 0), (0, 60 - len(x)))),
        "tokens": routes.token_kinematics(tokens, l2=False),
        "tokens_l2": routes.token_kinematics(tokens, l2=True),
    }
    return {k: np.pad(v, [(0, 60 - len(x))] + [(0, 0)] * (v.ndim - 1)) for k, v in arrays.items()}


def test_every_member(reference):
    specs = [authors.to_measurement(member) for member in reference["members"]]
    measure_all = jax.jit(lambda arrays, n: [measure(spec, arrays, n) for spec in specs])
    videos = list(map(features, range(6)))
    found = np.array([measure_all(padded_routes(x), len(x)) for x in videos]).T
    assert len(found) == 64
    for member, values in zip(reference["members"], found, strict=True):
        expected = np.array(member["values"], float)
        np.testing.assert_allclose(values, expected, rtol=1e-4, atol=1e-5, err_msg=str(member))


def test_fusions(reference):
    for case in reference["fusion"]:
        pools = np.array(case["values_member_scenario_candidate"], float).transpose(1, 2, 0)
        for rule, expected in case["results"].items():
            fused = np.array([fusion.fuse(values, rule) for values in pools])
            np.testing.assert_allclose(fused, expected["fused"], rtol=1e-4, atol=1e-5)
            assert fused.argmin(1).tolist() == expected["pick"]


def test_the_cell_vote_but_for_its_bias_to_the_first_video(reference):
    case = reference["pair_vote"]
    layers = {"dinov2": "12", "dinov3": "18", "cornet": "IT"}
    members = [MEMBER | m | {"layer": layers[m["backbone"]]} for m in case["members"]]
    preset = authors.to_preset({"datasets": {"likephys": {"members": members}}}, None)
    second = np.array(case["differences_pair_member"], float)
    lean = pairs.decide(np.zeros_like(second), second, preset).lean
    assert (lean > 0).tolist() == case["second_is_implausible"]
    np.testing.assert_allclose(lean[:5], case["result"][:5], rtol=1e-4)
    # The last four have cells with nothing to say. Theirs vote -1; ours abstain.
    assert lean[5:].tolist() == [2, -2, 0, 0]


def test_frame_sampling(reference):
    for case in reference["frame_sampling"]:
        kept, _ = pick_frames(np.arange(case["frames"]) / 30, Sampling("authors"))
        assert (len(kept), kept[1], kept[-1]) == (case["kept"], case["second"], case["last"])


def test_both_preprocessings_bit_for_bit(reference):
    for case in reference["preprocessing"]["cases"]:
        (image,) = resize(pattern(case["height"], case["width"]), [View(case["prep"], 224)])
        assert zlib.crc32(image.tobytes()) == case["crc32"]


def test_their_file_is_read_as_it_is(shared):
    preset = preset_files.read(shared / "reference" / "geophys_plusplus_physicsiq.json")
    assert (len(preset.members), preset.fusion, preset.sampling) == (28, "sumz_mad", "authors")
    assert all(m.measurement.quirks for m in preset.members)
    assert all(m.noise == (m.backbone == "vonenet") for m in preset.members)


def test_a_detection_file_needs_its_data_set_chosen(tmp_path):
    lists = {n: {"members": [MEMBER | {"scale": s}]} for n, s in (("likephys", 2), ("intphys2", 5))}
    path = tmp_path / "detection.json"
    path.write_text(json.dumps({"method": "GeoPhys", "task": "detection", "datasets": lists}))
    assert preset_files.read(path, "intphys2").scales == pytest.approx([5])
    with pytest.raises(GeoPhysError, match="--dataset"):
        preset_files.read(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"signal": "wobble"}, "wobble"),
        ({"layer": "25"}, "25"),
        ({"agg": "tok", "post": "-"}, "reduction"),
        ({"agg": "tok", "signal": "ar3"}, "pooled"),
        ({"backbone": "cornet", "layer": "IT", "agg": "cls"}, "CLS"),
    ],
)
def test_a_bad_member_is_named(change, message):
    with pytest.raises(GeoPhysError, match=f"member 1: .*{message}"):
        authors.to_preset({"fusion": "rank", "members": [MEMBER, MEMBER | change]}, None)
