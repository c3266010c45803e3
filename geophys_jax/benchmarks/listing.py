"""A published benchmark, and what one copy of it holds."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.errors import check_choice


@dataclasses.dataclass(frozen=True)
class Listing:
    """The videos of one split. Plain folders and shards both come down to this.

    Attributes:
      folder: what the videos' names are relative to.
      split: the split's name, as its authors spell it.
      rows: text that describes each video. `name` is its path; `label` is `plausible`,
        `implausible` or `unknown`.
      absent: the names that are listed but have no video.
    """

    folder: Path
    split: str
    rows: list[dict[str, str]]
    absent: frozenset[str]

    @classmethod
    def of_files(cls, folder: Path, split: str, rows: list[dict[str, str]]) -> "Listing":
        absent = frozenset(row["name"] for row in rows if not (folder / row["name"]).is_file())
        return cls(folder, split, sorted(rows, key=lambda row: row["name"]), absent)


@dataclasses.dataclass(frozen=True)
class Benchmark:
    """A benchmark.

    Attributes:
      name, title: what users type, and what tables say.
      repository, revision: its Hugging Face data set.
      licence: its terms, in a sentence.
      splits: the first is the default. Where there are several, each is a folder.
      fields: the keys of a listing's rows, besides `name` and `label`.
      breakdowns: the columns of its pairs that results are broken down by.
      list_videos: reads a split of the copy in a folder.
      make_pairs: the labelled pairs of a listing.
      shortfall: a line for each way in which a listing differs from the published data.
    """

    name: str
    title: str
    repository: str
    revision: str
    licence: str
    splits: tuple[str, ...]
    fields: tuple[str, ...]
    breakdowns: tuple[str, ...]
    list_videos: Callable[[Path, str], Listing]
    make_pairs: Callable[[Listing], list[Pair]]
    shortfall: Callable[[Listing], list[str]]

    def split(self, given: str | None) -> str:
        """The split that a user names, in any letter case."""
        if given is None:
            return self.splits[0]
        split = {name.lower(): name for name in self.splits}.get(given.lower(), given)
        check_choice(f"split of {self.name}", split, self.splits)
        return split
