"""Finding the few states behind many channels, and the observation matrix that shows them."""

import numpy as np
from jaxtyping import Float

from palrnn.data.gaps import bridged
from palrnn.data.time_scale import first_rows, time_scale
from palrnn.model.matrix_sensor import MatrixSensor
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.support.arrays import Array, ByChannel, Trials, Values
from palrnn.support.seeds import generator

MOST_COMPONENTS = 12
FEW_CHANNELS, _SAMPLED = 6, 32
_MOST_VALUES, _FEWEST_ROWS = 600_000, 2_000
_LEAST_SHARE, _LEAST_NOISE = 1e-3, 1e-6
_OVER_CHANCE = 1.3
_LITTLE_LOST, _MOST_OF_IT = 0.02, 0.8
_SPARE_AXES, _SWEEPS = 6, 3


def factor_analysis(
    trials: Trials, most: int | None = None, needed: bool = False
) -> tuple[MatrixSensor, float] | None:
    """A sensor for standardised trials, with a variance of 1 for each component.

    With it comes the share of the channels' variance that is neither white noise nor in O x. With
    `most` there are that many components, unless fewer explain the channels as well. Otherwise the
    result is None if the channels are few, or if there is little to gain and none are `needed`.
    """
    N = trials[0].shape[1]
    needed = needed or N > MAX_STATES
    if most is None and N <= FEW_CHANNELS and not needed:
        return None
    trials = first_rows(trials, max(_FEWEST_ROWS, _MOST_VALUES // N))
    rows = np.concatenate([bridged(trial) for trial in trials])
    is_map = time_scale([trial[:, :: -(-N // _SAMPLED)] for trial in trials]).is_map
    variances = np.maximum(np.mean(rows**2, axis=0), _LEAST_NOISE)
    # A map is as rough as noise, so its differences say nothing of the noise.
    white = np.zeros(N) if is_map else np.minimum(_white_noise(trials), variances)

    def fitted(count: int) -> MatrixSensor:
        return MatrixSensor(*_factors(rows, count, variances, white))

    def lost(sensor: MatrixSensor) -> float:
        return 0.0 if is_map else max(0.0, float((sensor.R.sum() - white.sum()) / variances.sum()))

    found, limit = fitted(1), min(most or MOST_COMPONENTS, N - 1, len(rows) - 1)
    while found.n_observed < limit and moves_together(
        rows - found.expand(found.summarise(rows)), found.n_observed
    ):
        found = fitted(found.n_observed + 1)
    explains = lost(found) < _LITTLE_LOST
    if is_map:
        explains = found.R.sum() < (1 - _MOST_OF_IT) * variances.sum()
    if most is None and not (needed or (explains and found.n_observed <= N // 2)):
        return None
    if most is not None and not (explains or found.n_observed == limit):
        found = fitted(limit)
    return found, lost(found)


def moves_together(left: Values, components: int) -> bool:
    """Whether what components leave does so more than it does with each channel shifted in time.

    Shifting keeps each channel's own rhythm, so slow noise is not taken for a component.
    """
    spread = np.sqrt(np.mean(left**2, axis=0) + _LEAST_NOISE)
    left = left / spread
    shifts = generator("components").integers(len(left), size=len(spread))
    shifted = np.array(list(map(np.roll, left.T, shifts))).T
    (together,), axis = leading_axes(left, 1)
    # Taking out the components ties what is left together a little.
    chance = leading_axes(shifted, 1)[0][0] * len(spread) / (len(spread) - components)
    share = together * np.mean((axis[:, 0] * spread) ** 2)
    return bool(together > _OVER_CHANCE * chance and share > _LEAST_SHARE)


def _white_noise(trials: Trials) -> ByChannel:
    """From third differences, which hold little of a smooth signal and 20 times the noise."""
    squares = np.concatenate([np.diff(trial, 3, axis=0) for trial in trials]) ** 2
    return np.nansum(squares, axis=0) / (20 * np.maximum(np.isfinite(squares).sum(axis=0), 1))


def _factors(
    rows: Values, count: int, variances: ByChannel, white: ByChannel
) -> tuple[Float[Array, "channel component"], ByChannel]:
    """Principal axes of the rows in units of their noise, in turn with that noise."""
    R = np.maximum(white, 0.05 * variances) if white.any() else variances
    for _ in range(_SWEEPS):
        used, (values, axes) = R, leading_axes(rows / np.sqrt(R), count)
        O = axes * np.sqrt(values * used[:, None])  # noqa: E741
        # An estimate takes in a share of each channel's noise, which the residual then lacks.
        kept = np.maximum(1 - np.sum(axes**2, axis=1), 0.2)
        R = np.maximum(
            (variances - np.sum(O**2, axis=1)) / kept, np.maximum(white / 2, _LEAST_NOISE)
        )
    return O * np.sign(O[np.abs(O).argmax(axis=0), np.arange(count)]), R


def leading_axes(
    rows: Values, count: int
) -> tuple[Float[Array, " component"], Float[Array, "channel component"]]:
    """The largest variances and their axes, by subspace iteration: no matrix is channels²."""
    basis = generator("axes").standard_normal((rows.shape[1], count + _SPARE_AXES))
    for _ in range(_SWEEPS - 1):
        basis = np.linalg.qr(((basis.T @ rows.T) @ rows).T)[0]
    scores = (basis.T @ rows.T).T
    values, turn = np.linalg.eigh(scores.T @ scores / len(rows))
    return np.maximum(values[::-1][:count], 1e-12), basis @ turn[:, ::-1][:, :count]
