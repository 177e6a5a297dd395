"""Matching inputs to those of a model or of other trials, which may have other labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from palrnn.data.names import natural_order
from palrnn.data.series import Series, listed
from palrnn.model.labels import LABEL_UNIT, InputNames
from palrnn.model.model import Model
from palrnn.support.errors import InputError

MOST_LABELS = 40


def labels_of(inputs: Series) -> dict[str, dict[str, int]]:
    return InputNames(inputs.channels, inputs.units).labels


def for_model(inputs: Series, model: Model) -> Series:
    """In the model's order. They may lack some of its labels, but have no others."""
    known = model.input_names.labels
    for column, own in labels_of(inputs).items():
        if column in model.metadata.inputs:
            raise InputError(f"{inputs.source}: the input {column!r} must hold numbers, not text")
        if column in known and (new := [label for label in own if label not in known[column]]):
            raise InputError(
                f"{inputs.source}: the model has not seen the label {new[0]!r} of {column!r}. "
                f"It knows {listed(list(known[column]))}."
            )
    widened = _with_labels(inputs, {column: list(own) for column, own in known.items()})
    return widened.matching(model.metadata.inputs, model.n_inputs, "the model's inputs")


def with_all_labels(parts: Sequence[Series]) -> list[Series]:
    every: dict[str, list[str]] = {}
    for part in parts:
        for column, own in labels_of(part).items():
            every[column] = sorted({*every.get(column, ()), *own}, key=natural_order)
            if len(every[column]) > MOST_LABELS:
                raise InputError(f"the input {column!r} has more than {MOST_LABELS} labels")
    return [_with_labels(part, every) for part in parts]


def _with_labels(inputs: Series, wanted: dict[str, list[str]]) -> Series:
    """A label that never occurs is 0 throughout."""
    own = InputNames(inputs.channels, inputs.units)
    if not own.labels.keys() & wanted:
        return inputs
    entries = []
    for column, places in own.places.items():
        if labels := own.labels.get(column):
            listing = wanted.get(column, labels)
            entries += [(f"{column}={one}", LABEL_UNIT, labels.get(one, -1)) for one in listing]
        else:
            entries.append((column, inputs.units[places[0]], places[0]))
    names, units, sources = zip(*entries, strict=True)
    trials = tuple(np.pad(trial, [(0, 0), (0, 1)])[:, sources] for trial in inputs.trials)
    return replace(inputs, trials=trials, channels=names, units=units)
