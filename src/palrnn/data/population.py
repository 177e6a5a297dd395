"""Finding the few states behind many channels of counts, such as the spikes of neurons.

This is factor analysis with log-normal rates, by EM. Neighbouring rows are summed first, since
they have nearly the same states and each alone says little about them.
"""

import numpy as np
from jaxtyping import Bool, Float

from palrnn.data.column_order import by_roughness
from palrnn.data.factor_analysis import (
    FEW_CHANNELS,
    MOST_COMPONENTS,
    factor_analysis,
    leading_axes,
    moves_together,
)
from palrnn.data.series import Series
from palrnn.data.time_scale import first_rows, time_scale
from palrnn.model.count_sensor import log_probabilities
from palrnn.model.links import LogLink
from palrnn.model.sensor import Covariances
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.settings.sensor import SensorChoice
from palrnn.support.arrays import Array, ByTime, Trials, Values
from palrnn.support.errors import InputError

_MOST_VALUES, _FEWEST_ROWS = 4_000_000, 2_000
_SUMS_IN_A_PERIOD, _FEWEST_SUMS, _MOST_SUMS = 12, 400, 2_000
_SWEEPS, _LONGEST_STEP = 25, 1.0
# Bounds on the variance of the noise over the mean. Quantised measurements lie outside them.
_FANO = (0.4, 10.0)
_NEXT_FEW, _FAR_MORE = 6, 1.6
_MANY_COUNTS, _DISPERSIONS = 3, (0, 0.01, 0.03, 0.1, 0.3, 1)
_SKEWED, _LITTLE_LOST = 0.1, 0.05


def may_be_counts(train: Trials, validation: Trials, sensor: SensorChoice) -> bool:
    """Whether they are whole numbers whose successive rows differ as much as counts would.

    The fast changes of large counts hide their noise, so a few skewed channels need not.
    """
    if sensor.counts is not None:
        return sensor.counts
    if sensor.power is not None or any(_are_not_counts(one).any() for one in (*train, *validation)):
        return False
    rows = np.ma.masked_invalid(np.concatenate(train))
    fano = np.ma.median((np.ma.diff(rows, axis=0) ** 2).mean(axis=0) / 2 / rows.mean(axis=0))
    is_skewed = (rows.mean(axis=0) - np.ma.median(rows, axis=0) > _SKEWED * rows.std(axis=0)).all()
    return bool(
        fano > _FANO[0] and (fano < _FANO[1] or (is_skewed and rows.shape[1] <= FEW_CHANNELS))
    )


def _are_not_counts(values: Values) -> Bool[Array, "time channel"]:
    return (values < 0) | (values % 1 > 0)


def refuse_other_than_counts(series: Series) -> None:
    for number, trial in enumerate(series.trials):
        for step, channel in np.argwhere(_are_not_counts(trial))[:1]:
            raise InputError(
                f"{series.locate(number, step)}, channel {series.labels[channel]!r}: "
                f"{trial[step, channel]:g} is not a count, which is a whole number from 0 on"
            )


