"""A file that lists the videos of a job."""

from pathlib import Path

from geophys_jax import files, tables
from geophys_jax.errors import GeoPhysError


def read(path: Path) -> list[Path]:
    """The `video` column of a CSV file, or the lines of a `.txt` file, relative to its folder."""
    if not files.exists(path):
        raise GeoPhysError(f"Cannot read {path}: there is no such file.")
    if path.suffix.lower() == ".txt":
        lines = tables.read_text(path, "UTF-8").split("\n")
        # Windows' "Copy as path" puts each in quotes.
        names = [name for line in lines if (name := line.strip().strip('"'))]
    else:
        names = []
        for line, row in tables.read_table(path, ["video"]):
            if not row["video"]:
                raise GeoPhysError(f"{path}, line {line}: no video is given.")
            names.append(row["video"])
    if not names:
        raise GeoPhysError(f"{path} lists no videos.")
    return [_locate(path.parent, name) for name in names]


def _locate(folder: Path, name: str) -> Path:
    video = files.as_path(name.replace("\\", "/"))
    return video if video.is_absolute() else folder / str(video)
