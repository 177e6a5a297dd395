"""When each warning applies. Every command that scores a model asks here."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float

from palrnn.analysis import warning
from palrnn.analysis.long_runs import NOISY_RUNS, noisy_endings
from palrnn.analysis.quality import Verdict
from palrnn.analysis.recorded import Recorded
from palrnn.analysis.runs import free_values
from palrnn.analysis.scores import DynamicsScores
from palrnn.analysis.spectra import power_spectrum
from palrnn.analysis.transients import is_transient
from palrnn.analysis.warning import FEW_ROWS, ResultWarning, WarningKind
from palrnn.analysis.yardstick import HIGH_FLOOR
from palrnn.data import fingerprint
from palrnn.data.pairing import Pairing
from palrnn.data.preparation import Prepared, component_labels
from palrnn.data.recording import Recording
from palrnn.data.scaling import outlier_bounds, without_outliers
from palrnn.data.series import default_labels
from palrnn.data.time_scale import FEWEST_PERIODS, first_rows
from palrnn.inference.levelling import without_baseline
from palrnn.model.dynamics import StateSpace
from palrnn.model.model import Model
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Array, Trials, Values

_FAR_OFFSET, _FAR_SCALE = 3.0, 5.0
_MOST_VALUES = 1_000_000
_MANY_MISSING = 0.2
SOME_FITTED = 0.1
# A random walk has more than this share of its variance between the blocks, 99 times in 100.
_BLOCKS, _BETWEEN_BLOCKS = 20, 0.65
_BLURRED = 0.5


def after_fit(model: Model, data: Prepared, verdict: Verdict, seed: int) -> tuple[Model, Verdict]:
    """The model with its training rows noted, and the verdict with any further warnings."""
    whole = data.recording(data.train, data.validation)
    verdict = verdict.noting(*about_recording(data, model))
    if verdict.findings.status != "diverged":
        steps = min(4 * whole.length, whole.scale.rows(DynamicsSettings().steps))
        ends = noisy_endings(model, whole, NOISY_RUNS, steps, seed)
        if lost := ends.count("diverged"):
            verdict = verdict.with_lost_runs(lost, len(ends), steps)
    return fitted_to(model, data.recording(data.train)), verdict


def about_recording(data: Prepared, model: StateSpace) -> list[ResultWarning]:
    whole, delays = data.recording(data.train, data.validation), data.metadata.embedding.delays
    names = data.channels[: None if data.readout else whole.n_channels // delays]
    return [
        *_about_gaps(whole, names, data.metadata.substeps),
        *_about_length(without_baseline(model, whole), names),
    ]


def fitted_to(model: Model, recording: Recording) -> Model:
    """With a fingerprint of the recording, and a sample of its states."""
    return model.with_meta(
        fitted_rows=fingerprint.noted(model.metadata, recording),
        recorded=Recorded.of(model, recording).stored(),
    )


def about_units(pair: Pairing) -> list[ResultWarning]:
    """If any of these applies, then no score says anything about the model."""
    model, N, rows = pair.model, pair.n_recorded, pair.channels.length
    sample = [trial[:: -(-rows * N // _MOST_VALUES), :N] for trial in pair.channels.values]
    offset, spread = _moments(np.concatenate(without_outliers(sample, outlier_bounds(sample))))
    far = _is_far(offset, spread, rows)
    if model.population and far.mean() < 0.5:  # A single neuron may well fall silent, or wake up.
        return []
    if far.any() and not model.is_scaled and model.O is None:
        # Such a model may have learned the data as they are, and only its own runs can tell.
        run = free_values(model, 5 * FEW_ROWS, 0, "stochastic", burn_in=100)[:, :N]
        first_state = model.init_mean[:N], np.sqrt(np.diag(model.init_cov)[:N] + model.R[:N])
        mean, scale = _moments(run) if np.isfinite(run).all() else first_state
        offset, spread = (offset - mean) / scale, spread / scale
        far &= _is_far(offset, spread, rows)
    if far.any():
        n, others = int(far.argmax()), int(far.sum()) - 1
        return [warning.other_units(pair.labels[n], others, offset[n], spread[n], model.is_scaled)]
    return []


def _moments(values: Values) -> tuple[Float[Array, " channel"], Float[Array, " channel"]]:
    seen = np.ma.masked_invalid(np.clip(values, -1e150, 1e150))
    return seen.mean(axis=0).filled(np.nan), seen.std(axis=0).filled(np.nan)


def _is_far(
    offset: Float[Array, " channel"], spread: Float[Array, " channel"], rows: int
) -> Float[Array, " channel"]:
    small = spread < 1 / _FAR_SCALE
    if rows < FEW_ROWS:  # A channel may well be quiet for a short while.
        small = spread < 1 / _FAR_SCALE**3
    return (np.abs(offset) > _FAR_OFFSET) | (spread > _FAR_SCALE) | small


def about_data(pair: Pairing, scored: Recording | None = None) -> Iterator[ResultWarning]:
    """All but `about_units`. `scored` is the part that gives the scores, if not all of it does."""
    model, meta, recorded = pair.model, pair.model.metadata, pair.labels[: pair.n_recorded]
    for name, given, trained in zip(pair.labels, pair.units, meta.units, strict=False):
        if given and trained and given != trained:
            yield warning.other_unit_names(name, given, trained)
    names = meta.inputs or default_labels(model.n_inputs)
    sizes = np.abs(np.concatenate(pair.channels.inputs)).mean(axis=0)
    if far := [name for name, size in zip(names, sizes, strict=False) if size > _FAR_SCALE]:
        yield warning.far_inputs(far)
    yield from _about_gaps(pair.channels, recorded, meta.substeps)
    if (share := fingerprint.fitted_share(meta, scored or pair.recording)) >= SOME_FITTED:
        yield warning.training_rows(share)
    observed = recorded if model.O is None else component_labels(model.n_observed)
    yield from _about_length(without_baseline(model, pair.recording), observed)


def _about_gaps(
    recording: Recording, names: Sequence[str], has_substeps: bool
) -> Iterator[ResultWarning]:
    """`names` are those of the first channels. Any others are delayed copies."""
    counts = np.sum([np.isfinite(trial[:, : len(names)]).sum(0) for trial in recording.values], 0)
    named = list(zip(names, counts, strict=True))
    empty = [name for name, count in named if not count]
    sparse = [name for name, count in named if 0 < count < counts.max() / 2]
    seen, total = (
        int(counts.sum()),
        (counts.max() if has_substeps else recording.length) * len(names),
    )
    if empty or sparse or seen < (1 - _MANY_MISSING) * total:
        yield warning.missing_values(seen, total, empty, sparse)


def _about_length(recording: Recording, names: Sequence[str]) -> Iterator[ResultWarning]:
    rows, period = recording.n_seen, recording.scale.period
    if rows < FEW_ROWS or rows < FEWEST_PERIODS * period:
        yield warning.too_little_data(rows, rows / period)
    # Inputs may rightly move the level, and so may the start of each transient.
    if rows >= FEW_ROWS and not (recording.n_inputs or is_transient(recording)):
        named = zip(names, np.concatenate(recording.values).T, strict=False)
        if drifting := [name for name, values in named if _drifts(values)]:
            yield warning.drift(drifting)


def drifts(trials: Trials) -> bool:
    return any(map(_drifts, np.concatenate(trials).T))


def _drifts(values: Float[Array, " time"]) -> bool:
    if len(values := values[np.isfinite(values)]) < _BLOCKS**2:
        return False
    means = [block.mean() for block in np.array_split(values, _BLOCKS)]
    return bool(np.ptp(values) > 0 and np.var(means) > _BETWEEN_BLOCKS * values.var())


def about_floors(
    scores: DynamicsScores, values: Trials, part: str = "recording"
) -> Iterator[ResultWarning]:
    """Whether `values`, which are channels alone, are enough to make the scores mean anything."""
    if scores.d_stsp_floor > max(HIGH_FLOOR, values[0].shape[1] / 2):
        yield warning.high_floor(part, scores.d_stsp_floor)
    elif part == "recording" and scores.smoothing > _BLURRED * _median_frequency(values):
        yield warning.blurred_spectrum()


def is_too_short(found: Sequence[ResultWarning]) -> bool:
    """Whether `about_floors` could only repeat what these say."""
    return any(one.kind in (WarningKind.TOO_LITTLE_DATA, WarningKind.DRIFT) for one in found)


def _median_frequency(trials: Trials) -> float:
    """The frequency, in cycles per step, below which the data have half their power."""
    trials = first_rows(trials, max(10_000, _MOST_VALUES // trials[0].shape[1]))
    length = max(map(len, trials))
    frequencies, power = power_spectrum(trials, length, smoothing=0.1 / length)
    shares = power[1:, power[0] < 0.99].sum(axis=1).cumsum()  # Without empty or constant channels.
    return float(frequencies[1 + np.searchsorted(shares, shares[-1] / 2)])
