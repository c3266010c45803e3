"""One clip on its way through one encoder."""

import dataclasses
from concurrent.futures import Future

import jax
import numpy as np

from geophys_jax.backbones.readouts import Readout
from geophys_jax.pipeline.encoder import Encoder, Outputs, blank_outputs, place_outputs, to_host


@dataclasses.dataclass(eq=False)
class Track:
    """A clip's features so far.

    Attributes:
      encoder: what makes them.
      rows: for each frame, its row of `outputs`. A repeated frame reuses an earlier row.
      outputs: what has been stored.
      unstarted: how many chunks hold some of its frames and have not started.
      running: frames on other threads. Each gives the arguments of `store`.
    """

    encoder: Encoder
    rows: list[int] = dataclasses.field(default_factory=list)
    outputs: Outputs = dataclasses.field(default_factory=dict)
    unstarted: int = 0
    running: list[Future] = dataclasses.field(default_factory=list)
    _reduced: dict[Readout, jax.Array] | None = None

    @property
    def waiting(self) -> bool:
        return self.unstarted > 0 or not all(frame.done() for frame in self.running)

    def extend(self, fresh: np.ndarray) -> np.ndarray:
        """Appends frames, and returns the slots of those that need encoding."""
        # Repeats share features exactly, or rounding would invent an angle between them.
        first = len(self.rows)
        for slot, is_fresh in enumerate(fresh | self.encoder.noise, start=first):
            self.rows.append(slot if is_fresh else self.rows[-1])
        return first + np.flatnonzero(self.rows[first:] == np.arange(first, len(self.rows)))

    def start_reducing(self, *, keep: bool = False) -> None:
        """Queues the reduction. Unless `keep`, the features are freed and no frame may follow."""
        while self.running:
            self.store(*self.running.pop(0).result())
        if self.outputs:
            self._reduced = self.encoder.reduce(self.outputs, np.array(self.rows))
            if not keep:
                self.outputs = {}

    def result(self) -> dict[Readout, np.ndarray]:
        assert self._reduced is not None
        return {r: to_host(r, array, len(self.rows)) for r, array in self._reduced.items()}

    def store(self, chunk: Outputs, rows: np.ndarray | None) -> None:
        """Takes row i of `chunk` as its row `rows[i]`. With no `rows`, the chunk is the clip."""
        if rows is not None:
            chunk = place_outputs(self.outputs or blank_outputs(chunk), chunk, rows)
        self.outputs = chunk
