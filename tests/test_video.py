import csv
import os
import tracemalloc

import cv2
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image

from geophys_jax import inputs
from geophys_jax.benchmarks.demo import write_video
from geophys_jax.errors import VideoError
from geophys_jax.video import container, device_resize, folders, reading
from geophys_jax.video.decode import VideoFile
from geophys_jax.video.resize import View, resize
from geophys_jax.video.sampling import Sampling
from perf import synthetic
from tests.support import clip, frames, read_clip

VIEW = View("direct", 224)
CODECS = {
    "wmv": "WMV2",
    "m2ts": "mp4v",
    "mp4": "mp4v",
    "mov": "mp4v",
    "mkv": "mp4v",
    "avi": "MJPG",
    "flv": "FLV1",
    "ts": "mp4v",
}


def read(video, workers=1):
    return read_clip(video, [VIEW], workers)


def status(video):
    with pytest.raises(VideoError) as caught:
        read(video)
    return caught.value.status


def encode(path, count=30):
    images = frames(count=count)
    if path.suffix == ".gif":
        first, *rest = map(Image.fromarray, images)
        first.save(path, save_all=True, append_images=rest, duration=40)
        return path
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*CODECS[path.suffix[1:]]), 25, (80, 64)
    )
    for image in images:
        writer.write(image)
    writer.release()
    return path


def write_frames(folder, names, images=None):
    folder.mkdir(parents=True)
    for name, image in zip(names, frames() if images is None else images, strict=False):
        Image.fromarray(image).save(folder / name)
    return folder


@pytest.mark.parametrize("shape", [(406, 720), (224, 224), (101, 57)])
def test_both_resizes_match_pillow(shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    expected = np.asarray(Image.fromarray(image).resize((224, 224), Image.Resampling.BICUBIC))
    np.testing.assert_array_equal(resize(image, [VIEW])[0], expected)
    np.testing.assert_array_equal(resize(image[..., ::-1], [VIEW], bgr=True)[0], expected)
    for view in (VIEW, View("hf", 224)):
        error = device_resize.resize(jnp.asarray(image[None]), view)[0] - resize(image, [view])[0]
        assert np.abs(error).max() <= 1 and np.mean(error != 0) < 1e-3


def test_every_awkward_format_is_read_to_its_true_length(shared):
    with open(shared / "data" / "sources.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["path"].startswith("formats/")]
    assert len(rows) == 12
    for row in rows:
        path = shared / "data" / row["path"]
        if row["frames"] == "1":
            assert status(path) == "too_short"
        else:
            assert read(path).info.total_frames == int(row["frames"]), path


@pytest.mark.parametrize("share", [0.3, 0.7, 0.97])
def test_every_awkward_format_is_refused_when_cut(shared, tmp_path, share):
    for path in (shared / "data" / "formats").iterdir():
        data = path.read_bytes()
        (tmp_path / path.name).write_bytes(data[: int(len(data) * share)])
        assert status(tmp_path / path.name) == "truncated", path


def test_a_download_whose_tail_is_still_zeros_is_refused(shared, tmp_path):
    data = (shared / "data" / "magi" / "fluid" / "baseline.mp4").read_bytes()
    start = data.index(b"mdat")
    stop = start - 4 + int.from_bytes(data[start - 4 : start])
    middle = (start + 3 * stop) // 4
    (tmp_path / "a.mp4").write_bytes(data[:middle] + bytes(stop - middle) + data[stop:])
    assert status(tmp_path / "a.mp4") == "corrupt"


def test_rotation_is_applied(shared):
    file = VideoFile(shared / "data" / "formats" / "nasa_13013_rotated.mp4")
    ((_, frame),) = file.frames({0})
    assert frame.shape == (480, 270, 3)


@pytest.mark.parametrize("suffix", [*CODECS, "gif"])
def test_each_container_is_read_whole_and_refused_when_cut(tmp_path, suffix):
    path = encode(tmp_path / f"a.{suffix}")
    assert read(path).info.frames == list(range(30))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5 | 1])
    assert status(path) == "truncated"


@pytest.mark.parametrize("suffix", ["mkv", "avi", "ts"])
def test_a_hole_in_the_middle_is_refused(tmp_path, suffix):
    data = bytearray(encode(tmp_path / f"a.{suffix}").read_bytes())
    start, stop = len(data) * 5 // 10, len(data) * 7 // 10
    data[start:stop] = bytes(stop - start)
    (tmp_path / f"a.{suffix}").write_bytes(data)
    assert status(tmp_path / f"a.{suffix}") in ("truncated", "corrupt")


