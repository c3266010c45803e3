"""The one way that warm calls are timed."""

import statistics
import time
from collections.abc import Callable


def seconds(call: Callable[[], object], budget: float = 2.0) -> float:
    """The median time of a blocking call after a warm-up, repeated for about `budget` seconds."""
    call()
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
