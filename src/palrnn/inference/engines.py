"""Where filters run: compiled on the CPU, or as batched PyTorch on a card."""

import importlib
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from palrnn.inference.batch import Batch, Filtered, Score
from palrnn.inference.compiled import CompiledEngine
from palrnn.support.arrays import Array


class Engine(Protocol):
    """With `paths` (jobs, L − 1, P) a likelihood is log p(x, c); without, the moment filter's."""

    name: str
    bytes_at_once: int
    """How much work to hand over in one call, as the size of the jobs' own arrays."""

    def filter(
        self, batch: Batch, particles: int, seeds: Sequence[int], utility: bool = False
    ) -> Filtered: ...

    def likelihood(self, batch: Batch, paths: Array | None = None) -> Array: ...

    def score(self, batch: Batch, paths: Array | None = None) -> Score: ...

    def upload(self, array: Array) -> Any: ...

    def download(self, array: Any) -> Array: ...


def engine_for(device: str) -> Engine:
    if device == "cpu":
        return CompiledEngine()
    # By name, so that edits to the card's code do not outdate results from the CPU.
    return importlib.import_module("palrnn.inference.batched").BatchedEngine()


def model_window_pairs(
    engine: Engine, n_models: int, windows: Array, latent: int, repeats: int
) -> Iterator[list[tuple[int, int]]]:
    """All (model, window) indices, in groups that fit one call when each is repeated."""
    pairs = [(model, window) for model in range(n_models) for window in range(len(windows))]
    job_bytes = 8 * (2 * latent**2 + windows[0].size + len(windows[0]) * latent)
    size = max(1, engine.bytes_at_once // (job_bytes * repeats))
    return (pairs[first : first + size] for first in range(0, len(pairs), size))
