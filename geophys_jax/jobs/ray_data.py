"""The scorer as a stage of Ray Data, which does the scheduling and the retries."""

from collections.abc import Mapping
from typing import Any

from geophys_jax import files
from geophys_jax.errors import GeoPhysError

try:
    import pyarrow as pa
    import ray.data
except ImportError as error:
    raise ImportError("Ray needs an extra: pip install '.[ray]' in the checkout.") from error


def score(
    videos: ray.data.Dataset,
    column: str = "video",
    *,
    map_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> ray.data.Dataset:
    """Adds the columns of scores.csv to a data set. They replace any of the same name.

    Args:
      videos: a row for each video.
      column: the one with its path, which every worker must be able to read.
      map_options: for `Dataset.map_batches`, such as `num_gpus`, `compute` and `batch_size`.
      **options: for `Scorer`. Each worker makes one, and keeps it.
    """
    return videos.map_batches(
        Stage,
        fn_constructor_args=(column, options),
        batch_format="pyarrow",
        **{"batch_size": 64, **(map_options or {})},
    )


class Stage:
    """What runs on a worker. Only workers import JAX, so the driver holds no accelerator."""

    def __init__(self, column: str, options: Mapping[str, Any]):
        from geophys_jax.report import score_rows
        from geophys_jax.scorer import Scorer

        self._column = column
        self._scorer = Scorer(**options)
        # Fixed, so that a batch of failures has the columns and types of any other.
        self._schema = pa.Table.from_pylist([score_rows.example(self._scorer.preset)]).schema

    def __call__(self, batch: pa.Table) -> pa.Table:
        from geophys_jax.report import score_rows

        if self._column not in batch.column_names:
            names = ", ".join(batch.column_names)
            raise GeoPhysError(f"There is no column {self._column!r} of paths, only: {names}.")
        paths = batch[self._column].to_pylist()
        if not all(paths):
            raise GeoPhysError(f"A row has no path in the column {self._column!r}.")
        results = self._scorer.score([files.as_path(path) for path in paths])
        rows = [score_rows.row(result, self._scorer.preset.threshold) for result in results]
        cells = {
            # `from_pandas` makes NaN null, as an empty cell is in scores.csv.
            field.name: pa.array(
                [row.get(field.name) for row in rows], field.type, from_pandas=True
            )
            for field in self._schema
        }
        cells[self._column] = batch[self._column]  # As given, to join on.
        return pa.table({name: batch[name] for name in batch.column_names} | cells)
