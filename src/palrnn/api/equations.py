"""`palrnn.equations`: sparse equations of a recording, in its own names and units."""

import logging
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import sympy

from palrnn.analysis import checks
from palrnn.analysis.warning import announced
from palrnn.api.alignment import read_for
from palrnn.api.arguments import Data, ModelLike, PathLike, as_model, whole_number, writable_figure
from palrnn.data.names import distinct, split_unit
from palrnn.data.pairing import Pairing
from palrnn.data.series import Series, listed
from palrnn.fitting.equations.library import MOST_ORDER, Layout, Wishes
from palrnn.fitting.equations.search import Found, Search
from palrnn.fitting.equations.terms import text_of
from palrnn.fitting.equations.writing import as_latex, as_lines, summands
from palrnn.results.equations import Equations
from palrnn.results.summary import counted
from palrnn.support.errors import InputError
from palrnn.support.written import record_written

logger = logging.getLogger(__name__)
Texts = str | Sequence[str]
_MOST_DEGREE, _FEWEST_ROWS = 9, 30
# The filter keeps a covariance for each row.
_MOST_ROWS, _MOST_VALUES = 200_000, 10_000_000


def equations(
    model: ModelLike,
    data: Data,
    *,
    terms: Texts = (),
    require: Texts = (),
    forbid: Texts = (),
    degree: int | None = None,
    kind: Literal["flow", "map"] | None = None,
    order: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    **reading: Any,
) -> Equations:
    """Find sparse differential equations of a recording, or a map, in its own names and units.

    The model proposes terms, which are then refined and chosen by their evidence on the recording.

    Args:
        model: A model of the recording, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        terms: Terms to choose among beside the polynomials, such as `"sin(x), x/(1 + y)"`. With a
            channel's name and a colon before them, as in `"v: sin(x)"`, they are for it alone.
        require: Terms that must be used, written in the same way.
        forbid: Terms that must not be used.
        degree: The highest degree of the polynomials. The default is 3, or less for many channels.
        kind: `flow` for differential equations, or `map`. By default the data choose.
        order: 2 or 3 makes the channels' derivatives states too, as `x_dot` and `x_ddot`, or for
            a map their lags, `x_lag1` and `x_lag2`. By default they are tried if states are hidden.
        seed: The seed of the long runs' perturbations. The equations do not depend on it.
        out: A figure to write, ending in `.png` or `.pdf`.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The equations with their standard errors, a verdict, and the scores of their free runs.
    """
    if kind not in (None, "flow", "map"):
        raise InputError(f"kind must be flow or map, not {kind!r}")
    degree = degree if degree is None else whole_number("degree", degree, 0, _MOST_DEGREE)
    order = order if order is None else whole_number("order", order, most=MOST_ORDER)
    rules = [(one,) if isinstance(one, str) else tuple(one) for one in (terms, require, forbid)]
    if not all(isinstance(text, str) for texts in rules for text in texts):
        raise InputError("terms must be given as text, such as 'sin(x)'")
    file, model = None if out is None else writable_figure(out), as_model(model)
    pair = Pairing.of(model, read_for(model, data, **reading))
    result = equations_of(pair, Wishes(degree, *rules), kind, order, seed)
    announced(result.warnings)
    if file:
        result.save_plot(file)
        record_written(file, "figure")
    return result


