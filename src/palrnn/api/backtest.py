"""`palrnn.backtest`: a model's forecasts of rows that are known, beside simple baselines."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Bool

from palrnn.analysis import checks, warning
from palrnn.analysis.warning import ResultWarning, WarningKind
from palrnn.api.alignment import as_modelled, read_for
from palrnn.api.arguments import (
    Data,
    ModelLike,
    PathLike,
    as_model,
    checked,
    whole_number,
    writable_figure,
)
from palrnn.api.forecast import forecast_after
from palrnn.api.generate import generate
from palrnn.api.runs import in_model_order
from palrnn.data.fingerprint import fitted_rows
from palrnn.data.inputs import with_inputs
from palrnn.data.pairing import Pairing
from palrnn.data.recording import Inputs, Recording
from palrnn.data.scaling import outlier_bounds, without_outliers
from palrnn.data.series import Series
from palrnn.inference.baselines import BASELINES, linear, tuned
from palrnn.inference.forecast import Scores, mean_over_origins, score_ensemble
from palrnn.inference.origins import Origins, before, cuts_in_time
from palrnn.model.model import Model
from palrnn.results.backtest import LEVEL, Backtest, FreeRun, Skill
from palrnn.settings.evidence import BacktestSettings, ForecastSettings
from palrnn.support.arrays import Array, ByChannel, Values
from palrnn.support.errors import Diverged, InputError
from palrnn.support.progress import progress
from palrnn.support.written import record_written

_USUAL_TEST = 0.25
# The rows that a model has not seen are the test part, if they are between these shares of all.
_LEAST_UNSEEN, _MOST_UNSEEN = 0.05, 0.75
_SHORTEST_HORIZON, _LONGEST_HORIZON = 10, 200
# A free run's standard error is over this many stretches of it.
_STRETCHES = 20
_MORE_ROOM = "Give more data, a shorter --horizon or a larger --test."


def backtest(
    model: ModelLike,
    data: Data,
    *,
    horizon: int | None = None,
    test: float | None = None,
    origins: int | None = None,
    members: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    **reading: Any,
) -> Backtest:
    """Forecast the end of a recording from many origins, and score that beside simple baselines.

    The forecast from origin n, counted from 0, is the one that [`forecast`][palrnn.forecast] makes
    of the rows before it with the seed `seed + n`, given the true inputs. The baselines learn, and
    have their settings chosen, on the rows before the test part alone.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        horizon: The number of steps in each forecast. The default is about two periods.
        test: The share of the data, at the end, that is forecast. The default is the rows after
            those that the model was fitted to, if they are 5 to 75% of all, and otherwise 0.25.
        origins: The most forecasts to score. The default is 100.
        members: The number of runs in each forecast. The default is 200.
        seed: The seed of all random draws.
        out: A figure to write, ending in `.png` or `.pdf`.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        Each method's error, CRPS and coverage by lead time, and for a model with inputs the error
        of its free run.
    """
    settings = checked(
        BacktestSettings, horizon=horizon, test=test, origins=origins, members=members
    )
    seed = whole_number("seed", seed, least=0, most=2**63)
    file = None if out is None else writable_figure(out)
    model = as_model(model)
    result = backtested(model, read_for(model, data, **reading), settings, seed)
    warning.announced(result.warnings)
    if file:
        result.save_plot(file)
        record_written(file, "figure")
    return result


def backtested(model: Model, series: Series, settings: BacktestSettings, seed: int) -> Backtest:
    """`backtest` once its arguments are read and checked."""
    series = as_modelled(model, in_model_order(model, series))
    pair = Pairing.of(model, series)
    split = Split.of(series, _cuts(pair, series, settings.test))
    horizon = settings.horizon or _usual_horizon(split)
    span = model.metadata.embedding.span
    starts = [max(cut, span + 1) for cut in split.cuts]
    chosen = Origins.after(split.recording, starts, horizon, settings.origins)
    if len(chosen) < 2:
        raise InputError(
            f"the test part has no room for two forecasts at horizon {horizon:,}: its longest "
            f"stretch in one trial has the length {max(split.tested):,}. {_MORE_ROOM}"
        )
    skills = {}
    for name, candidates in BASELINES.items():
        baseline = tuned(candidates, split.learning, horizon)
        scores = baseline.scores(chosen, settings.members, LEVEL)
        skills[name] = Skill.of(scores, chosen, baseline.settings)
    scores, lost = model_scores(model, split, chosen, settings.members, seed)
    fitted = np.concatenate(
        [rows[cut:] for rows, cut in zip(_fitted(pair, series), split.cuts, strict=True)]
    ).mean()
    return Backtest(
        methods={"model": Skill.of(scores, chosen), **skills},
        horizon=horizon,
        origins=tuple(zip(chosen.trials.tolist(), chosen.rows.tolist(), strict=True)),
        test_starts=tuple(split.cuts),
        test_rows=sum(split.tested),
        learning_rows=sum(split.cuts),
        fitted_share=float(fitted) if model.metadata.fitted_rows else None,
        diverged=len(lost),
        free_runs=_free_runs(model, split, chosen) if model.n_inputs else {},
        recording=series,
        warnings=warning.once([*checks.about_units(pair), *_warnings(fitted, lost, chosen)]),
    )


@dataclass(frozen=True, eq=False)
class Split:
    """A series whose trials are tested from their `cuts` on.

    `recording` is standardised by the rows before the cuts, so that no score's unit depends on the
    model. A row holds its own inputs.
    """

    series: Series
    cuts: Sequence[int]
    recording: Recording
    mean: ByChannel
    scale: ByChannel

    @classmethod
    def of(cls, series: Series, cuts: Sequence[int]) -> Self:
        values = without_outliers(series.trials, outlier_bounds(series.trials))
        inputs, N = series.inputs.trials if series.inputs else (), series.n_channels
        whole = Recording(with_inputs(values, inputs), inputs[0].shape[1] if inputs else 0)
        if not any(cuts):
            raise InputError("no rows lie before the test part. Choose a smaller --test.")
        known = np.ma.masked_invalid(np.concatenate(before(whole, cuts).rows))
        if not known[:, :N].ptp(axis=0).filled(0).any():
            raise InputError("the rows before the test part never vary, so nothing can be learned")
        size = np.ma.masked_equal(np.abs(known).max(axis=0), 0).filled(1)
        mean = (known / size).mean(axis=0).filled(0) * size
        scale = np.ma.masked_less((known / size).std(axis=0), 1e-14).filled(1) * size
        recording = whole.with_rows([(trial - mean) / scale for trial in whole.rows])
        return cls(series, cuts, recording, mean[:N], scale[:N])

    @property
    def learning(self) -> Recording:
        return before(self.recording, self.cuts)

    @property
    def tested(self) -> list[int]:
        """The number of tested rows in each trial."""
        return [len(trial) - cut for trial, cut in zip(self.series.trials, self.cuts, strict=True)]

    def at(self, trial: int, row: int) -> tuple[Series, Inputs | None]:
        """One trial up to a row, and its inputs from that row on."""
        own, coming = self.series.trial(trial), None
        if own.inputs:
            past, coming = np.split(own.inputs.trials[0], [row])
            own = replace(own, inputs=replace(own.inputs, trials=(past,)))
        return replace(own, trials=(own.trials[0][:row],), times=()), coming


def model_scores(
    model: Model, split: Split, origins: Origins, members: int, seed: int
) -> tuple[list[Scores], list[int]]:
    """Each origin's scores, and the lead at which each forecast that diverged did so.

    From that lead on, its errors are infinite and its band holds nothing.
    """
    found: list[Scores] = []
    lost: list[int] = []
    with progress("Forecasting", len(origins)) as advance:
        for n, truth in enumerate(origins.truth):
            past, coming = split.at(origins.trials[n], origins.rows[n])
            failed = np.broadcast_to([[np.inf], [0.0], [np.inf]], (3, len(truth)))
            scores, steps = np.ma.array(failed, copy=True), len(truth)
            while steps:
                settings = ForecastSettings(horizon=steps, members=members, level=LEVEL)
                inputs = None if coming is None else coming[:steps]
                try:
                    ahead = forecast_after(model, past, inputs, settings, None, seed + n)
                except Diverged as error:
                    steps = (error.row or 1) - 1
                    continue
                ensemble = (ahead.ensemble - split.mean) / split.scale
                level = LEVEL * members / len(ensemble)
                scores[:, :steps] = score_ensemble(ensemble, truth[:steps], level)
                break
            scores[:, np.isnan(truth).all(axis=1)] = np.ma.masked
            found.append(scores)
            lost += [steps + 1] * (steps < len(truth))
            advance(1)
    return found, lost


def model_run(model: Model, split: Split, trial: int, row: int) -> Values:
    """Without noise, from a row to the end of its trial. A run that diverges is infinite."""
    past, coming = split.at(trial, row)
    steps = len(split.series.trials[trial]) - row
    try:
        return (generate(model, steps, inputs=coming, after=past) - split.mean) / split.scale
    except Diverged:
        return np.full((steps, past.n_channels), np.inf)


def free_run(errors: Values, scale: ByChannel, settings: str = "") -> FreeRun:
    """From a run's standardised errors, which are NaN where the data have gaps."""
    seen = ~np.isnan(errors)
    squares, edges = np.where(seen, errors**2, 0), np.linspace(0, len(errors), _STRETCHES, False)
    starts = np.unique(edges.astype(int))
    sums, counts = (np.add.reduceat(part.sum(axis=1), starts) for part in (squares, seen))
    error_se = mean_over_origins(sums[counts > 0] / counts[counts > 0])[1]
    with np.errstate(invalid="ignore"):
        rmse = np.sqrt(squares.sum(axis=0) / seen.sum(axis=0)) * scale
    return FreeRun(float(sums.sum() / counts.sum()), float(error_se), rmse, settings)


