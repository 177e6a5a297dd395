"""The error that users are meant to see."""


class InputError(ValueError):
    """Bad data, a bad file or a bad setting. The message names the cause and the remedy."""
