"""`palrnn.smooth`: the denoised recording, and the model's states and gates along it."""

from dataclasses import replace
from typing import Any

import numpy as np

from palrnn.analysis.warning import ResultWarning, WarningKind, announced
from palrnn.api.alignment import as_modelled, placed_for
from palrnn.api.arguments import Data, ModelLike, as_model
from palrnn.api.runs import between_rows
from palrnn.data.inputs import with_inputs
from palrnn.data.pairing import model_inputs, standardised
from palrnn.data.preparation import recorded_labels
from palrnn.data.recording import Recording
from palrnn.data.series import Series, check_value_count
from palrnn.inference.filter import Filter
from palrnn.inference.process_noise import fit_error, loading_error, widened
from palrnn.inference.smoother import about_its_states, smoothed
from palrnn.model.disturbance import Drift, Hum
from palrnn.model.model import Model
from palrnn.results.smoothed import Smoothed
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed

_MANY_SURPRISES = 0.02
_PASSES_FOR_COUNTS = 2


def smooth(model: ModelLike, data: Data, *, seed: int = 0, **reading: Any) -> Smoothed:
    """Estimate the state at each step from the whole recording, both before and after that step.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        seed: The seed of the runs that cross long gaps. Nothing else is drawn.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The denoised channels with their uncertainty, the latent states and the gates.
    """
    model = as_model(model)
    series, given, places = placed_for(model, data, **reading)
    trials, sensor, k = filters(model, series, seed), model.sensor, model.n_observed
    N = len(recorded_labels(model.metadata, model.n_channels))
    widths = N, N, model.dynamics.n_states, model.dynamics.n_gates
    check_value_count(series.steps * sum(widths[2:]), "the table of states and gates")
    mean, variance, states, gates = (np.empty((series.steps, width)) for width in widths)
    baseline, first, surprises = np.zeros_like(mean), 0, 0
    passes = _PASSES_FOR_COUNTS * (model.count_dispersion is not None)
    with progress("Smoothing", 2 * (1 + passes) * series.steps) as advance:
        for trial in trials:
            for _ in range(passes):
                trial = about_its_states(trial, advance)
            for part in smoothed(trial, advance):
                rows = slice(first + part.start, first + part.start + len(part.states))
                states[rows], added = np.hsplit(part.states, [widths[2]])
                gates[rows] = part.gates
                mean[rows] = sensor.expand(part.states[:, :k])[:, :N]
                if own := sensor.disturbance:
                    whole = sensor.expand(part.states[:, :k] + own.added(added, Drift, Hum))
                    baseline[rows] = whole[:, :N] - mean[rows]
                own_variance = np.maximum(sensor.variances(part.covariances), 0)
                variance[rows] = (own_variance + fit_error(model, own_variance))[:, :N]
                surprises += part.followed + int(np.isinf(part.squares).any(axis=1).sum())
            first += len(trial.values)
    found = []
    if surprises > _MANY_SURPRISES * series.steps:
        headline = f"The model does not expect {surprises / series.steps:.0%} of the rows."
        advice = (
            "There, `sd` is too small. Check that the data are of the same system, and in the same "
            "units, as the training data."
        )
        found.append(ResultWarning(WarningKind.UNEXPECTED_ROWS, headline, advice))
    centre, scale, transform = model.data_mean[:N], model.data_scale[:N], model.transform
    whole, mean = (transform.undone(part * scale + centre) for part in (mean + baseline, mean))
    sd = np.sqrt(variance) * scale / (transform.slopes(mean) if transform else 1)
    if model.population:
        sd = mean * np.sqrt(variance + loading_error(model, states[:, :k]))
    arrays = [mean, sd, states, gates, whole - mean]
    if series is not given:
        firsts = np.cumsum([0, *map(len, series.trials)])
        kept = np.concatenate([first + own for first, own in zip(firsts, places, strict=False)])
        arrays = [between_rows(array, kept) for array in arrays]
    mean, sd, states, gates, added = arrays
    recording, lengths = as_modelled(model, given), tuple(map(len, given.trials))
    denoised = replace(recording, trials=tuple(np.split(mean, np.cumsum(lengths)[:-1])))
    result = Smoothed(mean, sd, states, gates, recording.channels, lengths, denoised, recording)
    return replace(result, warnings=announced(found), baseline=added if baseline.any() else None)


def filters(model: Model, series: Series, seed: int) -> list[Filter]:
    """One for each trial. Delayed copies from before a trial's start count as missing."""
    span = model.metadata.embedding.span
    padded = series
    if span:
        rows = [np.pad(one, [(span, 0), (0, 0)], constant_values=np.nan) for one in series.trials]
        padded = replace(series, trials=tuple(rows), origins=())
    trials = standardised(padded, model, drop_outliers=True)
    inputs = model_inputs(series.inputs, model) or [np.empty((len(one), 0)) for one in trials]
    summaries = with_inputs(list(map(model.sensor.summarise, trials)), inputs)
    (tracking,) = widened(model, Recording(summaries, model.n_inputs))
    return [
        Filter(tracking.dynamics, model.sensor, trial, own, derive_seed(seed, number))
        for number, (trial, own) in enumerate(zip(trials, inputs, strict=True))
    ]
