"""The filters in plain batched PyTorch, as the formulas state them: the kernels' reference.

Beliefs are `mean` (jobs, particles, M) and `cov` (jobs, particles, M, M); a sweep has one particle.
"""

import math
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int, Shaped
from torch import Tensor
from torch.special import log_ndtr, ndtr

from palrnn.model.equations import Weights
from palrnn.paper.filters.batch import Batch, Score
from palrnn.support.arrays import JobPaths

_LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
ByParticle = Float[Tensor, "job particle"]
ByGate = Float[Tensor, "job particle gate"]
ByChannel = Float[Tensor, "job channel"]


class Belief(NamedTuple):
    mean: Float[Tensor, "job particle latent"]
    cov: Float[Tensor, "job particle latent latent"]


def likelihood(
    batch: Batch, paths: Bool[Tensor, "job transition gate"] | None = None
) -> Float[Tensor, " job"]:
    """log p(x, c) along `paths` (jobs, L − 1, P), or the moment filter's log p(x) without them."""
    M, P, _ = batch.sizes
    belief, total = _initial(batch, particles=1), batch.Q.new_zeros(len(batch), 1)
    for t in range(batch.length):
        belief, log_density = _observe(batch, belief, batch.windows[:, t])
        total = total + log_density
        if t == batch.length - 1:
            break
        if paths is None:
            belief = _predict(batch, t, belief, *_averaged_gates(batch, belief))
            continue
        gates = paths[:, t, None].to(total.dtype)
        for j in range(P):
            belief, log_probability = _match_gate(batch, belief, M - P + j, gates[..., j])
            total = total + log_probability
        belief = _predict(batch, t, belief, gates * belief.mean[..., M - P :], gates)
    return total[:, 0]


def score(batch: Batch, paths: JobPaths | None = None) -> Score:
    """`likelihood` with its gradients by autograd, for a batch of NumPy arrays."""
    batch = batch.map(torch.tensor)
    leaves = [leaf.requires_grad_() for leaf in (batch.theta, batch.Q, batch.R)]
    value = likelihood(batch, None if paths is None else torch.tensor(paths))
    parts = value, *torch.autograd.grad(value.sum(), leaves)
    return Score(*(part.detach().numpy() for part in parts))


def particle_filter(
    batch: Batch,
    normals: Float[Tensor, "job transition particle gate"],
    uniforms: Float[Tensor, "job time"],
    utility: bool = False,
) -> list[Shaped[Tensor, "job ..."]]:
    """`Filtered`'s fields, from `normals` (jobs, L − 1, particles, P), `uniforms` (jobs, L)."""
    (M, P, N), particles = batch.sizes, normals.shape[2]
    jobs = torch.arange(len(batch), device=normals.device)[:, None]
    everyone = torch.arange(particles, device=normals.device)
    belief = _initial(batch, particles)
    log_weights = batch.Q.new_full((len(batch), particles), -math.log(particles))
    records, lineage, probabilities = [], [], []
    for t in range(batch.length):
        belief, log_density = _observe(batch, belief, batch.windows[:, t])
        increment = torch.logsumexp(log_weights + log_density, dim=1)
        log_weights = log_weights + log_density - increment[:, None]
        weights = log_weights.exp()
        ess = 1 / weights.square().sum(dim=1)
        records.append((increment, ess, *_mixture_moments(belief, weights, N)))
        if t == batch.length - 1:
            break
        depleted = (ess < particles / 2)[:, None]
        drawn = _inverse_cdf(weights, (everyone + uniforms[:, t, None]) / particles)
        parents = torch.where(depleted, drawn, everyone)
        log_weights = torch.where(depleted, -math.log(particles), log_weights)
        belief = Belief(belief.mean[jobs, parents], belief.cov[jobs, parents])
        belief, gates = _draw_gates(batch, belief, normals[:, t].to(weights.dtype), utility)
        belief = _predict(batch, t, belief, gates * belief.mean[..., M - P :], gates)
        lineage.append((parents, gates.bool()))
        probabilities.append((log_weights.exp()[..., None] * gates).sum(dim=1))
    chosen, path = _inverse_cdf(weights, uniforms[:, -1:]), []
    for parents, gates in reversed(lineage):
        path.append(gates[jobs, chosen][:, 0])
        chosen = parents[jobs, chosen]
    fields = (*zip(*records, strict=True), probabilities, path[::-1])
    return [torch.stack(list(field), dim=1) for field in fields]


def _initial(batch: Batch, particles: int) -> Belief:
    return Belief(
        batch.init_mean[:, None].expand(-1, particles, -1),
        batch.init_cov[:, None].expand(-1, particles, -1, -1),
    )


