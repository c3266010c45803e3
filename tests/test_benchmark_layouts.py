import collections
import shutil

import numpy as np
import pytest

from geophys_jax.benchmarks import datasets, intphys2, likephys, pairs_file
from geophys_jax.errors import GeoPhysError
from tests import trees


def count(pairs, column):
    return collections.Counter(pair.columns[column] for pair in pairs)


def open_intphys2(root, split="Main"):
    return datasets.of_benchmark(intphys2.BENCHMARK, split, root)


def edit(path, change):
    path.write_text("\n".join(change(path.read_text().splitlines())) + "\n")


@pytest.fixture
def whole_likephys(tmp_path):
    for name in likephys.published_names():
        trees.touch(tmp_path / "data" / name)
    return tmp_path


def test_a_whole_likephys_has_the_published_counts(whole_likephys):
    dataset = datasets.of_benchmark(likephys.BENCHMARK, "all", whole_likephys)
    pairs = dataset.pairs
    assert (len(dataset.videos), len(pairs), dataset.shortfall) == (920, 800, [])
    assert count(pairs, "domain") == {"rigid": 310, "continuum": 130, "fluid": 240, "optical": 120}
    assert count(pairs, "official")["yes"] == 740
    assert count(pairs, "violation")["temporal_disorder"] == 120
    assert all(p.plausible == p.implausible.with_name("valid_00.mp4") for p in pairs)
    faucet = sorted(scene for scene in count(pairs, "scene") if scene.startswith("faucet"))
    assert (faucet[0], faucet[-1]) == ("faucet/subgroup_006", "faucet/subgroup_015")


def test_gaps_in_likephys_are_named(whole_likephys):
    data = whole_likephys / "data"
    shutil.rmtree(data / "flag_videos")
    shutil.rmtree(data / "faucet_videos/subgroup_015")
    (data / "river_videos/subgroup_002/valid_00.mp4").unlink()
    trees.touch(data / "river_videos/subgroup_002/mine_00.mp4")
    trees.touch(data / "river_videos/subgroup_002/._color_change_00.mp4")
    assert datasets.of_benchmark(likephys.BENCHMARK, "all", data).shortfall == [
        "missing faucet_videos/subgroup_015 (10 videos)",
        "missing flag_videos (80 videos)",
        "missing river_videos/subgroup_002/valid_00.mp4",
        "not part of LikePhys: river_videos/subgroup_002/mine_00.mp4",
    ]


def test_the_official_error_weighs_violations_alike_and_forgives_ties(tmp_path):
    kinds = ["a", "a", "a", "b"]
    pairs = [pairs_file.Pair(tmp_path, tmp_path, {"scenario": "s", "violation": k}) for k in kinds]
    assert likephys.official_error(pairs, np.array([1, 0.5, 0, 0])) == pytest.approx(2 / 3)


def test_intphys2_pairs_by_scene_and_number_in_any_row_order(tmp_path):
    pairs = open_intphys2(trees.intphys2(tmp_path, write=trees.touch)).pairs
    assert [(p.plausible.stem, p.implausible.stem) for p in pairs] == [
        (trees.name_of(scene, f"{k}_Possible", 0), trees.name_of(scene, f"{k}_Impossible", 0))
        for scene in sorted(trees.SCENES)
        for k in (1, 2)
    ]
    assert count(pairs, "scene") == {"216": 2, "216_0": 2, "2160": 2}
    assert count(pairs, "condition") == {"permanence": 2, "continuity": 2, "solidity": 2}
    assert count(pairs, "occluder") == {"None": 6}
    assert count(pairs, "difficulty")["Unknown"] == 2
    assert open_intphys2(trees.intphys2(tmp_path, write=trees.touch, order=1)).pairs == pairs
    assert open_intphys2(tmp_path / "Main").pairs == pairs


def test_older_metadata_gives_the_same_pairs(tmp_path):
    pairs = open_intphys2(trees.intphys2(tmp_path, write=trees.touch)).pairs

    def older(lines):
        rows = [line.replace("file_name", "filename").split(",") for line in lines]
        return [",".join([row[0], *row[2:-2]]) for row in rows]

    edit(tmp_path / "Main/metadata.csv", older)
    assert open_intphys2(tmp_path).pairs == pairs


def test_real_metadata(shared, tmp_path):
    (tmp_path / "metadata.csv").symlink_to(shared / "data/intphys2_metadata_excerpt.csv")
    dataset = open_intphys2(tmp_path)
    assert len(dataset.pairs) == 12
    first = dataset.pairs[0]
    assert (first.plausible.name[:8], first.implausible.name[:8]) == ("083861b1", "56c044c7")


