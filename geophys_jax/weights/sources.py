"""Where each checkpoint is published, and how to fetch it."""

import dataclasses
import re
from pathlib import Path

from geophys_jax import files
from geophys_jax.errors import GeoPhysError
from geophys_jax.weights.tensors import import_torch

_FILE = "model.safetensors"


@dataclasses.dataclass(frozen=True)
class Source:
    """A Hugging Face repository or a URL, with as much of the file's SHA-256 as is known."""

    location: str
    revision: str = "main"
    sha256: str = ""


SOURCES = {
    "dinov2-small": Source(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "dinov2-base": Source(
        "facebook/dinov2-base",
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    ),
    "dinov2-large": Source(
        "facebook/dinov2-large",
        "47b73eefe95e8d44ec3623f8890bd894b6ea2d6c",
        "399fba97a95f22c36834418bc69373364a99af3a1153da1c0fb31db567c92e23",
    ),
    # timm's copies are not gated. Their hashes are not known to us, so they are only recorded.
    **{
        f"dinov3-{size}": Source(f"timm/vit_{size}_patch16_dinov3.lvd1689m")
        for size in ("small", "base", "large")
    },
    "cornet-s": Source(
        "https://s3.amazonaws.com/cornet-models/cornet_s-1d3f7974.pth", sha256="1d3f7974"
    ),
    "resnet50": Source(
        "timm/resnet50.a1_in1k",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "vjepa2-large": Source(
        "facebook/vjepa2-vitl-fpc64-256",
        "b3c1679b7c34d3255ef3547f27c7b226aefab26f",
        "25466aef85727d16546c6cf8c99f12fcfad9cbca8225d45f23685e2e025b786b",
    ),
}


def fetch(name: str, given: str | None, scratch: Path) -> tuple[Path, Source]:
    """The published file of checkpoint `name`, and its source with the whole hash.

    Args:
      name: a key of `SOURCES`.
      given: a file, folder or Hugging Face repository to use in place of the default.
      scratch: a folder for downloads that Hugging Face's cache does not hold.
    """
    source = SOURCES[name] if given in (None, SOURCES[name].location) else Source(str(given))
    local = Path(source.location).expanduser()
    if given is not None and local.exists():
        path = local / _FILE if local.is_dir() else local
        if not path.is_file():
            raise GeoPhysError(f"{local} holds no {_FILE}. Give the weights file itself.")
        source = Source(path.name)
    elif given is None or _names_a_repository(given):
        path = _download(name, source, scratch)
    else:
        raise GeoPhysError(f"The weights file {given} does not exist.")
    digest = files.sha256(path)
    if not digest.startswith(source.sha256):
        raise GeoPhysError(
            f"The {name} weights from {source.location} are corrupt: their SHA-256 is {digest}, "
            f"which should begin {source.sha256}. Delete {path.resolve()} if it is still there, "
            "and run again."
        )
    return path, dataclasses.replace(source, sha256=digest)


def _names_a_repository(text: str) -> bool:
    is_file = text.endswith((".safetensors", ".pth", ".pt", ".bin"))
    return not is_file and re.fullmatch(r"\w[\w.-]*/[\w.-]+", text) is not None


def _download(name: str, source: Source, scratch: Path) -> Path:
    is_url = "://" in source.location
    torch = import_torch() if is_url else None
    try:
        if torch:
            path = scratch / Path(source.location).name
            torch.hub.download_url_to_file(source.location, str(path))
            return path
        import huggingface_hub

        return Path(
            huggingface_hub.hf_hub_download(source.location, _FILE, revision=source.revision)
        )
    except Exception as error:  # The HTTP clients' errors share no base class.
        page = source.location if is_url else f"https://huggingface.co/{source.location}"
        advice = "Check the network, or fetch"
        if source != SOURCES[name]:
            advice = f"There is no local path {source.location} either. Fetch"
        if type(error).__name__ == "GatedRepoError":
            advice = "The repository is gated: ask for access and run `hf auth login`, or fetch"
        raise GeoPhysError(
            f"Could not download the {name} weights ({type(error).__name__}). {advice} "
            f"{'' if is_url else _FILE + ' from '}{page} on another machine and run: "
            f"geophys-port-weights --backbone={name} --source=FILE"
        ) from error
