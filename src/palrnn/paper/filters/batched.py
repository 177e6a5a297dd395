"""The engine for a card: the PyTorch definitions, batched over models, windows and particles."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Bool, Float, Shaped
from torch import Tensor

from palrnn.paper.filters import definitions
from palrnn.paper.filters.batch import Batch, Filtered, Score
from palrnn.support.arrays import Array, ByJob, JobPaths

_SHARE_OF_THE_CARD, _HOST_BYTES = 0.5, 5e8
# Covariance-sized temporaries alive in one step.
_COPIES = 8


class BatchedEngine:
    bytes_at_once = 2**29

    def __init__(self) -> None:
        # Users are stopped earlier, by `resolve_device`. The CPU serves checks without a card.
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.name = f"torch-{self.device.type}"

    def filter(
        self, batch: Batch, particles: int, seeds: Sequence[int], utility: bool = False
    ) -> Filtered:
        (M, P, _), L = batch.sizes, batch.length
        parts = []
        for jobs, part in self._parts(batch, particles * (_COPIES * M * M + 2 * L * (P + 1))):
            noise = [self._noise(seed, L, particles, P) for seed in seeds[jobs]]
            normals, uniforms = (torch.stack(kind) for kind in zip(*noise, strict=True))
            parts.append(definitions.particle_filter(part, normals, uniforms, utility))
        return Filtered(*self._joined(parts))

    def likelihood(self, batch: Batch, paths: JobPaths | None = None) -> ByJob:
        parts = [
            [definitions.likelihood(part, self._paths(paths, jobs))]
            for jobs, part in self._parts(batch, _COPIES * batch.sizes[0] ** 2)
        ]
        return self._joined(parts)[0]

    def score(self, batch: Batch, paths: JobPaths | None = None) -> Score:
        M, P, N = batch.sizes
        parts = []
        for jobs, part in self._parts(batch, batch.length * (_COPIES + N + P) * M * M):
            theta, Q, R = (leaf.requires_grad_() for leaf in (part.theta, part.Q, part.R))
            value = definitions.likelihood(
                replace(part, theta=theta, Q=Q, R=R), self._paths(paths, jobs)
            )
            parts.append([value.detach(), *torch.autograd.grad(value.sum(), (theta, Q, R))])
        return Score(*self._joined(parts))

    def upload(self, array: Shaped[Array, "*shape"]) -> Shaped[Tensor, "*shape"]:
        return torch.tensor(np.ascontiguousarray(array), device=self.device)

    def download(self, array: Shaped[Tensor, "*shape"]) -> Shaped[Array, "*shape"]:
        return array.detach().cpu().numpy()

    def _parts(self, batch: Batch, numbers_each: int) -> Iterator[tuple[slice, Batch]]:
        budget = _HOST_BYTES
        if self.device.type == "cuda":  # What PyTorch has reserved does not count as free.
            spare = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
            budget = _SHARE_OF_THE_CARD * (torch.cuda.mem_get_info()[0] + spare)
        size = max(1, int(budget / (8 * numbers_each)))
        for first in range(0, len(batch), size):
            jobs = slice(first, first + size)
            yield jobs, batch.map(lambda array, jobs=jobs: self.upload(array[jobs]))

    def _paths(
        self, paths: JobPaths | None, jobs: slice
    ) -> Bool[Tensor, "part transition gate"] | None:
        return None if paths is None else self.upload(paths[jobs])

    def _noise(
        self, seed: int, length: int, particles: int, gated: int
    ) -> tuple[Float[Tensor, "transition particle gate"], Float[Tensor, " time"]]:
        source = torch.Generator(self.device).manual_seed(seed)
        return (
            torch.randn(length - 1, particles, gated, generator=source, device=self.device),
            torch.rand(length, generator=source, device=self.device, dtype=torch.float64),
        )

    def _joined(
        self, parts: list[list[Shaped[Tensor, "part ..."]]]
    ) -> list[Shaped[Array, "job ..."]]:
        return [self.download(torch.cat(field)) for field in zip(*parts, strict=True)]
