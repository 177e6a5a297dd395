"""What each rule asks a cluster for."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from palrnn.settings.itf import ITFSettings
from palrnn.settings.study import Study

CARD_STAGES: dict[str, tuple[str, ...]] = {
    "train": ("palrnn.training.itf_triton", "palrnn.training.itf_torch"),
    "calibrate": ("palrnn.inference.batched",),
    "evidence": ("palrnn.inference.batched",),
    "curvature": ("palrnn.inference.batched",),
}
"""The stages that can use a card, with their code that is imported by name and so not hashed."""


class Cost(NamedTuple):
    """Seconds of one core and peak megabytes, for one seed at the default sizes."""

    seconds_a_tau: float
    seconds: float
    megabytes: int


# The most that a job took in results/default/benchmarks (Xeon, 2.6 GHz), rounded up.
_COSTS = {
    "train": Cost(38, 0, 300),
    "calibrate": Cost(5, 0, 300),
    "saem": Cost(0, 30, 300),
    "guarded": Cost(0, 30, 300),
    "evidence": Cost(4, 20, 300),
    "curvature": Cost(14, 70, 300),
    "dynamics": Cost(2, 10, 300),
    "forecasts": Cost(0, 15, 300),
    "matrices": Cost(0, 16, 450),
    "louis_check": Cost(0, 105, 300),
    "gap_sweep": Cost(0, 150, 300),
    "filter_comparison": Cost(0, 10, 300),
}
_HEADROOM = 3
_START_UP_MINUTES = 10
_CUDA_MEGABYTES = 3000


def resources(study: Study, stage: str, seeds: int) -> dict[str, Any]:
    """A rule's resources. Memory and time double with each attempt."""
    cost, usual, asked = _COSTS[stage], ITFSettings(), study.training
    size = max(asked.latent / usual.latent, 1)
    work = size**2 * asked.updates / usual.updates if stage == "train" else size**3
    seconds = seeds * work * (cost.seconds + cost.seconds_a_tau * len(study.taus))
    on_card = stage in CARD_STAGES and study.device != "cpu"
    return {
        "mem_mb": _doubling(_HEADROOM * cost.megabytes * size + on_card * _CUDA_MEGABYTES),
        "runtime": _doubling(_HEADROOM * seconds / 60 + _START_UP_MINUTES),
        **({"gpu": 1} if on_card else {}),
    }


def _doubling(first: float) -> Callable[..., int]:
    return lambda wildcards, attempt: math.ceil(first) * 2 ** (attempt - 1)
