"""The settings of an evidence fit: the least that the recording needs, and more on request."""

from palrnn.data.recording import Recording
from palrnn.settings.evidence_fit import MAX_STATES, MAX_WEIGHTS, EvidenceFitSettings

_SPARE_GATES, _MORE_GATES, _MOST_GATES = 10, 12, 250
_VALUES_PER_WEIGHT = 4
# In correlation times. A long window tells apart states that a channel confuses for a while.
_SPAN, _SPAN_FOR_EACH_STATE = 1.5, 2.75


def evidence_settings(
    train: Recording, extra: int = 0, is_sharp: bool = False, states: int | None = None
) -> EvidenceFitSettings:
    """With `extra` states beyond the fewest, unless `states` are given.

    A chaotic flow has at least three, or two if it is driven. There are gates enough for any
    quadratic law and some to spare, as far as the data and the limit of size allow.
    """
    N, scale = train.n_channels, train.scale
    fewest = N if scale.is_map and not scale.is_coarse_flow else max(N, 2 if train.n_inputs else 3)
    states = max(N, min(states or fewest + extra, MAX_STATES))
    weights, read = min(MAX_WEIGHTS, train.n_values // _VALUES_PER_WEIGHT), states + train.n_inputs
    most = max(2, (weights - states * (read + 1)) // (states + read + 1))
    gates = min(read * (read + 1) // 2 + _SPARE_GATES + _MORE_GATES * is_sharp, most, _MOST_GATES)
    return EvidenceFitSettings(
        gates=gates,
        added_gates=min(_MORE_GATES * (1 if states > N else 2), most - gates),
        hidden=states - N,
        span=_SPAN + _SPAN_FOR_EACH_STATE * extra,
        sharpness=(3 if scale.is_map else 2) if is_sharp else 1,
    )
