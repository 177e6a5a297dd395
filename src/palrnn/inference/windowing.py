"""Cutting trials into windows that suit the extended filter, which takes 16 at a time."""

import numpy as np

from palrnn.support.arrays import Trials, Values

_AT_ONCE = 16
_SHORTEST, _LONGEST = 100, 4_000
_FEWEST_PERIODS = 4


def windows_of(trials: Trials, period: float, rows: int) -> list[Values]:
    """About `rows` rows from all over the data, or all that there are."""
    trials = [trial for trial in trials if len(trial) > 1]
    rows = min(rows, sum(map(len, trials)))
    count = _AT_ONCE * -(-rows // (_AT_ONCE * _LONGEST))
    length = max(rows / count, _SHORTEST, min(_FEWEST_PERIODS * period, _LONGEST))
    pieces = [
        piece
        for trial in trials
        for piece in np.array_split(trial, max(1, round(len(trial) / length)))
        if not np.isnan(piece).all()
    ]
    kept = min(len(pieces), max(1, round(len(pieces) * rows / sum(map(len, pieces)))))
    return [pieces[n * len(pieces) // kept] for n in range(kept)]
