"""A finished video as one line, which shows by itself whether it was written whole."""

import json
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

FORMAT_VERSION = 1
Row = dict[str, Any]


class Record(NamedTuple):
    """A row of scores.csv, and what `stamps` said of its video if that was scored."""

    row: Row
    stamp: str | None = None
    content: str | None = None

    @property
    def ok(self) -> bool:
        return self.row["status"] == "ok"

    def line(self) -> bytes:
        return seal(self._asdict())

    @classmethod
    def of_line(cls, line: bytes) -> "Record":
        return cls(**unseal(line))


def seal(data: dict[str, Any]) -> bytes:
    """A checksum, a space and `data` as JSON."""
    text = json.dumps(data, separators=(",", ":"), default=lambda number: number.item()).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def is_whole(line: bytes) -> bool:
    return line.endswith(b"\n") and line[:9] == b"%08x " % zlib.crc32(line[9:-1])


def unseal(line: bytes) -> dict[str, Any]:
    return json.loads(line[9:])


class Rows(Sequence[Row]):
    """The rows of records. They are kept as lines, which take a fraction of the memory."""

    def __init__(self, lines: Sequence[bytes]):
        self._lines = lines

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, number: Any) -> Any:
        return Record.of_line(self._lines[number]).row
