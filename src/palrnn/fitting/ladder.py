"""The attempts of the evidence fit, from the cheapest and likeliest to the last resort.

On a nearly noiseless recording some are tempered: R is held high and Q low, so that the filter must
predict far ahead.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

from palrnn.data.time_scale import TimeScale
from palrnn.settings.evidence_fit import MAX_STATES, MAX_WEIGHTS, EvidenceFitSettings

_SPARE_GATES, _MOST_GATES = 10, 250
_VALUES_PER_WEIGHT = 4
# Below this noise a filter can follow the samples with a model that is wrong a few steps on.
_NEARLY_NOISELESS = 2e-3
_TEMPERED = {"least_noise": 0.01, "most_drift": 1e-3}


def ladder(
    channels: int, values: int, scale: TimeScale, inputs: int = 0, states: int | None = None
) -> Iterator[EvidenceFitSettings]:
    """Endless: after the last rung it begins again, and only the seeds differ.

    With `states`, every rung has that many.
    """
    rungs = _for_a_map(channels, scale) if scale.is_map else _for_a_flow(channels, inputs)
    if scale.noise.mean() < _NEARLY_NOISELESS and not scale.is_map:
        hidden = rungs[0].get("hidden", 0)
        rungs.insert(1, _TEMPERED | {"hidden": hidden})
        rungs.insert(3, _TEMPERED | {"hidden": hidden + 1, "sharpness": 2})
    fixed = {} if states is None else {"hidden": max(0, states - channels)}
    for number in count():
        yield _sized(channels, values, inputs, **rungs[number % len(rungs)] | fixed)


def _for_a_flow(channels: int, inputs: int) -> list[dict[str, Any]]:
    """A chaotic flow has at least three states, or two if it is driven."""
    if (hidden := (2 if inputs else 3) - channels) <= 0:
        return [
            {},
            {"more": 12},
            {"hidden": 1},
            {"more": 12, "sharpness": 3},
            {"hidden": 2, "span": 3},
        ]
    return [
        {"hidden": hidden, "added": 12},
        # A long window tells apart states that a channel confuses for a while.
        {"hidden": hidden + 2, "span": 7, "added": 12},
        {"hidden": hidden + 1, "span": 4, "more": 4, "added": 12},
        {"hidden": hidden + 3, "span": 10, "added": 12},
        {"hidden": hidden + 2, "span": 4, "sharpness": 2},
        {"hidden": hidden + 1, "more": 4},
    ]


def _for_a_map(channels: int, scale: TimeScale) -> list[dict[str, Any]]:
    sharper = {"more": 12, "sharpness": 3}
    if channels >= 3 or not scale.is_coarse_flow:
        return [{}, {"hidden": 1}, sharper, {"hidden": 2}, _TEMPERED | {"hidden": 2}, {"hidden": 4}]
    hidden = 3 - channels
    return [
        {"hidden": hidden},
        _TEMPERED | {"hidden": hidden + 1},
        {},
        sharper | {"hidden": hidden + 1},
    ]


def _sized(
    channels: int,
    values: int,
    inputs: int,
    hidden: int = 0,
    more: int = 0,
    added: int = 24,
    **others: Any,
) -> EvidenceFitSettings:
    """Gates enough for any quadratic law and some to spare, as far as data and size allow."""
    states = min(channels + hidden, max(MAX_STATES, channels))
    weights = min(MAX_WEIGHTS, values // _VALUES_PER_WEIGHT)
    read = states + inputs
    most = max(2, (weights - states * (read + 1)) // (states + read + 1))
    gates = min(read * (read + 1) // 2 + _SPARE_GATES + more, most, _MOST_GATES)
    added = min(added, most - gates)
    return EvidenceFitSettings(gates=gates, added_gates=added, hidden=states - channels, **others)
