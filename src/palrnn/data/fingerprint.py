"""Recognising the rows that a model was fitted to, in any file that holds some of them.

A fingerprint is the hashes of short stretches at even distances. It holds no values. Values are
rounded first, so that a copy in single precision or with fewer digits is recognised too.
"""

import base64
from contextlib import suppress

import numpy as np
from jaxtyping import Bool, UInt32

from palrnn.data.recording import Recording
from palrnn.model.metadata import Metadata
from palrnn.support.arrays import Array

_MARKS, _STRETCH = 256, 32
_CHANNELS = 3
_LEVELS = 128  # In a standard deviation.
_MOST_KEPT = 8
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def noted(meta: Metadata, recording: Recording) -> list[str]:
    """A model's `fitted_rows` once it has been fitted to `recording` too."""
    hashes = _hashes(recording)
    spacing = max(_STRETCH, -(-len(hashes) // _MARKS))
    marks, ordered = hashes[::spacing], np.sort(hashes)
    # A stretch that the recording repeats, as a flat line does, could be in any other.
    repeats = np.searchsorted(ordered, marks, "right") - np.searchsorted(ordered, marks) > 1
    text = base64.b64encode(np.where(repeats, 0, marks).astype("<u4").tobytes()).decode()
    own = f"{spacing}:{text}"
    return [*(one for one in _stored(meta) if one != own), own][-_MOST_KEPT:]


def fitted_share(meta: Metadata, recording: Recording) -> float:
    """About how much of `recording` the model was fitted to, or 0 if its meta does not say."""
    known = fitted_rows(meta, recording)[: 1 - _STRETCH]
    return float(known.mean()) if len(known) else 0.0


def fitted_rows(meta: Metadata, recording: Recording, wide: bool = False) -> Bool[Array, " row"]:
    """About which rows of the joined trials. If `wide`, a stretch ends no sooner than it did."""
    known = np.zeros(recording.length, bool)
    if not (stored := _stored(meta)):
        return known
    hashes = _hashes(recording)
    for one in stored:
        with suppress(ValueError):  # Anyone may write a model's meta.
            distance, text = one.split(":")
            spacing = int(np.clip(int(distance), 1, len(hashes) + 1))
            marks = np.frombuffer(base64.b64decode(text), "<u4")
            rows = np.flatnonzero(np.isin(hashes[:-spacing], marks[marks > 0]))
            # A system may come back to one stretch by chance, but not go on to the next mark too.
            pairs = set(zip(marks[:-1].tolist(), marks[1:].tolist(), strict=True))
            for row in rows:
                if (hashes[row], hashes[row + spacing]) in pairs:
                    beyond = spacing + _STRETCH if wide else spacing // 2
                    known[max(0, row - spacing // 2) : row + spacing + beyond] = True
    return known


def _stored(meta: Metadata) -> list[str]:
    stored = meta.fitted_rows
    return [one for one in stored if isinstance(one, str)] if isinstance(stored, list) else []


def _hashes(recording: Recording) -> UInt32[Array, " row"]:
    """Of the stretch that begins at each row of the joined trials."""
    sums = np.concatenate([np.nansum(t[:, :_CHANNELS], axis=1) for t in recording.values])
    levels = np.rint(np.clip(sums, -1e9, 1e9) * _LEVELS).astype(np.int64).view(np.uint64)
    mixed = np.ones(max(0, len(levels) - _STRETCH + 1), np.uint64)
    for first in range(0, _STRETCH, 2):
        mixed = (mixed + levels[first : first + len(mixed)]) * _MIXER
    return (mixed >> np.uint64(32)).astype(np.uint32)
