"""From a model and a recording to equations, with a verdict on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from palrnn.analysis.exponents import free_run
from palrnn.data.recording import Recording
from palrnn.fitting.equations.evidence import LEAST_NOISE, Observed
from palrnn.fitting.equations.library import MOST_ORDER, Layout, Wishes
from palrnn.fitting.equations.runs import LongRuns, Origins, long_runs, short_runs
from palrnn.fitting.equations.selection import MOST_ROUNDS, Law, Selection
from palrnn.inference.filter import filter_windows
from palrnn.inference.process_noise import widened
from palrnn.inference.smoother import smoothed_states
from palrnn.model.model import Model
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Values
from palrnn.support.errors import InputError
from palrnn.support.progress import progress

Verdict = Literal["fits", "approximate", "hidden states", "no short law"]
MOST_STATES = 4  # With derivatives or lags among them.
_TERMS_IN_AN_EQUATION, _SPARE_TERMS = 3, 2
_AS_LIKELY = 0.005  # Nats for each value.
_CLOSE, _TIMES_THE_MODELS, _NO_SKILL = 0.02, 2.0, 0.9
_STILL_CLOSE, _STEPS_OF_A_MAP = 0.05, 3
_POSITIVE, _AMBIGUOUS, _NEIGHBOURS, _SAMPLE = 0.1, 0.1, 8, 5_000


@dataclass(frozen=True, eq=False)
class Found:
    """The errors are those of free runs over `horizon` rows. `shortfall` is in nats a value."""

    law: Law
    verdict: Verdict
    shortfall: float
    error: float
    model_error: float
    horizon: int
    runs: LongRuns
    may_hide_states: bool
    hides_states: bool


@dataclass(frozen=True, eq=False)
class Search:
    """`model` is of the `recording` as it is. The layout's channels are its first ones."""

    model: Model
    recording: Recording
    layout: Layout
    wishes: Wishes
    seed: int = 0

    def found(self, order: int | None) -> Found:
        """Without an `order`, the next is tried while none fits and states may be hidden."""
        least, N = self.wishes.least_order(self.layout), len(self.layout.channels)
        if order and order < least:
            raise InputError(f"the terms need equations of order {least}, and not {order}")
        highest = min(MOST_STATES // N, MOST_ORDER) if self._may_hide_states else 1
        orders, each = [order] if order else range(least, max(least, highest) + 1), []
        work = MOST_ROUNDS * len(orders) * len(self._timings)
        with progress("Choosing terms", work, may_end_early=True) as advance:
            for layout in (replace(self.layout, order=one) for one in orders):
                library = self.wishes.library(layout, layout.first_path(self._data), self._data)
                selections = (Selection(layout, library, data) for data in self._timings)
                if laws := [
                    law for one in selections if (law := one.law(self._log_evidence, advance))
                ]:
                    each.append(self._judged(max(laws, key=lambda law: law.score)))
                    if each[-1].verdict == "fits":
                        break
        if not each:
            raise InputError("no equations of these terms can follow the recording for one step")
        close = [one for one in each if one.verdict in ("fits", "approximate")]
        if close:  # A higher order must do better than come close too.
            return max(close, key=lambda one: one.verdict == "fits")
        return max(each, key=lambda one: one.law.score) if self._hides_states else each[0]

    @cached_property
    def _states(self) -> Values:
        return smoothed_states(widened(self.model, self.recording)[0], self.recording)[0]

    @cached_property
    def _data(self) -> Observed:
        """A transformed channel is linearised about the model's estimate of it."""
        model, N, own = self.model, len(self.layout.channels), self.model.sensor.disturbance
        estimate, trials = self._states[:, : model.n_channels], self.recording.values
        signal, slopes = model.to_data_units(estimate), 1 / model.scale_at(estimate)
        values = np.concatenate(trials) - model.to_model_units(signal) + slopes * signal
        inputs = model.inputs_in_own_units(np.concatenate(self.recording.inputs))
        return Observed(
            values=values[:, :N],
            slopes=np.ascontiguousarray(slopes[:, :N]),
            signal=np.ascontiguousarray(signal[:, :N].T),
            inputs=np.ascontiguousarray(inputs.T),
            is_first=np.concatenate([np.arange(len(trial)) == 0 for trial in trials]),
            R=np.maximum(model.R[:N], LEAST_NOISE),
            disturbance=own,
            disturbance_starts=np.array([own.first_mean(t) if own else [] for t in trials]),
        )

    @cached_property
    def _log_evidence(self) -> float:
        """The model's, for the channels that the equations have, and with their least noise."""
        N, total, model = len(self.layout.channels), 0.0, self.model
        (tracking,) = widened(replace(model, R=np.maximum(model.R, LEAST_NOISE)), self.recording)
        for found in filter_windows(tracking, self.recording.rows):
            errors, variances = found.innovations[:, :N], found.innovation_variances[:, :N]
            total -= np.nansum(errors**2 / variances + np.log(2 * np.pi * variances)) / 2
        return float(total)

    @cached_property
    def _timings(self) -> list[Observed]:
        """An input may act from its row on, up to it, or change smoothly between the rows."""
        if (data := self._data).constant_inputs.all():
            return [data]
        is_led, rows = self.model.metadata.input_lead, np.arange(len(data.values))
        other = data.inputs[:, rows - ~data.is_first if is_led else rows + data.has_next]
        shares = (0, 0.5, 1) if self.layout.dt else (0, 1)
        return [replace(data, inputs=data.inputs + s * (other - data.inputs)) for s in shares]

    @cached_property
    def _model_runs(self) -> tuple[Origins, float]:
        """With their error. They last a period, or for as long as the model's own stay close."""
        period = round(self.recording.scale.period) if self.layout.dt else _STEPS_OF_A_MAP
        origins, own, k = Origins.of(self._data, period), self.model.dynamics, self.model.n_channels
        inputs, states = np.concatenate(self.recording.inputs), self._states[:, : own.n_states]
        runs = [
            own.run(states[row].copy(), inputs[row : row + origins.horizon], k, None)[0]
            for row in origins.rows
        ]
        seen = self.model.to_data_units(np.array(runs))[..., : len(self.layout.channels)]
        errors = origins.errors(seen.transpose(1, 2, 0), self._data)
        horizon = max(1, int(np.sum(np.maximum.accumulate(errors) < _STILL_CLOSE)))
        return origins._replace(horizon=horizon), float(errors[horizon - 1])

    @cached_property
    def _may_hide_states(self) -> bool:
        """A model may also have more states than it needs."""
        own = self.model.dynamics
        return (own.dimension if self.model.factors else own.n_states) > len(self.layout.channels)

    @cached_property
    def _hides_states(self) -> bool:
        """A flow needs two states to swing, and one more for each positive exponent."""
        if not self._may_hide_states:
            return False
        N, needed = len(self.layout.channels), 0
        if self.layout.dt and not self.model.n_inputs:
            settings = DynamicsSettings(exponents=N).oversampled(self.recording.scale.oversampling)
            run = free_run(self.model, self._states[-1, : self.model.dynamics.n_states], settings)
            growing = int(np.sum(run.exponents > _POSITIVE * run.exponents[0]))
            needed = {"chaotic": 2 + growing, "periodic": 2}.get(run.status, 0)
        return needed > N or _ambiguity(self._data, self.recording.scale.period) > _AMBIGUOUS

    def _judged(self, law: Law) -> Found:
        shortfall = (self._log_evidence - law.tracking.log_evidence) / self._data.count
        origins, model_error = self._model_runs
        error = float(origins.errors(short_runs(law.tracking, origins), self._data)[-1])
        most = _TERMS_IN_AN_EQUATION * len(law.layout.free) + _SPARE_TERMS
        most += len(law.field.variables) + sum(map(len, law.layout.labels))
        follows = error < min(max(_CLOSE, _TIMES_THE_MODELS * model_error), _NO_SKILL)
        verdict: Verdict = "hidden states" if self._hides_states else "no short law"
        runs = long_runs(law.tracking, self.recording.scale.period, self.seed)
        if law.n_terms <= most and follows and shortfall < _AS_LIKELY:
            verdict = "fits"
        elif law.n_terms <= most and follows and runs.dynamics != "diverged":
            verdict = "approximate"
        return Found(
            law,
            verdict,
            shortfall,
            error,
            model_error,
            origins.horizon,
            runs,
            self._may_hide_states,
            self._hides_states,
        )


def _ambiguity(data: Observed, period: float) -> float:
    """The share of a channel's steps that a linear fit among nearby rows cannot give."""
    rows = np.flatnonzero(data.has_next)
    rows = rows[:: max(-(-len(rows) // _SAMPLE), round(period / 30))]
    places, steps = np.r_[data.signal, data.inputs][:, rows].T, np.diff(data.signal)[:, rows].T
    places, steps = (one / (one.std(axis=0) + 1e-150) for one in (places, steps))
    count = min(_NEIGHBOURS * (1 + places.shape[1]), len(rows) - 1)
    near = KDTree(places).query(places, count + 1)[1][:, 1:]
    known = np.dstack([places[near] - places[:, None], np.ones(near.shape)])
    gram = known.mT @ known + 1e-6 * np.eye(known.shape[2])
    guesses = np.linalg.solve(gram, known.mT @ steps[near])[:, -1]
    return float(np.minimum((guesses - steps) ** 2, 4).mean(axis=0).max())
