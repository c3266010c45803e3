"""tensorflow-datasets builders, on ArrayRecord and without TensorFlow.

builder = builders.Intphys2(config="main", data_dir="shards", source="my/IntPhys2")
builder.download_and_prepare()
builder.as_data_source(split="test")[0]["video"]  # The bytes of an MP4 file.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from geophys_jax.benchmarks import download, intphys2, likephys, shards
from geophys_jax.benchmarks.listing import Benchmark, Listing
from geophys_jax.errors import GeoPhysError
from geophys_jax.files import PathLike

tfds = shards.import_tfds()

_LABELS = ("plausible", "implausible", "unknown")
_KEY_SPACE = 2**128


def _configs(benchmark: Benchmark) -> list[Any]:
    """A configuration for each split, so that one can be had without the others."""
    return [tfds.core.BuilderConfig(name=s.lower(), description=s) for s in benchmark.splits]


class _Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[name-defined, call-arg]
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

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        split = self.BENCHMARK.split(self.builder_config.name)
        root = self._source or download.fetch(self.BENCHMARK, split)
        listing = self.BENCHMARK.list_videos(Path(root).expanduser(), split)
        if len(listing.absent) == len(listing.rows):
            raise GeoPhysError(f"None of the videos that {listing.folder} lists is there.")
        return {shards.TFDS_SPLIT: self._generate_examples(listing)}

    def _generate_examples(self, listing: Listing) -> Iterator[tuple[int, dict[str, Any]]]:
        present = [row for row in listing.rows if row["name"] not in listing.absent]
        stored = []
        for place, row in enumerate(present):
            video = (listing.folder / row["name"]).read_bytes()
            stored.append((row["name"], hashlib.sha256(video).hexdigest()))
            # TFDS sorts one range of keys at a time in memory, so they are spread over all.
            yield place * (_KEY_SPACE // len(present)), {**row, "video": video}
        # The whole listing, so that pairs are known without reading a video, absent ones too.
        self.info.metadata[shards.KEY] = {
            "format_version": shards.FORMAT_VERSION,
            "benchmark": self.BENCHMARK.name,
            "split": listing.split,
            "rows": listing.rows,
            "stored": stored,
        }


class Likephys(_Builder):
    """LikePhys. Its one configuration is `all`."""

    BENCHMARK = likephys.BENCHMARK
    BUILDER_CONFIGS = _configs(BENCHMARK)


class Intphys2(_Builder):
    """IntPhys 2: `main`, `debug` or `heldout`."""

    BENCHMARK = intphys2.BENCHMARK
    BUILDER_CONFIGS = _configs(BENCHMARK)


BUILDERS = {builder.BENCHMARK.name: builder for builder in (Likephys, Intphys2)}
