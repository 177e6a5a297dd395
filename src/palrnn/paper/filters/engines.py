"""Where filters run: compiled on the CPU, or as batched PyTorch on a card."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, Protocol

from palrnn.model.model import Model
from palrnn.paper.filters.batch import Batch, Filtered, Score
from palrnn.paper.filters.compiled import CompiledEngine, refuse_past_limit
from palrnn.support.arrays import AnyArray, ByJob, JobPaths, WindowStack


class Engine(Protocol):
    """With `paths` (jobs, L − 1, P) a likelihood is log p(x, c); without, the moment filter's."""

    name: str
    bytes_at_once: int
    """How much work to hand over in one call, as the size of the jobs' own arrays."""

    def filter(
        self, batch: Batch, particles: int, seeds: Sequence[int], utility: bool = False
    ) -> Filtered: ...

    def likelihood(self, batch: Batch, paths: JobPaths | None = None) -> ByJob: ...

    def score(self, batch: Batch, paths: JobPaths | None = None) -> Score: ...

    def upload(self, array: AnyArray) -> Any: ...

    def download(self, array: Any) -> AnyArray: ...


def engine_for(device: str) -> Engine:
    if device == "cpu":
        return CompiledEngine()
    from palrnn.paper.filters.batched import BatchedEngine  # PyTorch takes seconds to import.

    return BatchedEngine()


def model_window_pairs(
    engine: Engine, models: Sequence[Model], windows: WindowStack, repeats: int
) -> Iterator[list[tuple[int, int]]]:
    """All (model, window) indices, in groups that fit one call when each is repeated."""
    check_filter_count(models[0], windows, repeats)
    pairs, M = list(product(range(len(models)), range(len(windows)))), models[0].n_latent
    job_bytes = 8 * (2 * M**2 + windows[0].size + len(windows[0]) * M)
    size = max(1, engine.bytes_at_once // (job_bytes * repeats))
    return (pairs[first : first + size] for first in range(0, len(pairs), size))


def check_filter_count(model: Model, windows: WindowStack, count: int) -> None:
    """Each filter holds its own weights, their gradient, its window and its records."""
    numbers = 6 * model.n_latent**2 + windows.shape[1] * (4 * model.n_channels + 5 * model.n_gated)
    refuse_past_limit(count, 8 * numbers, "paths or repeats at once")
