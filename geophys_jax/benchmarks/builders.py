"""tensorflow-datasets builders, on ArrayRecord and without TensorFlow.

builder = builders.Intphys2(config="main", data_dir="shards", source="my/IntPhys2")
builder.download_and_prepare()
builder.as_data_source(split="test")[0]["video"]  # The bytes of an MP4 file.
"""

import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from geophys_jax.benchmarks import download, intphys2, likephys, shards
from geophys_jax.benchmarks.listing import Benchmark
from geophys_jax.errors import GeoPhysError
from geophys_jax.files import PathLike

tfds = shards.import_tfds()

_LABELS = ("plausible", "implausible", "unknown")
_VIDEOS_PER_SHARD = 64  # TFDS holds a shard in memory while it writes it.


def _configs(benchmark: Benchmark) -> list[Any]:
    """A configuration for each split, so that one can be had without the others."""
    return [tfds.core.BuilderConfig(name=s.lower(), description=s) for s in benchmark.splits]


# Not a GeneratorBasedBuilder, which imports TensorFlow once a split outgrows 1 GB.
class _Builder(tfds.core.ShardBasedBuilder, skip_registration=True):  # type: ignore[name-defined, call-arg]
    VERSION = tfds.core.Version(f"{shards.FORMAT_VERSION}.0.0")
    BENCHMARK: ClassVar[Benchmark]

    def __init__(self, *, source: PathLike | None = None, **options: Any):
        """`source` is a local copy in the published layout. Without one, it is downloaded."""
        self._source = source
        super().__init__(**{"file_format": "array_record", **options})

    def download_and_prepare(self, **options: Any) -> None:
        offline = tfds.download.DownloadConfig(try_download_gcs=False)
        super().download_and_prepare(**{"download_config": offline, **options})

    def _info(self) -> Any:
        features = {
            **{field: tfds.features.Text() for field in ("name", *self.BENCHMARK.fields)},
            "label": tfds.features.ClassLabel(names=_LABELS),
            # `tfds.features.Video` would need TensorFlow.
            "video": tfds.features.Tensor(shape=(), dtype=np.object_),
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description=f"The videos of {self.BENCHMARK.title}, as they were published.",
            features=tfds.features.FeaturesDict(features),
            homepage=f"https://huggingface.co/datasets/{self.BENCHMARK.repository}",
            license=self.BENCHMARK.licence,
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Callable]]:
        split = self.BENCHMARK.split(self.builder_config.name)
        root = self._source or download.fetch(self.BENCHMARK, split)
        listing = self.BENCHMARK.list_videos(Path(root).expanduser(), split)
        present = [row for row in listing.rows if row["name"] not in listing.absent]
        if not present:
            raise GeoPhysError(f"None of the videos that {listing.folder} lists is there.")
        stored: list[tuple[str, str]] = []  # Filled as the shards are written, in order.
        # The whole listing, so that pairs are known without reading a video, absent ones too.
        self.info.metadata[shards.KEY] = {
            "format_version": shards.FORMAT_VERSION,
            "benchmark": self.BENCHMARK.name,
            "split": listing.split,
            "rows": listing.rows,
            "stored": stored,
        }

        def examples(start: int) -> Iterator[tuple[str, dict[str, Any]]]:
            for row in present[start : start + _VIDEOS_PER_SHARD]:
                video = (listing.folder / row["name"]).read_bytes()
                stored.append((row["name"], hashlib.sha256(video).hexdigest()))
                yield row["name"], {**row, "video": video}

        starts = range(0, len(present), _VIDEOS_PER_SHARD)
        return {shards.TFDS_SPLIT: [functools.partial(examples, start) for start in starts]}


class Likephys(_Builder):
    """LikePhys. Its one configuration is `all`."""

    BENCHMARK = likephys.BENCHMARK
    BUILDER_CONFIGS = _configs(BENCHMARK)


class Intphys2(_Builder):
    """IntPhys 2: `main`, `debug` or `heldout`."""

    BENCHMARK = intphys2.BENCHMARK
    BUILDER_CONFIGS = _configs(BENCHMARK)


BUILDERS = {builder.BENCHMARK.name: builder for builder in (Likephys, Intphys2)}
