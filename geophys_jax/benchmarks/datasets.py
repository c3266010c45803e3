"""Videos to evaluate on, wherever they are kept."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from geophys_jax import files
from geophys_jax.benchmarks import download, intphys2, likephys, shards
from geophys_jax.benchmarks.listing import Benchmark
from geophys_jax.benchmarks.pairs_file import Pair, linked_videos, videos_of
from geophys_jax.errors import GeoPhysError
from geophys_jax.pipeline.one_step import Outcome, at_one_step
from geophys_jax.results import VideoScore
from geophys_jax.scorer import Scorer
from geophys_jax.video import folders, stored

BENCHMARKS = {b.name: b for b in (likephys.BENCHMARK, intphys2.BENCHMARK)}
_HASH_DIGITS = 16


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Videos, and their pairs if they have labels.

    Attributes:
      videos: files, frame folders or keys of `records`. With pairs, `videos_of` them.
      pairs: the labelled pairs.
      records: the videos that are in shards.
      benchmark, split: which published data this is a copy of, if any.
      shortfall: how the copy differs from that data.
    """

    videos: list[Path]
    pairs: list[Pair] = dataclasses.field(default_factory=list)
    records: Mapping[Path, shards.Record] = dataclasses.field(default_factory=dict)
    benchmark: Benchmark | None = None
    split: str | None = None
    shortfall: list[str] = dataclasses.field(default_factory=list)

    def trajectories(self, scorer: Scorer) -> Iterator[Outcome]:
        """In the order of `videos`. Those that a pair links are brought to one time step."""
        run = functools.partial(shards.run, scorer.pipeline, self.records)
        count = len(self.videos)
        stream = scorer.with_progress(run(self.videos, [scorer.sampling] * count), count)
        for linked in linked_videos(self.pairs):
            own = list(itertools.islice(stream, len(linked)))
            yield from at_one_step(linked, own, scorer.sampling, run)
        yield from stream

    def score(self, scorer: Scorer) -> list[VideoScore]:
        return list(scorer.results(self.videos, self.trajectories(scorer)))

    def identity(self, video: Path) -> str:
        """A short hash of a readable video's bytes, by which a copy is known under any name."""
        record = self.records.get(video)
        return (record.sha256 if record else stored.content_hash(video))[:_HASH_DIGITS]

    def about(self) -> dict[str, Any]:
        """What a summary says of the copy."""
        if self.benchmark is None:
            return {}
        return {"split": self.split, "complete": not self.shortfall, "shortfall": self.shortfall}


def of_pairs(pairs: list[Pair]) -> Dataset:
    return Dataset(videos_of(pairs), pairs)


def of_paths(paths: Sequence[str]) -> Dataset:
    """As `folders.find_videos`, with the records of any shards in the folders."""
    videos: list[Path] = []
    records: dict[Path, shards.Record] = {}
    for path in map(files.as_path, paths):
        prepared = shards.find(path) if files.exists(path) and path.is_dir() else []
        videos += folders.videos_under(path) if prepared else folders.find_videos([path])
        for one in prepared:
            videos += (found := one.records())
            records |= found
    return Dataset(videos, records=records)


def of_benchmark(benchmark: Benchmark, split: str, root: Path | None) -> Dataset:
    """A split of the plain copy or shards in `root`, or of a download if that is None."""
    root = download.fetch(benchmark, split) if root is None else root
    if not root.is_dir():
        raise GeoPhysError(f"{root} is not a folder. Leave out --data_dir to download the data.")
    prepared = shards.find(root)
    wanted = [s for s in prepared if (s.benchmark, s.listing.split) == (benchmark.name, split)]
    if len(wanted) > 1:
        places = ", ".join(str(s.listing.folder) for s in wanted)
        raise GeoPhysError(f"{root} holds several sets of shards. Choose one of: {places}")
    try:
        listing = wanted[0].listing if wanted else benchmark.list_videos(root, split)
    except GeoPhysError as error:
        held = ", ".join(f"{s.benchmark} {s.listing.split}" for s in prepared)
        raise GeoPhysError(f"{error} It has shards of: {held}." if held else str(error)) from error
    pairs = benchmark.make_pairs(listing)
    if not pairs and split != intphys2.HELD_OUT:
        raise GeoPhysError(f"{listing.folder} holds no violation, and so no pair.")
    videos = videos_of(pairs) or [listing.folder / row["name"] for row in listing.rows]
    records = wanted[0].records() if wanted else {}
    return Dataset(videos, pairs, records, benchmark, split, benchmark.shortfall(listing))
