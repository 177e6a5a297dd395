"""A model's long-run behaviour against a reference, each score beside its floor."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float

from palrnn.analysis.distances import MIN_ROWS, complete_rows, reference_density
from palrnn.analysis.exponents import (
    STILL_RANGE,
    FreeRun,
    free_runs,
    worst_status,
)
from palrnn.analysis.runs import Rollout, draw_starts, inputs_for
from palrnn.analysis.spectra import as_trials, default_smoothing, power_spectrum, spectral_distance
from palrnn.data.recording import Recording
from palrnn.model.dynamics import StateSpace
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Array, Trials, Values
from palrnn.support.errors import InputError
from palrnn.support.progress import progress
from palrnn.support.seeds import generator

_MOST_PIECES = 4
COMPARED_RUNS = 4


@dataclass(frozen=True)
class DynamicsScores:
    """A model's long-run behaviour. Scores are means over free runs from several starts.

    Attributes:
        d_stsp: The state-space divergence from the data, in nats.
        d_stsp_se: Its standard error over the starts.
        d_stsp_floor: The same score for an independent sample of the truth, of the same length.
        d_h: The Hellinger distance between the power spectra, from 0 to 1.
        d_h_se: Its standard error over the starts.
        d_h_floor: The same score for that independent sample.
        lyapunov: The leading Lyapunov exponents. `evaluate` takes the runs that end in the
            commonest way.
        lyapunov_se: Their standard errors over the starts, which leave out the error of the fit.
        lyapunov_unit: `per unit time`, or `per step` if no time step is known.
        status: The worst ending of a run: `diverged`, `fixed point`, `periodic` or `chaotic`. A
            model under varying inputs is `diverged`, `chaotic`, or `driven` if it follows them.
        chaotic_share: The share of the starts that stay chaotic.
        estimator: The estimator of D_stsp, `grid` or `mixture`.
        smoothing: The smoothing of the spectra, in cycles per step.
        compared_steps: The number of steps in each piece of a run that is scored.
    """

    d_stsp: float
    d_stsp_se: float
    d_stsp_floor: float
    d_h: float
    d_h_se: float
    d_h_floor: float
    lyapunov: tuple[float, ...]
    lyapunov_se: tuple[float, ...]
    lyapunov_unit: str
    status: str
    chaotic_share: float
    estimator: str
    smoothing: float
    compared_steps: int

    def row(self) -> dict[str, Any]:
        return asdict(self)


def score_dynamics(
    model: StateSpace,
    reference: Values | Trials,
    floor_reference: Values | Trials,
    settings: DynamicsSettings,
    *,
    rollout: Rollout,
    dt: float | None,
    seed: int,
) -> DynamicsScores:
    """Score rollouts against `reference`; `floor_reference` is independent truth of its kind."""
    sides = [Recording(as_trials(side)) for side in (reference, floor_reference)]
    for side in sides:
        _check_channels(model, side)
    comparisons = [Comparison(sides[0].rows, sides[1].rows, settings)]
    runs = scored_runs(model, comparisons, sides[0], settings, rollout, seed)
    return DynamicsScores(**runs.distances(), **runs.long_run(dt), **described(comparisons))


def score_against_data(
    model: StateSpace,
    recording: Recording,
    settings: DynamicsSettings,
    *,
    dt: float | None,
    seed: int,
) -> DynamicsScores:
    """For data with no known truth: noisy runs' scores, with the noise-free exponents and status.

    The status is "diverged" too if a noisy run diverges, so that it alone can rank models.
    """
    comparisons = comparisons_with(model, recording, settings)
    noisy = scored_runs(model, comparisons, recording, settings, "stochastic", seed)
    plain = scored_runs(model, [], recording, settings, "core", seed)
    scores = DynamicsScores(**noisy.distances(), **plain.long_run(dt), **described(comparisons))
    return replace(scores, status="diverged") if "diverged" in noisy.statuses else scores


def comparisons_with(
    model: StateSpace, recording: Recording, settings: DynamicsSettings
) -> list["Comparison"]:
    """Each half of the data is the reference in turn, and the other half gives its floor."""
    _check_channels(model, recording)
    first, second = halves(recording.values)
    comparisons = [Comparison(first, second, settings), Comparison(second, first, settings)]
    if not recording.n_inputs:
        return comparisons
    # The halves may have had other inputs, so runs get those of all the data, and match all.
    floors = np.mean([comparison.floors for comparison in comparisons], axis=0)
    driven = Comparison(recording.values, recording.values, settings)
    driven.floors, driven.in_step = (floors[0], floors[1]), True
    return [driven]


def halves(trials: Trials) -> tuple[Trials, Trials]:
    """The earlier and the later half of the observed values."""
    seen = np.cumsum(np.isfinite(np.concatenate(trials)).sum(axis=1))
    return _split(trials, int(np.searchsorted(seen, seen[-1] / 2)) + 1)


def _split(trials: Trials, steps: int) -> tuple[Trials, Trials]:
    before, after = [], []
    for trial in trials:
        before.append(trial[:steps])
        after.append(trial[steps:])
        steps = max(0, steps - len(trial))
    return [part for part in before if len(part)], [part for part in after if len(part)]


def _check_channels(model: StateSpace, recording: Recording) -> None:
    if not recording.length:
        raise InputError("there are no data to score against")
    k = model.sensor.n_observed
    for trial in recording.rows:
        if trial.shape[1:] != (k + model.dynamics.n_inputs,):
            raise InputError(f"the model has {k} channels, the data {trial.shape}")


class Comparison:
    """Scores rollouts exactly as it scores `other`: cut to the same trials, with the same gaps.

    Pieces that are `in_step` begin where the data do, as those of a driven run must. A channel that
    either side all but lacks is left out.
    """

    def __init__(self, reference: Trials, other: Trials, settings: DynamicsSettings) -> None:
        reference, other = _split(reference, settings.steps)[0], _split(other, settings.steps)[0]
        if not (reference and other):
            raise InputError("the data are too short to score: D_stsp needs at least 20 steps")
        self.other = other
        seen = [np.isfinite(np.concatenate(side)).sum(axis=0) for side in (reference, other)]
        usable = np.min(seen, axis=0) >= MIN_ROWS
        self._kept = usable if usable.any() and not usable.all() else slice(None)
        reference, other = ([trial[:, self._kept] for trial in side] for side in (reference, other))
        truth, joined = np.concatenate(reference), np.concatenate(other)
        self.steps, self.in_step = len(joined), False
        self._missing = np.isnan(joined)
        self._cuts = np.cumsum([len(trial) for trial in other])[:-1]
        rows = len(complete_rows(joined))
        self.density = reference_density(truth, rows, settings.estimator, settings.bins)
        self.smoothing = settings.smoothing or default_smoothing(min(len(truth), self.steps))
        self._longest = max(len(trial) for trial in [*reference, *other])
        self._power = power_spectrum(reference, self._longest, self.smoothing)[1]
        self.floors = self._score_piece(joined)

    def _score_piece(self, values: Values) -> tuple[float, float]:
        trials = np.split(np.where(self._missing, np.nan, values), self._cuts)
        power = power_spectrum(trials, self._longest, self.smoothing)[1]
        d_stsp = self.density.divergence(values[~self._missing.any(axis=1)])
        return d_stsp, spectral_distance(self._power, power)

    def score(self, values: Values, diverged: bool) -> Float[Array, "2"]:
        """D_stsp and D_H, averaged over a few pieces where the data are shorter than `values`."""
        if diverged:  # However late it happens: the steps before it were only a transient.
            return np.array([self.density.divergence(np.full(self._missing.shape, np.nan)), 1.0])
        values = values[:, self._kept]
        # z-scoring would blow up the last trace of a decay into a spectrum.
        values = np.where(np.ptp(values, axis=0) < STILL_RANGE, values[-1], values)
        count = min(len(values) // self.steps, _MOST_PIECES)
        pieces = np.array_split(values[: count * self.steps] if self.in_step else values, count)
        return np.mean([self._score_piece(piece[: self.steps]) for piece in pieces], axis=0)


@dataclass(frozen=True, eq=False)
class Runs:
    """Free runs from several starts. `scores` holds D_stsp and D_H, if they were compared.

    Only the first few `runs` keep their values.
    """

    runs: list[FreeRun]
    scores: Float[Array, "start comparison 2"]

    @property
    def statuses(self) -> list[str]:
        return [run.status for run in self.runs]

    def distances(self) -> dict[str, Any]:
        (d_stsp, d_h), (d_stsp_se, d_h_se) = mean_and_error(self.scores.mean(axis=1))
        return {"d_stsp": d_stsp, "d_stsp_se": d_stsp_se, "d_h": d_h, "d_h_se": d_h_se}

    def long_run(self, dt: float | None) -> dict[str, Any]:
        if dt is not None and not 0 < dt < np.inf:
            raise InputError(f"dt must be positive and finite, not {dt}")
        # A diverged start has no exponents, so then the model has none.
        spectra = np.array([run.exponents for run in self.runs]) / (dt or 1.0)
        lyapunov, lyapunov_se = mean_and_error(spectra)
        return {
            "lyapunov": lyapunov,
            "lyapunov_se": lyapunov_se,
            "lyapunov_unit": "per step" if dt is None else "per unit time",
            "status": worst_status(self.statuses),
            "chaotic_share": self.statuses.count("chaotic") / len(self.statuses),
        }


def scored_runs(
    model: StateSpace,
    comparisons: list[Comparison],
    recording: Recording,
    settings: DynamicsSettings,
    rollout: Rollout,
    seed: int,
    *,
    own_starts: bool = False,
    measured: bool = False,
) -> Runs:
    """`own_starts` are not taken from the data. `measured` runs get the observation noise."""
    runs, scores, inputs = [], [], inputs_for(recording, settings.burn_in, settings.steps)
    starts = draw_starts(model, settings.starts, seed, None if own_starts else recording)
    kind = "noise-free" if rollout == "core" else "noisy"
    with progress(f"Scoring {kind} runs", settings.starts) as advance:
        for number, run in enumerate(free_runs(model, starts, settings, inputs, rollout, seed)):
            values = run.values
            if measured:
                spread = np.sqrt(model.sensor.noise)
                values = generator("measured", seed, number).normal(values, spread)
            scores.append([one.score(values, run.status == "diverged") for one in comparisons])
            runs.append(run if number < COMPARED_RUNS else run._replace(values=values[:0].copy()))
            advance(1)
    return Runs(runs, np.array(scores))


def described(comparisons: list[Comparison]) -> dict[str, Any]:
    """The fields of `DynamicsScores` that do not depend on the model."""
    floors = np.mean([comparison.floors for comparison in comparisons], axis=0).tolist()
    return {
        "d_stsp_floor": floors[0],
        "d_h_floor": floors[1],
        "estimator": comparisons[0].density.name,
        "smoothing": comparisons[0].smoothing,
        "compared_steps": comparisons[0].steps,
    }


def mean_and_error(
    rows: Float[Array, "start score"],
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    error = rows.std(axis=0, ddof=1) / np.sqrt(len(rows)) if len(rows) > 1 else np.nan * rows[0]
    return tuple(rows.mean(axis=0).tolist()), tuple(error.tolist())