def equations_of(
    pair: Pairing, wishes: Wishes, kind: str | None = None, order: int | None = None, seed: int = 0
) -> Equations:
    model, recording = pair.model.reduced(), pair.recording
    states = model.n_channels + (own.n_states if (own := model.sensor.disturbance) else 0)
    if recording.length > (most := min(_MOST_ROWS, _MOST_VALUES // states**2)):
        logger.info("The equations are fitted to the first %s rows", f"{most:,}")
    recording = recording.first(most)
    recording = recording.with_rows([trial for trial in recording.rows if len(trial) > 1])
    if not recording.rows or recording.n_seen < _FEWEST_ROWS:
        raise InputError(f"equations need at least {_FEWEST_ROWS} rows that follow one another")
    scale = recording.scale
    kind = kind or ("map" if scale.is_stepwise else "flow")
    layout = _layout(pair, (pair.dt or 1.0) if kind == "flow" else None)
    with np.errstate(all="ignore"):
        found = Search(model, recording, layout, wishes, seed).found(order)
    runs = found.runs
    law, data, step = found.law, found.law.tracking.data, layout.dt or 1
    each = summands(law)
    units = tuple(pair.model.metadata.units or pair.units) * (pair.model.O is None)
    trials = tuple(np.split(data.signal.T, np.flatnonzero(data.is_first)[1:]))
    return Equations(
        verdict=found.verdict,
        reason=_reason(found, pair),
        kind=kind,
        equations={s: {text_of(term): c for term, c, _ in own} for s, own in each.items()},
        standard_errors={s: {text_of(term): e for term, _, e in own} for s, own in each.items()},
        text=tuple(as_lines(law)),
        latex=as_latex(law),
        hidden=law.layout.states[len(layout.channels) :],
        units={name: unit for name, unit in zip(layout.channels, units, strict=False) if unit},
        delays={
            n: d * step
            for n, d in zip(layout.channels, law.tracking.delays.tolist(), strict=True)
            if d
        },
        time_unit=pair.time_unit if pair.dt and layout.dt else "step",
        evidence_shortfall=found.shortfall,
        horizon=found.horizon,
        run_error=found.error,
        model_run_error=found.model_error,
        dynamics=runs.dynamics,
        lyapunov=runs.exponent / step,
        lyapunov_se=runs.exponent_se / step,
        d_stsp=runs.d_stsp,
        d_stsp_floor=runs.d_stsp_floor,
        warnings=tuple(checks.about_units(pair)),
        expressions={s: sympy.Add(*(c * term for term, c, _ in own)) for s, own in each.items()},
        denoised=Series(trials, layout.channels, pair.dt, units=units),
        runs=runs.values,
    )


def _layout(pair: Pairing, dt: float | None) -> Layout:
    """Names lose their units. A label's input is named like `condition[drug]`."""
    model = pair.model
    channels = list(pair.labels[: pair.n_recorded])
    if model.O is not None:
        channels = [f"c{n + 1}" for n in range(model.n_observed)]
    given = [*channels, *model.input_names.names]
    names = [split_unit(name)[0].strip(" _") for name in given]
    names = names if len(set(names)) == len(names) else given
    for column, own in model.input_names.labels.items():
        for label, place in own.items():
            names[len(channels) + place] = f"{column}[{label}]"
    names = distinct(names)
    channels, inputs = names[: len(channels)], names[len(channels) :]
    labels = (tuple(inputs[n] for n in own.values()) for own in model.input_names.labels.values())
    return Layout(tuple(channels), tuple(inputs), dt, tuple(labels))


def _reason(found: Found, pair: Pairing) -> str:
    layout, size = found.law.layout, counted(found.law.n_terms, "term")
    reason = {
        "fits": f"A law of {size} predicts the recording as well as the model does.",
        "approximate": f"A law of {size} is close, but the model predicts the recording better. "
        "So it lacks something, which its standard errors do not cover.",
        "hidden states": "No short law fits, and states are hidden: the channels alone do not fix "
        "what comes next. Record more channels. These equations are only the best that were found.",
        "no short law": "No short law of these terms fits. Other terms or a higher degree may. "
        "These equations are only the best that were found.",
    }[found.verdict]
    if (added := layout.states[len(layout.channels) :]) and found.verdict != "hidden states":
        cause = "States are hidden, so it" if found.hides_states else "It"
        reason += f" {cause} has {listed(added)} beside the channels."
    if found.may_hide_states and found.verdict == "no short law":
        reason += " The model has more states than channels, so some may be hidden."
    if pair.model.O is not None:
        reason += (
            f" The states are hidden behind {pair.model.n_channels} channels, so the equations are "
            "of the model's components, which are mixtures of them."
        )
    return reason
