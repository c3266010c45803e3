"""What a container's own structure says about whether the file is whole.

A decoder reports a cut-off file as a shorter video, and header frame counts are wrong in too
many good files to tell the two apart. The sizes that a container declares are reliable.
"""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"wide", b"skip")
_MP4_MEDIA_BOXES = (b"moov", b"moof", b"mdat")
_MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
_MATROSKA_SEGMENT = 0x18538067


def is_cut_short(path: Path) -> bool:
    """Whether the file ends before its container says it does. False for unknown containers."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(400)
        if head[4:8] in _MP4_FIRST_BOXES:
            return _mp4_is_cut(file, size)
        if head.startswith(_MATROSKA_MAGIC):
            return _matroska_is_cut(file, size)
        if head.startswith(b"RIFF"):
            declared = int.from_bytes(head[4:8], "little")
            return declared != 0xFFFFFFFF and declared + 8 > size
        if head.startswith(b"GIF8"):
            file.seek(max(0, size - 64))
            return not file.read().rstrip(b"\0\r\n").endswith(b"\0;")
        if head[::188] == b"GGG":  # MPEG-TS: 188-byte packets, each opening with "G".
            return size % 188 != 0
        if head.startswith(b"FLV"):
            return _flv_is_cut(file, size)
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
            file.seek(start)
            return file.read(min(end - start, 1 << 16))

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
        file.seek(at)
        head = file.read(16)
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
        file.seek(at)
        head = file.read(12).ljust(12, b"\0")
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
        if int.from_bytes(head[:id_bytes]) == _MATROSKA_SEGMENT:
            stop = at + length
        else:
            at += length
    return False


def _flv_is_cut(file: BinaryIO, size: int) -> bool:
    at = 13
    while at < size:
        file.seek(at + 1)
        at += 15 + int.from_bytes(file.read(3))
    return at > size