def test_a_phones_trailer_is_not_a_truncation(tmp_path):
    path = clip(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes() + b"vendor data that is no box")
    assert not container.is_cut_short(path) and read(path).info.total_frames == 12


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.mp4", b"", "empty"),
        ("a.mp4", b"<html>Not found</html>", "not_a_video"),
        ("a.txt", b"some notes\n" * 2000, "not_a_video"),
    ],
    ids=["empty", "html", "text"],
)
def test_files_that_are_not_videos(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    assert status(tmp_path / name) == expected


@pytest.mark.parametrize("name", ["a:b.mp4", "100%d é.MP4", os.fsdecode(b"caf\xe9.mp4")], ids=ascii)
def test_odd_file_names(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    clip(tmp_path / "plain.mp4").rename(name)
    assert read((tmp_path / name).relative_to(tmp_path)).info.total_frames == 12


def test_a_frame_folder_equals_its_array_with_2_before_10(tmp_path):
    folder = write_frames(tmp_path / "a", [f"cam2_{n}.PNG" for n in range(1, 13)])
    Image.new("RGB", (8, 8)).save(folder / "cover.jpg")
    (folder / "._cam2_1.PNG").write_bytes(b"litter")
    np.testing.assert_array_equal(
        read(folder, 3).pixels.views[VIEW], read(frames()).pixels.views[VIEW]
    )


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("1.png 2.png 3.png 5.png 6.png", "missing_frames"),
        ("0.png 2.png 4.png 5.png", "missing_frames"),
        ("s0_1.png s0_2.png s1_1.png s1_2.png", "ambiguous"),
        ("rgb1.png rgb2.png depth1.png depth2.png", "ambiguous"),
        ("1.png 1.jpg 2.png 2.jpg", "ambiguous"),
        ("1.png 2.png", "too_short"),
        ("", "empty"),
    ],
)
def test_bad_frame_folders(tmp_path, names, expected):
    assert status(write_frames(tmp_path / "a", names.split())) == expected


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_cut_image_fails_its_folder(tmp_path, suffix):
    folder = write_frames(tmp_path / "a", [f"{n}.{suffix}" for n in range(5)])
    data = (folder / f"2.{suffix}").read_bytes()
    (folder / f"2.{suffix}").write_bytes(data[: len(data) * 2 // 3])
    assert status(folder) == "corrupt"


def test_a_stray_image_of_another_size_fails_its_folder(tmp_path):
    folder = write_frames(tmp_path / "a", [f"{n}.png" for n in range(5)])
    Image.new("RGB", (8, 8)).save(folder / "5.png")
    assert status(folder) == "ambiguous"


@pytest.mark.parametrize("suffix", ["webp", "png"])
def test_numbered_animations_are_videos_and_not_frames(tmp_path, suffix):
    paths = [tmp_path / f"sample_{seed}.{suffix}" for seed in range(4)]
    for seed, path in enumerate(paths):
        first, *rest = map(Image.fromarray, frames(seed))
        first.save(path, save_all=True, append_images=rest, duration=40)
    assert folders.find_videos([tmp_path]) == paths
    assert read(paths[0]).info.total_frames == 12
    assert list(map(len, inputs.as_videos(list(map(Image.open, paths))))) == [12] * 4


def test_searching_a_folder(tmp_path):
    videos = [clip(tmp_path / "b2.mp4"), clip(tmp_path / "b10.mp4").rename(tmp_path / "b10.MP4")]
    videos.append(write_frames(tmp_path / "deep" / "frames", ["1.png", "2.png"]))
    for litter in ("notes.txt", "._b2.mp4", "b2.jpg", "b10.jpg"):
        (tmp_path / litter).touch()
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    assert folders.find_videos([tmp_path, tmp_path / "gone"]) == [*videos, tmp_path / "gone"]


@pytest.mark.parametrize("workers", [1, 3])
def test_full_size_frames_are_not_kept(tmp_path, workers):
    write_video(tmp_path / "a.mp4", synthetic.moving_frames(0, 60, 720, 1280))
    tracemalloc.start()
    list(reading.read(tmp_path / "a.mp4", Sampling(), [VIEW], workers))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 * 720 * 1280 * 3 / 3
