"""Reading the ArrayRecord shards that `builders` prepares. TFDS is imported only to open one."""

import bisect
import dataclasses
import functools
import itertools
import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from geophys_jax import files
from geophys_jax.benchmarks.listing import Listing
from geophys_jax.errors import GeoPhysError, VideoError

if TYPE_CHECKING:
    from geophys_jax.pipeline.one_step import Outcome
    from geophys_jax.pipeline.trajectories import Pipeline
    from geophys_jax.video.sampling import Sampling

FORMAT_VERSION = 1
KEY = "geophys_jax"  # In the data set's metadata.json.
TFDS_SPLIT = "test"
_UNPACKED_AT_ONCE = 128


def import_tfds() -> Any:
    try:
        import array_record  # noqa: F401
        import tensorflow_datasets as tfds
        from tensorflow_datasets.core.utils import gcs_utils
    except ImportError as error:
        raise GeoPhysError(
            "Shards need tensorflow-datasets and ArrayRecord, on Linux: "
            "pip install '.[tfds]' in the checkout. Plain folders work without them."
        ) from error
    gcs_utils._is_gcs_disabled = True  # Or it may ask Google's bucket about our data sets.
    return tfds


@dataclasses.dataclass(eq=False)
class Shards:
    """One prepared split.

    Attributes:
      benchmark: its name.
      listing: its videos, named as if they were files in the shards' folder.
      stored: the SHA-256 of each record, by name, in the records' order.
    """

    benchmark: str
    listing: Listing
    stored: dict[str, str]

    @functools.cached_property
    def source(self) -> Any:
        tfds, folder = import_tfds(), self.listing.folder
        try:
            if files.is_remote(folder):
                return _Fetched(tfds, folder)
            return tfds.builder_from_directory(folder).as_data_source(split=TFDS_SPLIT)
        except Exception as error:  # TFDS and protobuf raise many kinds for damaged files.
            raise GeoPhysError(_damaged(folder, error)) from error

    def records(self) -> dict[Path, "Record"]:
        return {
            self.listing.folder / name: Record(self, place, name, digest)
            for place, (name, digest) in enumerate(self.stored.items())
        }


class _Fetched:
    """The examples of shards in a bucket. One file at a time is copied to the local disk."""

    def __init__(self, tfds: Any, folder: Path):
        self._folder, self._scratch = folder, tempfile.TemporaryDirectory(prefix="geophys-")
        for name in ("dataset_info.json", "features.json", "metadata.json"):
            self._fetch(name)
        self._builder = tfds.builder_from_directory(self._scratch.name)
        split = self._builder.info.splits[TFDS_SPLIT]
        self._names, self._ends = split.filenames, list(itertools.accumulate(split.shard_lengths))
        self._held: Path | None = None

    def __getitem__(self, place: int) -> Any:
        name = self._names[bisect.bisect(self._ends, place)]
        if self._held is None or self._held.name != name:
            held, self._held = self._held, None
            if held is not None:
                held.unlink()
            self._held = self._fetch(name)
            self._source = self._builder.as_data_source(split=TFDS_SPLIT)  # Closes the last file.
        return self._source[place]

    def _fetch(self, name: str) -> Path:
        with files.bucket(self._folder / name) as (store, remote):
            store.get_file(remote, str(copy := Path(self._scratch.name, name)))
        return copy


class Record(NamedTuple):
    shards: Shards
    place: int
    name: str
    sha256: str

    def read(self) -> bytes:
        source = self.shards.source
        try:
            example = source[self.place]
        except Exception as error:  # As above.
            raise VideoError("corrupt", _damaged(self.shards.listing.folder, error)) from error
        if example["name"].decode() != self.name:
            raise VideoError("corrupt", "the shard holds another video in its place")
        return example["video"]


def _damaged(folder: Path, error: Exception) -> str:
    if isinstance(error, OSError) and files.is_remote(folder):
        return f"The shards in {folder} cannot be fetched ({error})."
    return f"The shards in {folder} are damaged ({type(error).__name__}). Prepare them again."


def find(root: Path) -> list[Shards]:
    """Our shards under any level of a TFDS folder, `<data>/<benchmark>/<split>/<version>`."""
    found = []
    for depth in range(4):
        for info in sorted(root.glob("*/" * depth + "dataset_info.json")):
            metadata = info.with_name("metadata.json")
            if metadata.is_file() and not info.parent.name.startswith("incomplete"):
                found += _read(metadata)
    return found


def _read(metadata: Path) -> list[Shards]:
    try:
        if (ours := json.loads(metadata.read_bytes()).get(KEY)) is None:
            return []
        if (version := ours["format_version"]) == FORMAT_VERSION:
            stored = dict(ours["stored"])
            absent = frozenset(row["name"] for row in ours["rows"]) - stored.keys()
            listing = Listing(metadata.parent, ours["split"], ours["rows"], absent)
            return [Shards(ours["benchmark"], listing, stored)]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise GeoPhysError(_damaged(metadata.parent, error)) from error
    raise GeoPhysError(f"{metadata} has format_version {version!r}; we read {FORMAT_VERSION}.")


def run(
    pipeline: "Pipeline",
    records: Mapping[Path, Record],
    videos: Sequence[Path],
    samplings: Sequence["Sampling"],
) -> Iterator["Outcome"]:
    """As `Pipeline.run`, where the videos in `records` are in shards."""
    if not records:
        yield from pipeline.run(videos, samplings)
        return
    for start in range(0, len(videos), _UNPACKED_AT_ONCE):
        batch = slice(start, start + _UNPACKED_AT_ONCE)
        yield from _unpacked(pipeline, records, videos[batch], samplings[batch])


def _unpacked(
    pipeline: "Pipeline",
    records: Mapping[Path, Record],
    videos: Sequence[Path],
    samplings: Sequence["Sampling"],
) -> Iterator["Outcome"]:
    """As files, records take the same road as plain folders, and share their cache entries."""
    with tempfile.TemporaryDirectory(prefix="geophys-") as scratch:
        paths, errors = list(videos), {}
        for number, video in enumerate(videos):
            if video in records:
                paths[number] = Path(scratch, f"{number}{video.suffix}")
                try:
                    paths[number].write_bytes(records[video].read())
                except VideoError as error:
                    errors[number] = error
        for number, outcome in enumerate(pipeline.run(paths, samplings)):
            yield errors.get(number, outcome)
