"""A parallel map that keeps order and bounds how much is in memory."""

import collections
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

In = TypeVar("In")
Out = TypeVar("Out")


def cores() -> int:
    """The cores that this process may use, which a job scheduler may have limited."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ahead(items: Iterable[In], count: int) -> Iterator[In]:
    """Yields each item once the `count` after it have been taken too."""
    taken: collections.deque[In] = collections.deque()
    for item in items:
        taken.append(item)
        if len(taken) > count:
            yield taken.popleft()
    while taken:
        yield taken.popleft()


def map_ahead(function: Callable[[In], Out], items: Iterable[In], threads: int) -> Iterator[Out]:
    """Like `map`, but works on up to `threads` items ahead of the consumer."""
    if threads < 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        for future in ahead((pool.submit(function, item) for item in items), threads):
            yield future.result()
