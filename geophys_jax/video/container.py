"""What a container's own structure says about whether the file is whole.

A decoder reports a cut-off file as a shorter video, and header frame counts are wrong in too
many good files to tell the two apart. The sizes that a container declares are reliable.
"""

import mmap
import os
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"wide", b"skip")
_MP4_MEDIA_BOXES = (b"moov", b"moof", b"mdat")
_MATROSKA_SEGMENT, _MATROSKA_CLUSTER = 0x18538067, 0x1F43B675


def is_cut_short(path: Path) -> bool:
    """Whether the file lacks a part that its container declares. False for unknown containers."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(400)
        if head[4:8] in _MP4_FIRST_BOXES:
            return _mp4_is_cut(file, size)
        for magic, is_cut in _BY_MAGIC.items():
            if head.startswith(magic):
                return is_cut(file, size)
        for first, packet in ((0, 188), (4, 192)):  # MPEG-TS and M2TS: each packet opens with "G".
            if head[first::packet] == b"GGG":
                marks = np.memmap(file, mode="r")[first::packet]
                return size % packet != 0 or bool(np.any(marks != ord("G")))
        return False


def edited_seconds(path: Path) -> float | None:
    """The playing time in an MP4's edit list, by which a lossless trim hides stored frames."""
    with path.open("rb") as file:

        def find(span: tuple[int, int], *names: bytes) -> Iterator[tuple[int, int]]:
            for name, start, end in _boxes(file, *span):
                if name == names[0]:
                    yield from find((start, end), *names[1:]) if names[1:] else [(start, end)]

        def read(span: tuple[int, int], *names: bytes) -> bytes:
            start, end = next(find(span, *names), (0, 0))
            return _read(file, start, min(end - start, 1 << 16))

        whole = (0, os.fstat(file.fileno()).st_size)
        header = read(whole, b"moov", b"mvhd")
        for track in find(whole, b"moov", b"trak"):
            if read(track, b"mdia", b"hdlr")[8:12] == b"vide":
                return _edit_list_seconds(header, read(track, b"edts", b"elst"))
    return None


def _edit_list_seconds(header: bytes, edits: bytes) -> float | None:
    try:
        (ticks_per_second,) = struct.unpack_from(">I", header, 20 if header[0] else 12)
        entries = struct.iter_unpack(">Qqi" if edits[0] else ">Iii", edits[8:])
        ticks = sum(length for length, media_time, _ in entries if media_time >= 0)
        return ticks / ticks_per_second or None
    except (IndexError, struct.error, ZeroDivisionError):
        return None


def _boxes(file: BinaryIO, at: int, stop: int) -> Iterator[tuple[bytes, int, int]]:
    """The name, content start and declared end of each MP4 box between two offsets."""
    while at + 8 <= stop:
        head = _read(file, at, 16)
        length, start = int.from_bytes(head[:4]), at + 8
        if length == 1:
            length, start = int.from_bytes(head[8:]), at + 16
        at = max(start, at + length) if length else stop
        yield head[4:8], start, at


def _mp4_is_cut(file: BinaryIO, size: int) -> bool:
    # Other boxes are not judged: phones append trailers of their own that only look like boxes.
    ends = {name: end for name, _, end in _boxes(file, 0, size) if name in _MP4_MEDIA_BOXES}
    if max(ends.values(), default=0) > size or ends.get(b"moof", 0) > ends.get(b"mdat", 0):
        return True
    return b"mdat" not in ends or b"moov" not in ends


def _matroska_is_cut(file: BinaryIO, size: int) -> bool:
    at, stop = 0, size
    while at < stop:
        head = _read(file, at, 12).ljust(12, b"\0")
        id_bytes = 9 - head[0].bit_length()
        if id_bytes > 4 or not head[id_bytes]:
            return True
        size_bytes = 9 - head[id_bytes].bit_length()
        unknown = (1 << 7 * size_bytes) - 1
        length = int.from_bytes(head[id_bytes : id_bytes + size_bytes]) & unknown
        at += id_bytes + size_bytes
        # Live recordings leave sizes unknown. Step inside those, and judge their children.
        if length == unknown:
            continue
        if at + length > size:
            return True
        if (element := int.from_bytes(head[:id_bytes])) == _MATROSKA_SEGMENT:
            stop = at + length
        elif element != _MATROSKA_CLUSTER:
            at += length
    return False


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(max(at, 0))
    return file.read(count)


def _flv_is_cut(file: BinaryIO, size: int) -> bool:
    at = 13
    while at < size:
        if not (length := int.from_bytes(_read(file, at + 1, 3))):
            return True
        at += 15 + length
    return at > size


def _riff_is_cut(file: BinaryIO, size: int) -> bool:
    """AVI and WebP."""
    at, stop = 0, 1
    while at < stop or _read(file, at, 4) == b"RIFF":  # A large AVI is several in a row.
        head = _read(file, at, 8)
        length = int.from_bytes(head[4:], "little")
        if length == 0xFFFFFFFF:  # Written to a pipe, so no size was filled in.
            return False
        if not any(head[:4]) or at + 8 + length > size:
            return True
        if head[:4] == b"RIFF":
            stop = at + 8 + length
        at += 12 if head[:4] in (b"RIFF", b"LIST") else 8 + length + length % 2
    return False


def _asf_is_cut(file: BinaryIO, size: int) -> bool:
    """WMV: a header object, then the data object."""
    header = int.from_bytes(_read(file, 16, 8), "little")
    return (
        header + 24 > size or header + int.from_bytes(_read(file, header + 16, 8), "little") > size
    )


def _ogg_is_cut(file: BinaryIO, size: int) -> bool:
    at, ended = 0, False
    while len(page := _read(file, at, 27 + 255)) >= 27 and page.startswith(b"OggS"):
        at, ended = at + 27 + page[26] + sum(page[27 : 27 + page[26]]), bool(page[5] & 4)
    return at > size or not ended


def _y4m_is_cut(file: BinaryIO, size: int) -> bool:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        first = data.find(b"FRAME\n")
        second = data.find(b"FRAME\n", first + 1)
        return second > 0 and (size - first) % (second - first) != 0


_BY_MAGIC: dict[bytes, Callable[[BinaryIO, int], bool]] = {
    b"\x1a\x45\xdf\xa3": _matroska_is_cut,
    b"RIFF": _riff_is_cut,
    b"FLV": _flv_is_cut,
    b"\x30\x26\xb2\x75": _asf_is_cut,
    b"OggS": _ogg_is_cut,
    b"YUV4MPEG2": _y4m_is_cut,
    b"GIF8": lambda file, size: not _read(file, size - 64, 64).rstrip(b"\0\r\n").endswith(b"\0;"),
    b"\x89PNG": lambda file, size: b"IEND" not in _read(file, size - 64, 64),
}