def test_a_whole_main_split_lacks_nothing(tmp_path):
    conditions = ["solidity"] * 73 + ["permanence", "immutability", "continuity"] * 60
    scenes = {str(i): ("Box", c, "Egypt_0", "Hard", "Moving") for i, c in enumerate(conditions)}
    dataset = open_intphys2(trees.intphys2(tmp_path, scenes=scenes, write=trees.touch))
    assert (len(dataset.pairs), dataset.shortfall) == (506, [])


def test_gaps_in_intphys2_are_named_and_their_pairs_kept(tmp_path):
    trees.intphys2(tmp_path, write=trees.touch)
    unlisted, absent = (
        trees.name_of("216_0", "2_Possible", 0),
        trees.name_of("216", "1_Possible", 0),
    )
    edit(tmp_path / "Main/metadata.csv", lambda lines: [x for x in lines if unlisted not in x])
    (tmp_path / f"Main/Videos/{absent}.mp4").unlink()
    dataset = open_intphys2(tmp_path)
    assert len(dataset.pairs) == 6
    assert {
        "11 videos are listed; Main has 1012",
        "0 immutability pairs are listed; Main has 120",
        f"missing Videos/{absent}.mp4",
        "no row for 2_Possible of scene 216_0",
    } <= set(dataset.shortfall)


def test_only_debug_may_repeat_a_type(tmp_path):
    for split in ("Debug", "Main"):
        trees.intphys2(tmp_path, split, renders=3, write=trees.touch)
    debug = open_intphys2(tmp_path, "Debug")
    assert (len(debug.pairs), len(debug.videos)) == (18, 36)
    with pytest.raises(GeoPhysError, match=r"line \d+: scene .* twice"):
        open_intphys2(tmp_path)
    with pytest.raises(GeoPhysError, match="--split=Debug"):
        open_intphys2(tmp_path / "Debug")


@pytest.mark.parametrize("benchmark", datasets.BENCHMARKS.values(), ids=datasets.BENCHMARKS)
def test_a_wrong_folder_is_named(benchmark, tmp_path):
    with pytest.raises(GeoPhysError, match=f"holds no .* of {benchmark.title}"):
        datasets.of_benchmark(benchmark, benchmark.split(None), tmp_path)
    with pytest.raises(GeoPhysError, match="not a folder"):
        datasets.of_benchmark(benchmark, benchmark.split(None), tmp_path / "typo")


@pytest.mark.parametrize(
    "text",
    [
        "plausible,implausible,group\na/é.mp4,a/y.mp4,007\n",
        "\ufeffPlausible;IMPLAUSIBLE; Group\r\n;;\r\na\\é.mp4;a\\y.mp4;007\r\n\r\n",
        'My pairs,,\n\ngroup,implausible,plausible,\n"007", a/y.mp4 ,a/é.mp4,\n',
        "sep=;\nplausible;implausible;group\n./a/é.mp4;a/y.mp4;007",
        "plausible\timplausible\tgroup\ra/é.mp4\ta/y.mp4\t007\r",
    ],
)
def test_pairs_files_as_spreadsheets_save_them(text, tmp_path):
    (tmp_path / "p.csv").write_bytes(text.encode())
    expected = pairs_file.Pair(tmp_path / "a/é.mp4", tmp_path / "a/y.mp4", {"group": "007"})
    assert pairs_file.read_pairs(tmp_path / "p.csv") == [expected]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"good,bad\na,b\n", "no header line with the columns: plausible, implausible"),
        (b"plausible,implausible\n", "lists no pairs"),
        (b"plausible,implausible\na,b\nc,\n", "line 3: no implausible video"),
        (b"plausible,implausible\na,1,b\n", "line 2: more cells"),
        (b"plausible,implausible,Plausible\na,b,c\n", "two columns"),
        (b'plausible,implausible\na,"b\nc,d\n', "quote"),
        (b"plausible,implausible\na,b\0\n", "line 2: a NUL"),
        ("plausible,implausible\né,b\n".encode("cp1252"), "not UTF-8"),
        ("plausible,implausible\na,b\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_pairs_file_gets_its_cause(content, message, tmp_path):
    (tmp_path / "p.csv").write_bytes(content)
    with pytest.raises(GeoPhysError, match=message):
        pairs_file.read_pairs(tmp_path / "p.csv")
