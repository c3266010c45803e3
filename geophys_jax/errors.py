"""Errors that are about the user's input, and so are shown without a traceback."""

from collections.abc import Collection


class GeoPhysError(ValueError):
    """A run cannot start or go on. The message says why, and what to do."""


class VideoError(GeoPhysError):
    """One video cannot be scored. `status` names the cause in its result row."""

    def __init__(self, status: str, detail: str):
        super().__init__(detail)
        self.status = status

    def __reduce__(self) -> tuple:  # So that it can cross a process pool.
        return type(self), (self.status, str(self))


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    """Raises unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise GeoPhysError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")
