"""Reading CSV files as people and spreadsheets save them."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from geophys_jax.errors import GeoPhysError

_SEPARATORS = (",", ";", "\t", "|")


def read_text(path: Path, save_as: str) -> str:
    """`save_as` is what the user's program calls the right format."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GeoPhysError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise GeoPhysError(f"{path} is not UTF-8 text. Save it as {save_as}.") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise GeoPhysError(f"{path}, line {line}: a NUL character. Save it as {save_as}.")
    return text


def read_table(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """The line number and cells of each row below the header.

    The header is the first line that has all the `required` columns, in any letter case and with
    any common separator. Column names come back in lower case. Blank rows are skipped.
    """
    text = read_text(path, "'CSV UTF-8'")
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise GeoPhysError(f"{path}, line {reader.line_num}: {error}.") from error
        for place, (_, cells) in enumerate(lines):
            header = [cell.lower() for cell in cells]
            if set(required) <= set(header):
                _check_quotes(path, text, separator)
                return _rows(path, header, lines[place + 1 :])
    raise GeoPhysError(f"{path} has no header line with the columns: {', '.join(required)}.")


def _check_quotes(path: Path, text: str, separator: str) -> None:
    """A quote that is never closed would swallow the rows below it, without a word."""
    end = "end of the text"
    lines = io.StringIO(f"{text}\n{end}")
    *_, last = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    if last != [end]:
        value = last[-1].partition("\n")[0]
        raise GeoPhysError(f"{path}: the quote before {value!r} is never closed.")


def _rows(
    path: Path, header: list[str], lines: list[tuple[int, list[str]]]
) -> list[tuple[int, dict[str, str]]]:
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise GeoPhysError(f"{path} has two columns named {twice[0]!r}.")
    rows = []
    for number, cells in lines:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise GeoPhysError(
                f"{path}, line {number}: more cells than the header has columns. "
                "Put quotes around any value that holds the separator."
            )
        cells = cells + [""] * (len(header) - len(cells))
        rows.append((number, {k: v for k, v in zip(header, cells, strict=False) if k}))
    return rows
