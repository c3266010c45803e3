"""A file that lists the videos of a job."""

from pathlib import Path

from geophys_jax import files, tables
from geophys_jax.errors import GeoPhysError


def read(path: Path) -> list[Path]:
    """The `video` column of a CSV file, or the lines of a `.txt` file, relative to its folder."""
    if not files.exists(path):
        raise GeoPhysError(f"Cannot read {path}: there is no such file.")
    if path.suffix.lower() == ".txt":
        names = _lines(path)
    else:
        names = []
        for line, row in tables.read_table(path, ["video"]):
            if not row["video"]:
                raise GeoPhysError(f"{path}, line {line}: no video is given.")
            names.append(row["video"])
    if not names:
        raise GeoPhysError(f"{path} lists no videos.")
    return [_locate(path.parent, name) for name in names]


def _lines(path: Path) -> list[str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GeoPhysError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise GeoPhysError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if "\0" in text:
        raise GeoPhysError(
            f"{path} has NUL characters. Save it as UTF-8, with a path on each line."
        )
    # Windows' "Copy as path" puts each in quotes.
    return [name for line in text.split("\n") if (name := line.strip().strip('"'))]


def _locate(folder: Path, name: str) -> Path:
    video = files.as_path(name.replace("\\", "/"))
    return video if video.is_absolute() else folder / str(video)
