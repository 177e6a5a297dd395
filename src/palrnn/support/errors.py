"""The error that users are meant to see."""


class InputError(ValueError):
    """Bad data, a bad file or a bad setting. The message names the cause and the remedy."""


class Diverged(InputError):
    """A run grew without bound, or no run of a fit stayed finite.

    Args:
        message: What diverged, and what to try.
        row: The first row of the result that is lost, counted from 1, or None for a fit.
    """

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row
