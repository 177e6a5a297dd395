"""Hands jobs to the compiled filters, one after another.

With `paths` a likelihood is log p(x, c), and without them it is the moment filter's log p(x).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from jaxtyping import Float

from palrnn.kernels.gaussian import Weights, empty_weights
from palrnn.kernels.particles import Record, empty_swarm, run_filter
from palrnn.kernels.simd import padded
from palrnn.kernels.sweep import Tape, empty_tape, run_sweep
from palrnn.kernels.sweep_adjoint import empty_adjoint, run_adjoint
from palrnn.model.equations import split_theta
from palrnn.model.model import Model
from palrnn.paper.filters.batch import Batch, Filtered, Score
from palrnn.support.arrays import Array, ByJob, ByTime, JobPaths, Values, WindowStack
from palrnn.support.errors import InputError

_MOST_BYTES = 1.5e9
BYTES_AT_ONCE = 2**22
"""How much work one call takes, as the size of its jobs' own arrays."""


@dataclass(frozen=True)
class Beliefs:
    """One sweep's Gaussian after conditioning at each step, and its predictions of the data."""

    means: Float[Array, "time latent"]
    covariances: Float[Array, "time latent latent"]
    predictive_mean: Values
    predictive_variance: Values


def particle_filter(
    batch: Batch, particles: int, seeds: Sequence[int], utility: bool = False
) -> Filtered:
    return filter_with_draws(batch, particles, seeds, utility)[0]


def filter_with_draws(
    batch: Batch, particles: int, seeds: Sequence[int], utility: bool
) -> tuple[Filtered, Float[Array, "job transition gate"]]:
    """Also the standard normals that drew the gates of each job's `path`."""
    (M, P, N), jobs, L = batch.sizes, len(batch), batch.length
    per_particle = 16 * (M + 1 + N + P) * padded(M) + L * (5 * P + 4)
    refuse_past_limit(particles, per_particle, f"particles on windows of {L} steps")
    swarm, draws = empty_swarm(M, P, N, L, particles), np.empty((jobs, L - 1, P))
    records = Record(
        increments=np.zeros((jobs, L)),
        ess=np.zeros((jobs, L)),
        mean=np.zeros((jobs, L, N)),
        variance=np.zeros((jobs, L, N)),
        gate_probability=np.zeros((jobs, L - 1, P)),
        path=np.zeros((jobs, L - 1, P), np.bool_),
    )
    for job, weights in _loaded(batch):
        normals, uniforms = filter_noise(seeds[job], L, particles, P)
        record = Record(*(field[job] for field in records))
        run_filter(weights, batch.windows[job], normals, uniforms, utility, swarm, record)
        draws[job] = normals[np.arange(L - 1), swarm.lineage]
    return Filtered(*records), draws


def likelihood(batch: Batch, paths: JobPaths | None = None) -> ByJob:
    tape, gates = empty_tape(*batch.sizes, batch.length, slots=2), _gates(batch, paths)
    return np.array(
        [
            run_sweep(weights, batch.windows[job], gates[job], paths is None, tape)
            for job, weights in _loaded(batch)
        ]
    )


def score(batch: Batch, paths: JobPaths | None = None) -> Score:
    M, gates = batch.sizes[0], _gates(batch, paths)
    tape, bar = _whole_tape(batch), empty_adjoint(*batch.sizes)
    score = Score(
        np.empty(len(batch)), *map(np.empty, (batch.theta.shape, batch.Q.shape, batch.R.shape))
    )
    for job, weights in _loaded(batch):
        score.value[job] = run_sweep(weights, batch.windows[job], gates[job], paths is None, tape)
        run_adjoint(weights, tape, paths is None, bar)
        score.theta[job] = np.concatenate([bar.A, bar.W_transposed[:, :M].T.ravel(), bar.h])
        score.Q[job], score.R[job] = bar.Q, bar.R
    return score


def sweep_beliefs(batch: Batch, paths: JobPaths | None = None) -> Iterator[Beliefs]:
    """The beliefs of each job in turn. They are views that the next job overwrites."""
    M, gates, tape = batch.sizes[0], _gates(batch, paths), _whole_tape(batch)
    for job, weights in _loaded(batch):
        tape.predictive[:] = np.nan
        run_sweep(weights, batch.windows[job], gates[job], paths is None, tape)
        yield Beliefs(
            tape.beliefs[:, M, :M], tape.beliefs[:, :M, :M], *tape.predictive.transpose(2, 0, 1)
        )


def filter_noise(
    seed: int, length: int, particles: int, gated: int
) -> tuple[Float[Array, "transition particle gate"], ByTime]:
    rng = np.random.default_rng(seed)
    return rng.standard_normal((length - 1, particles, gated), np.float32), rng.random(length)


def _whole_tape(batch: Batch) -> Tape:
    M, P, N = batch.sizes
    refuse_past_limit(batch.length, 8 * (M + 1 + N + P) * padded(M), "steps in a window")
    return empty_tape(M, P, N, batch.length, slots=batch.length)


def model_window_pairs(
    models: Sequence[Model], windows: WindowStack, repeats: int
) -> Iterator[list[tuple[int, int]]]:
    """All (model, window) indices, in groups that fit one call when each is repeated."""
    check_filter_count(models[0], windows, repeats)
    pairs, M = list(product(range(len(models)), range(len(windows)))), models[0].n_latent
    job_bytes = 8 * (2 * M**2 + windows[0].size + len(windows[0]) * M)
    size = max(1, BYTES_AT_ONCE // (job_bytes * repeats))
    return (pairs[first : first + size] for first in range(0, len(pairs), size))


def check_filter_count(model: Model, windows: WindowStack, count: int) -> None:
    """Each filter holds its own weights, their gradient, its window and its records."""
    numbers = 6 * model.n_latent**2 + windows.shape[1] * (4 * model.n_channels + 5 * model.n_gated)
    refuse_past_limit(count, 8 * numbers, "paths or repeats at once")


def refuse_past_limit(count: int, bytes_each: int, what: str) -> None:
    if count * bytes_each > _MOST_BYTES:
        raise InputError(
            f"{count:,} {what} would take {count * bytes_each / 1e9:.1f} GB with this model: "
            f"the limit is {int(_MOST_BYTES // bytes_each):,}"
        )


def _gates(batch: Batch, paths: JobPaths | None) -> JobPaths:
    if paths is None:
        return np.zeros((len(batch), 0, 0), np.bool_)
    # The kernels do not check bounds.
    expected = (len(batch), batch.length - 1, batch.n_gated)
    if paths.shape != expected:
        raise ValueError(f"paths have shape {paths.shape}, not {expected}")
    return np.ascontiguousarray(paths, np.bool_)


def _loaded(batch: Batch) -> Iterator[tuple[int, Weights]]:
    M, weights = batch.sizes[0], empty_weights(*batch.sizes)
    A, W, h = split_theta(batch.theta, M)
    for job in range(len(batch)):
        weights.A[:M], weights.W_transposed[:, :M], weights.h[:M] = A[job], W[job].T, h[job]
        weights.Q[:], weights.R[:] = batch.Q[job], batch.R[job]
        weights.initial[:M, :M], weights.initial[M, :M] = batch.init_cov[job], batch.init_mean[job]
        weights.gate_variance[0] = batch.gate_noise[job] ** 2
        yield job, weights if batch.pushes is None else weights._replace(pushes=batch.pushes[job])
