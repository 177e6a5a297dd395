from typing import Any


def ensemble_intervals(*a: Any) -> Any:
    raise NotImplementedError
