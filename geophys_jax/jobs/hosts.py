"""Joining JAX's distributed runtime. Hosts share no arrays: it numbers them and makes them wait."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import jax
import orbax.checkpoint as ocp

from geophys_jax.errors import GeoPhysError

AUTO = "auto"
_ADDRESS = re.compile(r"(\S+):[0-9]{1,5}")
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_LONGEST_WAIT_MS = 14 * 24 * 3600 * 1000


@contextlib.contextmanager
def joined(coordinator: str, index: int | None, count: int | None) -> Iterator[tuple[int, int]]:
    """Yields this process's index and the count of them. The block ends once all have ended it.

    Args:
      coordinator: `HOST:PORT` of process 0, or `auto` to let JAX ask Slurm, MPI or the cloud.
      index, count: needed with an address.
    """
    options: dict[str, Any] = {}
    if coordinator != AUTO:
        if not (address := _ADDRESS.fullmatch(coordinator)):
            raise GeoPhysError(f"--distributed must be HOST:PORT or auto, not {coordinator!r}.")
        if count is None:
            raise GeoPhysError("--distributed=HOST:PORT needs --shard_index and --shard_count.")
        options = {
            "coordinator_address": coordinator,
            "coordinator_bind_address": coordinator if address[1] in _LOOPBACK else None,
            "cluster_detection_method": "deactivate",
        }
    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    jax.config.update("jax_cpu_collectives_implementation", None)
    try:
        jax.distributed.initialize(num_processes=count, process_id=index, **options)
    except (ValueError, RuntimeError) as error:
        raise GeoPhysError(f"Cannot join the other hosts at {coordinator}: {error}") from error
    place = jax.process_index(), jax.process_count()
    try:
        yield place
    except Exception:
        _leave()  # Going early would end the others, which can still finish their shards.
        raise
    _leave()


def _leave() -> None:
    ocp.multihost.get_barrier_sync_fn()(key="shards_finished", timeout_ms=_LONGEST_WAIT_MS)
    jax.distributed.shutdown()
