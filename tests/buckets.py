"""`gs://` in memory. Nothing here reaches a network: gcsfs is never imported."""

import contextlib
import datetime
import io

import fsspec
from fsspec.registry import _registry

OBJECTS: dict[str, tuple[bytes, datetime.datetime]] = {}


class _Upload(io.BytesIO):
    def __init__(self, name):
        super().__init__()
        self.target = name

    def close(self):
        if not self.closed:
            OBJECTS[self.target] = self.getvalue(), datetime.datetime.now(datetime.UTC)
        super().close()


class MemoryBuckets(fsspec.AbstractFileSystem):
    """Objects named `bucket/key`, as in gcsfs. A folder exists only as the start of a name."""

    protocol = ("gs", "gcs")

    def ls(self, path, detail=True, **_):
        path, found = self._strip_protocol(path), {}
        for name, (data, modified) in list(OBJECTS.items()):
            if name == path or name.startswith(f"{path}/"):
                child = "/".join(name.split("/")[: path.count("/") + 2])
                found[child] = {"name": child, "type": "directory", "size": 0}
                if child == name:
                    found[child] |= {"type": "file", "size": len(data), "mtime": modified}
        if not found:
            raise FileNotFoundError(path)
        return list(found.values() if detail else found)

    def _open(self, path, mode="rb", **_):
        if mode == "wb":
            return _Upload(path)
        if path not in OBJECTS:
            raise FileNotFoundError(path)
        return io.BytesIO(OBJECTS[path][0])

    def _rm(self, path):
        if OBJECTS.pop(self._strip_protocol(path), None) is None and not self.exists(path):
            raise FileNotFoundError(path)

    def mkdir(self, path, *_, **__):
        raise AssertionError(f"gcsfs may create a bucket for mkdir({path})")


@contextlib.contextmanager
def in_memory():
    """Yields the file system that `gs://` stands for inside the block."""
    before = dict(_registry)
    fsspec.register_implementation("gs", MemoryBuckets, clobber=True)
    try:
        yield MemoryBuckets()
    finally:
        OBJECTS.clear()
        _registry.clear()
        _registry.update(before)
