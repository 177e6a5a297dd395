"""What each member of an ensemble is fitted to: two thirds of the recording, at one of three sizes.

Every three members leave out each block once, and every nine pair each third with each size.
"""

import numpy as np

from palrnn.settings.evidence_fit import MAX_STATES, MAX_WEIGHTS, EvidenceFitSettings
from palrnn.support.arrays import Trials, Values
from palrnn.support.seeds import generator

FOLDS, _BLOCKS = 3, 12
_MORE_GATES, _MOST_GATES = 10, 250


def resampled(trials: Trials, member: int, seed: int) -> list[Values]:
    """Neighbouring blocks stay joined. One trial may be the only one of its kind, as in a sweep
    of a dose, so that a few long trials each lose a third."""
    rng, rows = generator("blocks", seed, member // FOLDS), sum(map(len, trials))
    counts = [max(1, round(_BLOCKS * len(trial) / rows)) for trial in trials]
    if len(trials) <= _BLOCKS:
        counts = [FOLDS * -(-count // FOLDS) for count in counts]
    groups = -(-sum(counts) // FOLDS)
    folds = iter(rng.permuted(np.tile(np.arange(FOLDS), (groups, 1)), axis=1).ravel())
    pieces = []
    for trial, count in zip(trials, counts, strict=True):
        kept = np.array([next(folds) != member % FOLDS for _ in range(count)])
        runs = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
        pieces += [trial[start:stop] for start, stop in runs * len(trial) // count]
    return [piece for piece in pieces if len(piece) > 1]


def resized(settings: EvidenceFitSettings, member: int, width: int) -> EvidenceFitSettings:
    """The same size, more gates, or more and sharper ones. `width` counts channels and inputs."""
    read = min(width + settings.hidden, MAX_STATES)
    room = min(MAX_WEIGHTS // (2 * read + 1) - read, _MOST_GATES) - settings.most_gates
    more: dict[str, float] = {"gates": settings.gates + int(np.clip(room, 0, _MORE_GATES))}
    sizes: list[dict[str, float]] = [
        {},
        more,
        more | {"sharpness": 2.0 if settings.sharpness == 1 else 1.0},
    ]
    return settings.model_copy(update=sizes[(member + member // FOLDS) % len(sizes)])
