import json

import numpy as np
import pytest

from geophys_jax.decision import preset_files, recipes
from geophys_jax.errors import GeoPhysError

MEMBER = {"backbone": "dinov2-small", "layer": 6, "signal": "curvature"}


def test_the_papers_recipe():
    assert recipes.resolve("paper").member_names == [
        "dinov2-large_12_angle_consistency",
        "dinov3-large_18_angle_consistency",
        "cornet-s_IT_speed_variation",
        "vonenet_vone_block_acceleration",
    ]
    assert recipes.resolve("paper", dataset="intphys2").members[2].layer == "V1"
    assert recipes.resolve(backbone="CORnet-S", layer="v4").members[0].layer == "V4"


def test_a_score_without_scales_does_not_depend_on_units():
    preset, units = recipes.resolve("paper"), np.array([1, 1e3, 1e-3, 7])
    a, b = np.array([1.0, 2, 3, 4]), np.array([2.0, 1, 5, 3])
    ratio = preset.score(a) / preset.score(b)
    assert preset.score(a * units) / preset.score(b * units) == pytest.approx(ratio)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_preset_survives_its_file(tmp_path, encoding):
    preset, path = recipes.resolve("paper"), tmp_path / "preset.json"
    path.write_text(json.dumps(preset_files.to_json(preset)), encoding)
    assert recipes.resolve(path) == preset


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid"),
        ([], "JSON object"),
        ({"members": [MEMBER]}, "format_version"),
        ({"format_version": 99, "members": [MEMBER]}, "99"),
        ({"format_version": 1, "members": []}, "at least one"),
        ({"format_version": 1, "members": [MEMBER | {"windw": "mid"}]}, "windw"),
        ({"format_version": 1, "members": [MEMBER | {"scale": 0}]}, "scale"),
        ({"format_version": 1, "members": [MEMBER | {"normalise": "false"}]}, "true or false"),
        ({"format_version": 1, "members": [MEMBER, MEMBER | {"scale": 1}]}, "every member"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    path = tmp_path / "preset.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(GeoPhysError, match=message):
        recipes.resolve(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "papr"}, "papr"),
        ({"preset": "paper", "backbone": "vonenet"}, "not both"),
        ({"layer": 3}, "needs a backbone"),
        ({"backbone": "dinov2"}, "dinov2-small"),
        ({"backbone": "dinov2-small", "layer": 13}, "11, 12"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(GeoPhysError, match=message):
        recipes.resolve(**options)