def find_population(trials: Trials, states: int | str | None) -> tuple[LogLink, float] | None:
    """With the share of the channels' variance that is neither white noise nor in the rates.

    The result is None if each channel should have a state of its own.
    """
    N, most = trials[0].shape[1], states if isinstance(states, int) else None
    if (most or FEW_CHANNELS) >= N:
        return None
    order = by_roughness(trials := first_rows(trials, max(_FEWEST_ROWS, _MOST_VALUES // N)))
    link, back = population_link([trial[:, order] for trial in trials], most), np.argsort(order)
    link = LogLink(link.loadings[back], link.bias[back])
    rows = np.concatenate(trials)
    left = np.ma.masked_invalid(rows - link.rates(link.estimate(rows) @ link.loadings.T))
    left -= left.mean(axis=0)
    shares = (left[1:] * left[:-1]).mean(axis=0) / np.ma.masked_invalid(rows).var(axis=0)
    lost = max(0.0, float(shares.filled(0).mean()))
    is_poor = lost > _LITTLE_LOST or link.loadings.shape[1] > N // 2
    return None if is_poor and not most and N <= MAX_STATES else (link, lost)


def suits_gaussian(link: LogLink, train: Trials, held_out: Trials) -> bool:
    """Whether held-out rows are likelier under linear factor analysis, as pixels are.

    Small counts never are, and their probability cannot be compared with a density.
    """
    most = max(_FEWEST_ROWS, _MOST_VALUES // 10 // len(link.bias))
    train, counts = first_rows(train, most), np.concatenate(first_rows(held_out, most))
    known = np.ma.masked_invalid(np.concatenate(train))
    mean, scale = known.mean(axis=0).filled(0), np.maximum(known.std(axis=0).filled(0), 0.5)
    if np.median(mean) < _MANY_COUNTS:
        return False
    found = factor_analysis([(trial - mean) / scale for trial in train], needed=True)
    assert found
    rows, states = (counts - mean) / scale, link.estimate(counts)
    linear = found[0].rest_evidence(rows) - ~np.isnan(rows) @ np.log(scale)
    linear += _standard_normal(found[0].summarise(rows))
    rates, seen = link.rates(states @ link.loadings.T), ~np.isnan(counts)
    usable = np.isfinite(linear + states[:, 0])
    counts, rates, seen = counts[usable], rates[usable], seen[usable]
    peaks = np.array([log_probabilities(counts, rates, one).sum(axis=0) for one in _DISPERSIONS])
    weights = seen * rates / (1 + np.take(_DISPERSIONS, peaks.argmax(axis=0)) * rates)
    volumes = np.linalg.slogdet(link.information(weights) / (2 * np.pi))[1]
    counted = peaks.max(axis=0).sum() + np.sum(_standard_normal(states[usable]) - volumes / 2)
    return bool(linear[usable].sum() > counted)


def _standard_normal(states: Values) -> ByTime:
    return -np.sum(states**2 + np.log(2 * np.pi), axis=1) / 2


def population_link(trials: Trials, most: int | None = None) -> LogLink:
    """Its estimates have the mean 0, the variance 1, and noises that are uncorrelated.

    There are `most` components, or as many as the counts show.
    """
    N = trials[0].shape[1]
    sums, seen = _sums(trials)
    link = LogLink(np.empty((N, 0)), np.log((sums.sum(axis=0) + 0.5) / (seen.sum(axis=0) + 1)))
    states = np.empty((len(sums), 0))
    while (k := states.shape[1]) < min(most or MOST_COMPONENTS, N - 1):
        expected = seen * link.rates(states @ link.loadings.T) + 1e-9
        left = (sums - expected) / np.sqrt(expected + 0.5)
        if k and not most and not (moves_together(left, k) or _stands_out(left, k)):
            break
        (size,), axis = leading_axes(left, 1)
        new = axis * np.sqrt(size / 2 / (expected.mean(axis=0)[:, None] + 0.5))
        link = LogLink(np.c_[link.loadings, new], link.bias)
        link, states = _by_em(link, np.c_[states, np.zeros(len(sums))], sums, seen)
    return _standardised(link, np.concatenate(trials))


def _stands_out(left: Values, components: int) -> bool:
    """Whether one direction has far more variance than the next few.

    Shifts in time do not show that for a cycle, which they only turn in its plane.
    """
    count = min(_NEXT_FEW, (left.shape[1] - components) // 2)
    sizes = leading_axes(left / np.sqrt(np.mean(left**2, axis=0) + 1e-9), max(count, 1))[0]
    return bool(sizes[0] > _FAR_MORE * sizes[-1])


def _sums(trials: Trials) -> tuple[Values, Values]:
    """With the number of values in each."""
    rows = np.concatenate(trials)
    means = np.ma.masked_invalid(rows).mean(axis=0).filled(0)
    left = np.nan_to_num(rows - means) / np.sqrt(means + 0.05)
    leading = left @ leading_axes(left, 2)[1]
    ends = np.cumsum([len(trial) for trial in trials])[:-1]
    scale = time_scale(np.split(leading / (leading.std(axis=0) + 1e-12), ends))
    width = min(scale.period / _SUMS_IN_A_PERIOD, scale.correlation_time / 2)
    width = max(1, round(min(width, len(rows) / _FEWEST_SUMS)))
    starts = np.concatenate([np.arange(0, len(trial), width) for trial in trials])
    starts += np.repeat(np.r_[0, ends], [-(-len(trial) // width) for trial in trials]).astype(int)
    kept = slice(None, None, -(-len(starts) // _MOST_SUMS))
    sums, seen = (np.add.reduceat(part, starts)[kept] for part in (np.nan_to_num(rows), rows >= 0))
    return sums, seen.astype(float)


def _by_em(link: LogLink, states: Values, sums: Values, seen: Values) -> tuple[LogLink, Values]:
    """Each sweep makes one Newton step in the states, and one in each channel's weights."""
    k = states.shape[1]
    spread: Covariances = np.zeros((len(sums), k, k))
    for _ in range(_SWEEPS):
        rates = seen * link.rates(states @ link.loadings.T + link.leverages(spread) / 2)
        spread = np.linalg.inv(link.information(rates) + np.eye(k))
        states = states + _short(np.matvec(spread, (sums - rates) @ link.loadings - states))
        link = regressed(link, states, spread, sums, seen)
        # Moving the states' mean and spread into the weights speeds EM up (Liu et al., 1998).
        mean = states.mean(axis=0)
        root = np.linalg.cholesky(np.cov(states.T, bias=True) + spread.mean(axis=0))
        link = LogLink(link.loadings @ root, link.bias + link.loadings @ mean)
        back = np.linalg.inv(root)
        states, spread = (states - mean) @ back.T, back @ spread @ back.T
    return link, states


def regressed(
    link: LogLink, states: Values, spread: Covariances, sums: Values, seen: Values
) -> LogLink:
    """A Newton step of each channel's Poisson regression on states that have this `spread`.

    A standard normal prior on the loadings, and half a count, keep a silent channel's finite.
    """
    k, known = states.shape[1], np.c_[states, np.ones(len(sums))]
    rates = seen * link.rates(states @ link.loadings.T + link.leverages(spread) / 2)
    squares = known[:, :, None] * known[:, None]
    squares[:, :k, :k] += spread
    bend, pull = np.tensordot(rates, squares, axes=(0, 0)) + np.eye(k + 1), (sums - rates).T @ known
    pull[:, :k] -= np.matvec(np.tensordot(rates, spread, axes=(0, 0)) + np.eye(k), link.loadings)
    pull[:, k] += 0.5
    step = _short(np.linalg.solve(bend, pull[..., None])[..., 0])
    return LogLink(link.loadings + step[:, :k], link.bias + step[:, k])


def _short(steps: Float[Array, "case weight"]) -> Float[Array, "case weight"]:
    return steps / np.maximum(1, np.linalg.norm(steps, axis=1, keepdims=True) / _LONGEST_STEP)


def _standardised(link: LogLink, counts: Values) -> LogLink:
    estimates = link.estimate(counts)
    estimates = estimates[~np.isnan(estimates[:, 0])]
    if len(estimates) <= estimates.shape[1]:
        raise InputError("too few rows hold a quarter of the channels, which counts need")
    noise = np.linalg.inv(link.information(link.rates(estimates @ link.loadings.T))).mean(axis=0)
    root = np.linalg.cholesky(np.atleast_2d(np.cov(estimates.T)) + 1e-12 * np.eye(len(noise)))
    back = np.linalg.inv(root)
    loadings = link.loadings @ root @ np.linalg.eigh(back @ noise @ back.T)[1]
    loadings *= np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(len(noise))])
    return LogLink(loadings, link.bias + link.loadings @ estimates.mean(axis=0))