def _condition(belief: Belief, k: int, alpha: ByParticle, beta: ByParticle) -> Belief:
    column = belief.cov[..., k]
    outer = (beta[..., None] * column)[..., :, None] * column[..., None, :]
    return Belief(belief.mean + alpha[..., None] * column, belief.cov - outer)


def _observe(batch: Batch, belief: Belief, x: ByChannel) -> tuple[Belief, ByParticle]:
    """R is diagonal, so the Kalman update can take one channel at a time and skip missing ones."""
    log_density = torch.zeros_like(belief.mean[..., 0])
    for n in range(x.shape[1]):
        seen = ~x[:, n, None].isnan()
        s2 = belief.cov[..., n, n] + batch.R[:, n, None]
        error = x[:, n, None].nan_to_num() - belief.mean[..., n]
        log_density = log_density - seen * (0.5 * (error**2 / s2 + s2.log()) + _LOG_SQRT_2PI)
        belief = _condition(belief, n, seen * error / s2, seen / s2)
    return belief, log_density


def _gate_spread(batch: Batch, belief: Belief, k: int) -> ByParticle:
    return (belief.cov[..., k, k] + batch.gate_noise[:, None] ** 2).sqrt()


def _match_gate(
    batch: Batch, belief: Belief, k: int, gate: ByParticle
) -> tuple[Belief, ByParticle]:
    y, s = 2 * gate - 1, _gate_spread(batch, belief, k)
    a = y * belief.mean[..., k] / s
    log_probability = log_ndtr(a)
    r = torch.exp(-0.5 * a**2 - _LOG_SQRT_2PI - log_probability)
    return _condition(belief, k, y * r / s, r * (r + a) / s**2), log_probability


def _draw_gates(
    batch: Batch, belief: Belief, normals: ByGate, utility: bool
) -> tuple[Belief, ByGate]:
    M, P, _ = batch.sizes
    gates = torch.zeros_like(normals)
    for j, k in enumerate(range(M - P, M)):
        s = _gate_spread(batch, belief, k)
        gates[..., j] = belief.mean[..., k] + s * normals[..., j] > 0
        if utility:
            belief = _condition(belief, k, normals[..., j] / s, 1 / s**2)
        else:
            belief, _ = _match_gate(batch, belief, k, gates[..., j])
    return belief, gates


def _averaged_gates(batch: Batch, belief: Belief) -> tuple[ByGate, ByGate, ByGate]:
    """For each φ = c z: its mean, its regression slope on z, and the variance left over."""
    M, P, _ = batch.sizes
    m, v = belief.mean[..., M - P :], belief.cov.diagonal(dim1=-2, dim2=-1)[..., M - P :]
    gate_variance = batch.gate_noise[:, None, None] ** 2
    s = (v + gate_variance).sqrt()
    a = m / s
    cdf, pdf = ndtr(a), torch.exp(-0.5 * a**2 - _LOG_SQRT_2PI)
    mean = m * cdf + v / s * pdf
    slope = cdf + pdf * a * gate_variance / s**2
    square = (m**2 + v) * cdf + pdf * (2 * m * v / s - v**2 * a / s**2)
    return mean, slope, square - mean**2 - slope**2 * v


def _predict(
    batch: Batch,
    t: int,
    belief: Belief,
    gated_mean: ByGate,
    slope: ByGate,
    rest: ByGate | None = None,
) -> Belief:
    model = Weights.of(batch.theta, *batch.sizes)
    activation = torch.cat([belief.mean[..., : model.n_latent - model.n_gated], gated_mean], dim=-1)
    F = model.jacobian(slope)
    cov = F @ belief.cov @ F.mT + batch.Q[:, None].diag_embed()
    if rest is not None:
        outgoing = model.gated(model.W)[:, None]
        cov = cov + (outgoing * rest[..., None, :]) @ outgoing.mT
    push = 0 if batch.pushes is None else batch.pushes[:, t, None]
    return Belief(model.mix(belief.mean, activation) + push, (cov + cov.mT) / 2)


def _mixture_moments(
    belief: Belief, weights: ByParticle, channels: int
) -> tuple[ByChannel, ByChannel]:
    means = belief.mean[..., :channels]
    variances = belief.cov.diagonal(dim1=-2, dim2=-1)[..., :channels]
    mean = (weights[..., None] * means).sum(dim=1)
    return mean, (weights[..., None] * (variances + (means - mean[:, None]) ** 2)).sum(dim=1)


def _inverse_cdf(weights: ByParticle, levels: Float[Tensor, "job draw"]) -> Int[Tensor, "job draw"]:
    indices = torch.searchsorted(weights.cumsum(dim=1), levels.contiguous(), right=True)
    return indices.clamp(max=weights.shape[1] - 1)
