"""The evidence of a recording in its own units, beside a linear model's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from palrnn.analysis import checks, warning
from palrnn.analysis.warning import ResultWarning
from palrnn.data.pairing import Pairing
from palrnn.data.recording import Recording
from palrnn.data.windows import Windows
from palrnn.inference.baselines import crossed, linear_evidence, prediction_errors
from palrnn.inference.counts import Predicted, count_evidence
from palrnn.inference.process_noise import widened
from palrnn.model.count_sensor import CountSensor
from palrnn.model.dynamics import StateSpace
from palrnn.model.model import Model
from palrnn.paper.evidence import estimate_evidence, log_scales
from palrnn.settings.evidence import EvidenceSettings
from palrnn.support.arrays import Array, Trials, WindowStack

_ENOUGH_WINDOWS, _CLEAR_GAIN = 5, 0.005
_CLEARLY_NEARER = 0.5


@dataclass(frozen=True)
class DataEvidence:
    """The log evidence of a recording, as a density over its own units or a probability of counts.

    Attributes:
        log_evidence_per_step: The mean over windows, in nats per time step.
        standard_error: Its Monte Carlo error on these windows.
        window_standard_error: Its error from having only these windows, or NaN for a single one.
        window: The number of steps in a window.
        windows: The number of windows.
        particles: The number of particles in a filter: 0 for a model from the evidence fit, whose
            extended Kalman filter draws nothing.
        repeats: The number of independent filters on each window.
        values: The number of values that were scored. Only with as many are two results comparable.
        linear_evidence_per_step: The same for an autoregression that was fitted to the other half
            of the data. It is NaN if the data are too few, or have more than 64 channels.
        warnings: What is wrong, and what to try.
    """

    log_evidence_per_step: float
    standard_error: float
    window_standard_error: float
    window: int
    windows: int
    particles: int
    repeats: int
    values: int = 0
    linear_evidence_per_step: float = math.nan
    warnings: tuple[ResultWarning, ...] = ()


def _summarised(model: Model, tiles: WindowStack) -> tuple[WindowStack, Float[Array, " window"]]:
    """Tiles for `model.reduced()`, and what their log evidence per step has over the data's."""
    values, inputs = np.split(tiles, [model.n_channels], axis=-1)
    shifts = log_scales(model, tiles).mean(axis=1) - model.sensor.rest_evidence(values).mean(axis=1)
    return np.dstack([model.sensor.summarise(values), inputs]), shifts


def _by_window(
    model: Model, tiles: WindowStack, settings: EvidenceSettings, seed: int
) -> tuple[DataEvidence, Float[Array, " window"]]:
    """`tiles` hold the model's standardised channels, not their summary, and its inputs."""
    values = int(np.isfinite(tiles[..., : model.n_channels]).sum())
    summaries, shifts = _summarised(model, tiles)
    (found,) = estimate_evidence([model.reduced()], list(summaries), settings, seeds=[seed])
    if isinstance(sensor := model.sensor, CountSensor):
        shifts = found.per_window - _of_counts(sensor, tiles, [(model.reduced(), summaries)])
    per_window = np.asarray(found.per_window) - shifts
    spread = per_window.std(ddof=1) / np.sqrt(len(tiles)) if len(tiles) > 1 else np.nan
    particles, repeats = (0, 1) if model.factors else (settings.particles, settings.repeats)
    summary = DataEvidence(
        log_evidence_per_step=float(found.log_evidence_per_step - shifts.mean()),
        standard_error=float(found.standard_error),
        window_standard_error=float(spread),
        window=tiles.shape[1],
        windows=len(tiles),
        particles=particles,
        repeats=repeats,
        values=values,
    )
    return summary, per_window


def _of_counts(
    sensor: CountSensor, tiles: WindowStack, parts: Sequence[tuple[StateSpace, WindowStack]]
) -> Float[Array, " window"]:
    """Per step. `parts` are the tiles' summaries in turn, each with the model that predicts it."""
    predicted = zip(*(Predicted.of(model, list(own)) for model, own in parts), strict=True)
    states = Predicted(*map(np.concatenate, predicted)).of_states(sensor)
    counts = sensor.units.counts(np.concatenate(tiles)[:, : sensor.n_channels])
    return count_evidence(sensor, counts, states).reshape(len(tiles), -1).mean(axis=1)


def held_out_evidence(model: Model, trials: Trials, seed: int) -> DataEvidence:
    """With the study's settings, so that models are compared on the same windows."""
    usual = EvidenceSettings()
    tiles = Windows(trials, usual.window).tile(usual.windows)
    return _by_window(model, tiles, usual.model_copy(update={"window": tiles.shape[1]}), seed)[0]


def compared_evidence(
    pair: Pairing, tiles: WindowStack, settings: EvidenceSettings, seed: int
) -> DataEvidence:
    """Beside a linear model's, and with warnings. `tiles` are cut from `pair.channels`."""
    own, by_window = _by_window(pair.model, tiles, settings, seed)
    summaries, shifts = _summarised(pair.model, tiles)
    linear = linear_evidence(pair.recording, summaries) - shifts
    if isinstance(sensor := pair.model.sensor, CountSensor) and np.isfinite(linear).all():
        linear = _of_counts(sensor, tiles, crossed(pair.recording, summaries))
    found = [*checks.about_data(pair)]
    # The median, since one unlikely first state can outweigh all other windows.
    gains_little = len(tiles) >= _ENOUGH_WINDOWS and np.median(by_window - linear) < _CLEAR_GAIN
    if gains_little and not _predicts_further(pair.model, pair.recording):
        found.append(warning.only_linear())
    warnings = tuple(checks.about_units(pair) or found)
    return replace(own, linear_evidence_per_step=float(linear.mean()), warnings=warnings)


def _predicts_further(model: Model, recording: Recording) -> bool:
    """Whether the model clearly beats an autoregression a correlation time ahead.

    An autoregression predicts the next row of any smooth and clean recording almost exactly.
    """
    horizon = 1 if recording.scale.is_map else round(recording.scale.correlation_time)
    errors = prediction_errors(widened(model, recording)[0], recording, horizon)
    return errors.model < _CLEARLY_NEARER * errors.linear
