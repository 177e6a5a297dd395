"""When each caution applies. Every command that scores a model asks here."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float

from palrnn.analysis import warning
from palrnn.analysis.long_runs import NOISY_RUNS, LongRuns, noisy_endings
from palrnn.analysis.resemblance import HIGH_FLOOR
from palrnn.analysis.runs import stochastic_rollout
from palrnn.analysis.scores import Dynamics
from palrnn.analysis.spectra import power_spectrum
from palrnn.analysis.warning import FEW_ROWS, Caution
from palrnn.data import fingerprint
from palrnn.data.inputs import channels_of
from palrnn.data.pairing import Pairing
from palrnn.data.preparation import Prepared, component_labels
from palrnn.data.scaling import outlier_bounds, without_outliers
from palrnn.data.series import default_labels
from palrnn.data.time_scale import FEWEST_PERIODS, TimeScale, first_rows
from palrnn.model.model import Model
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Array, Trials, Values

_FAR_OFFSET, _FAR_SCALE = 3.0, 5.0
_MOST_VALUES = 1_000_000
_MANY_MISSING = 0.2
_SOME_FITTED = 0.1
# A random walk has more than this share of its variance between the blocks, 99 times in 100.
_BLOCKS, _BETWEEN_BLOCKS = 20, 0.65
_D_STSP_EXCESS, _D_STSP_RATIO, _LEAST_FLOOR = 1.0, 3.0, 0.05
_D_H_EXCESS = 0.15
_BLURRED = 0.5


def after_fit(
    model: Model, data: Prepared, said: Sequence[str], seed: int
) -> tuple[Model, tuple[str, ...]]:
    """The model with its training rows noted, and what was `said` of it with what else applies."""
    pair = Pairing(model.reduced(), [*data.train, *data.validation], data.channels)
    found = about_recording(model, data)
    if not any(text.startswith(warning.diverges(0, 0).headline) for text in said):
        steps = min(4 * pair.rows, pair.scale.rows(DynamicsSettings().steps))
        ends = noisy_endings(pair.reduced, pair.trials, NOISY_RUNS, steps, seed)
        if lost := ends.count("diverged"):
            found.append(warning.diverges_with_noise(lost, len(ends), steps))
    model = with_time_scale(model, pair.scale)
    return fitted_to(model, data.train), warning.announced(found, said)


def with_time_scale(model: Model, scale: TimeScale) -> Model:
    """So that runs without data are long enough too."""
    return model.with_meta(oversampling=scale.oversampling) if scale.oversampling > 1 else model


def about_recording(model: Model, data: Prepared) -> list[Caution]:
    pair = Pairing(model.reduced(), [*data.train, *data.validation], data.channels)
    return [*_about_gaps(pair), *_about_length(pair)]


def fitted_to(model: Model, trials: Trials) -> Model:
    """With a fingerprint of `trials`, which are for `model.reduced()`."""
    return model.with_meta(**fingerprint.noted(model.meta, trials, model.n_observed))


def about_units(pair: Pairing) -> list[Caution]:
    """If any of these applies, then no score says anything about the model."""
    model, N, every = pair.model, pair.n_recorded, -(-pair.rows * pair.n_recorded // _MOST_VALUES)
    sample = [trial[::every, :N] for trial in pair.whole]
    offset, spread = _moments(np.concatenate(without_outliers(sample, outlier_bounds(sample))))
    far = _is_far(offset, spread, pair.rows)
    is_scaled = bool(np.any(model.data_mean != 0) or np.any(model.data_scale != 1))
    if far.any() and not is_scaled and model.O is None:
        # Such a model may have learned the data as they are, and only its own runs can tell.
        run = stochastic_rollout(model, 5 * FEW_ROWS, 0, burn_in=100)[:, :N]
        first_state = model.init_mean[:N], np.sqrt(np.diag(model.init_cov)[:N] + model.R[:N])
        mean, scale = _moments(run) if np.isfinite(run).all() else first_state
        offset, spread = (offset - mean) / scale, spread / scale
        far &= _is_far(offset, spread, pair.rows)
    if far.any():
        n, others = int(far.argmax()), int(far.sum()) - 1
        return [warning.other_units(pair.labels[n], others, offset[n], spread[n], is_scaled)]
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


def about_data(pair: Pairing, scored: Trials | None = None) -> Iterator[Caution]:
    """All but `about_units`. `scored` is the part that gives the scores, if not all of it does."""
    model = pair.model
    for name, given, trained in zip(
        pair.labels, pair.units, model.meta.get("units") or (), strict=False
    ):
        if given and trained and given != trained:
            yield warning.other_unit_names(name, given, trained)
    inputs = np.concatenate([trial[:, model.n_channels :] for trial in pair.whole])
    names = model.meta.get("inputs") or default_labels(model.n_inputs)
    sizes = np.abs(inputs).mean(axis=0)
    if far := [name for name, size in zip(names, sizes, strict=False) if size > _FAR_SCALE]:
        yield warning.far_inputs(far)
    yield from _about_gaps(pair)
    share = fingerprint.fitted_share(model.meta, scored or pair.trials, model.n_observed)
    if share >= _SOME_FITTED:
        yield warning.training_rows(share)
    yield from _about_length(pair)


def _about_gaps(pair: Pairing) -> Iterator[Caution]:
    named = list(zip(pair.labels, pair.counts, strict=False))
    empty = [name for name, count in named if not count]
    sparse = [name for name, count in named if 0 < count < pair.counts.max() / 2]
    seen, total = int(pair.counts.sum()), pair.rows * pair.n_recorded
    if empty or sparse or seen < (1 - _MANY_MISSING) * total:
        yield warning.missing_values(seen, total, empty, sparse)


def _about_length(pair: Pairing) -> Iterator[Caution]:
    values = np.concatenate(channels_of(pair.trials, pair.reduced.n_channels))
    rows = int(np.isfinite(values).any(axis=1).sum())
    if rows < FEW_ROWS or rows < FEWEST_PERIODS * pair.scale.period:
        yield warning.too_little_data(rows, rows / pair.scale.period)
    if rows >= FEW_ROWS and not pair.model.n_inputs:  # Inputs may rightly move the level.
        names = pair.labels[: pair.n_recorded]
        names = names if pair.model.O is None else component_labels(values.shape[1])
        if drifting := [name for name, x in zip(names, values.T, strict=False) if _drifts(x)]:
            yield warning.drift(drifting)


def drifts(trials: Trials) -> bool:
    return any(map(_drifts, np.concatenate(trials).T))


def _drifts(values: Float[Array, " time"]) -> bool:
    if len(values := values[np.isfinite(values)]) < _BLOCKS**2:
        return False
    means = [block.mean() for block in np.array_split(values, _BLOCKS)]
    return bool(np.ptp(values) > 0 and np.var(means) > _BETWEEN_BLOCKS * values.var())


def about_runs(runs: LongRuns) -> Iterator[Caution]:
    plain, noisy = runs.noise_free, runs.noisy
    count, starts = plain.endings[plain.status], sum(plain.endings.values())
    if plain.status == "diverged":
        yield warning.diverges(count, starts)
        return
    if lost := noisy.endings.get("diverged"):
        yield warning.diverges_with_noise(lost, sum(noisy.endings.values()), noisy.steps)
    floor = runs.d_stsp_floor
    limit = min(floor + _D_STSP_EXCESS, _D_STSP_RATIO * (floor + _LEAST_FLOOR))
    # A diverged run has the worst scores, which say nothing of where the others go.
    judged = plain if lost and noisy.d_stsp > plain.d_stsp else noisy
    if plain.status == "fixed point":
        yield warning.comes_to_rest(count, starts)
    elif judged.d_stsp > limit:
        yield warning.misses_places(judged.d_stsp / max(floor, 1e-3), False)
    elif plain.d_stsp > max(limit, judged.d_stsp + _D_STSP_EXCESS):
        yield warning.misses_places(plain.d_stsp / max(floor, 1e-3), True)
    if plain.status == "periodic" and "chaotic" in plain.endings:
        yield warning.partly_chaotic()
    if judged.d_h > runs.d_h_floor + _D_H_EXCESS:
        yield warning.other_rhythm(judged.d_h, runs.d_h_floor)


def about_floors(scores: Dynamics, values: Trials, part: str = "recording") -> Iterator[Caution]:
    """Whether `values`, which are channels alone, are enough to make the scores mean anything."""
    if scores.d_stsp_floor > max(HIGH_FLOOR, values[0].shape[1] / 2):
        yield warning.high_floor(part, scores.d_stsp_floor)
    elif part == "recording" and scores.smoothing > _BLURRED * _median_frequency(values):
        yield warning.blurred_spectrum()


def is_too_short(found: Sequence[Caution]) -> bool:
    """Whether `about_floors` could only repeat what these say."""
    kinds = warning.too_little_data(1, 1).headline, warning.drift([]).headline
    return any(caution.headline in kinds for caution in found)


def _median_frequency(trials: Trials) -> float:
    """The frequency, in cycles per step, below which the data have half their power."""
    trials = first_rows(trials, max(10_000, _MOST_VALUES // trials[0].shape[1]))
    length = max(map(len, trials))
    frequencies, power = power_spectrum(trials, length, smoothing=0.1 / length)
    shares = power[1:, power[0] < 0.99].sum(axis=1).cumsum()  # Without empty or constant channels.
    return float(frequencies[1 + np.searchsorted(shares, shares[-1] / 2)])