def _free_runs(model: Model, split: Split, origins: Origins) -> dict[str, FreeRun]:
    """One from the first origin of each trial."""
    trials, firsts = np.unique(origins.trials, return_index=True)
    rows, N = origins.rows[firsts], split.recording.n_channels
    pieces = [np.split(split.recording.rows[n], [row]) for n, row in zip(trials, rows, strict=True)]
    truth = np.concatenate([future[:, :N] for _, future in pieces])
    own = [model_run(model, split, n, row) for n, row in zip(trials, rows, strict=True)]
    length = min(max(len(future) for _, future in pieces), run_horizon(split.learning))
    simple = tuned(linear, split.learning, max(length, origins.horizon))
    runs = [simple.predict([past], future[None, :, N:])[0] for past, future in pieces]
    return {
        "model": free_run(np.concatenate(own) - truth, split.scale),
        "linear": free_run(np.concatenate(runs) - truth, split.scale, simple.settings),
    }


def run_horizon(recording: Recording) -> int:
    """The length of the forecasts by which a baseline is tuned for long free runs."""
    return min(max(map(len, recording.rows)) // 8, 10 * _LONGEST_HORIZON)


def _cuts(pair: Pairing, series: Series, test: float | None) -> list[int]:
    if test is None:
        fitted = _fitted(pair, series, wide=True)
        cuts = [int(np.flatnonzero(rows).max(initial=-1)) + 1 for rows in fitted]
        if _LEAST_UNSEEN <= 1 - sum(cuts) / series.steps <= _MOST_UNSEEN:
            return cuts
    share = test or _USUAL_TEST
    if len(pair.channels.conditions()) > 1:  # The baselines must know each condition too.
        return [cuts_in_time([trial], share)[0] for trial in series.trials]
    return cuts_in_time(series.trials, share)


def _fitted(pair: Pairing, series: Series, wide: bool = False) -> list[Bool[Array, " time"]]:
    """Which rows of each trial the model was fitted to."""
    meta = pair.model.metadata
    lengths = [max(0, len(trial) - meta.embedding.span) for trial in series.trials]
    parts = np.split(fitted_rows(meta, pair.recording, wide), np.cumsum(lengths)[:-1])
    return [
        np.r_[np.full(len(trial) - len(part), part[:1].any()), part]
        for trial, part in zip(series.trials, parts, strict=True)
    ]


def _usual_horizon(split: Split) -> int:
    scale, longest = split.learning.scale, max(split.tested)
    wanted = np.clip(2 * scale.period, _SHORTEST_HORIZON, scale.rows(_LONGEST_HORIZON))
    room = min(longest // 2, max(split.cuts) // 2, sum(split.tested) // 5, sum(split.cuts) // 8)
    return max(1, min(round(wanted), room))


def _warnings(fitted: float, lost: Sequence[int], origins: Origins) -> Iterator[ResultWarning]:
    if fitted >= checks.SOME_FITTED:
        yield warning.training_rows(fitted)
    if lost:
        remedy = f"Try --horizon {min(lost) - 1}" if min(lost) > 1 else "Check the data's units"
        yield ResultWarning(
            WarningKind.DIVERGES,
            f"{len(lost)} of the {len(origins)} forecasts diverged.",
            f"The earliest did so at lead {min(lost):,}, and from there on the model's error is "
            f"infinite. {remedy}, or fit again.",
        )
    if (apart := origins.independent) < 5:
        yield ResultWarning(
            WarningKind.TOO_LITTLE_DATA,
            "The test part is short for this horizon.",
            f"Its forecasts overlap so much that they count as about {math.ceil(apart)}, and the "
            f"standard errors are rough. {_MORE_ROOM}",
        )
