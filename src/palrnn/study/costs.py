"""What each rule asks a cluster for."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from palrnn.settings.itf import ITFSettings
from palrnn.study.arms import ARMS, TUNED_ARMS, kind_of
from palrnn.study.config import Study


class Cost(NamedTuple):
    """Seconds of one core and peak megabytes, for one seed at the default sizes."""

    seconds_per_tau: float
    seconds: float
    megabytes: int


# The most that a job took in results/default/benchmarks (Xeon, 2.6 GHz), rounded up.
_COSTS = {
    "train": Cost(38, 0, 300),
    "calibrate": Cost(5, 0, 300),
    "evidence": Cost(4, 20, 300),
    "curvature": Cost(14, 70, 300),
    "dynamics": Cost(2, 10, 300),
    "forecasts": Cost(0, 15, 300),
    "matrices": Cost(0, 16, 450),
    "louis_check": Cost(0, 105, 300),
    "gap_sweep": Cost(0, 150, 300),
    "filter_comparison": Cost(0, 10, 300),
    "control": Cost(0, 50, 300),
    "evidence_fit": Cost(0, 100, 700),
    "fit": Cost(0, 300, 700),
    "best": Cost(3, 30, 400),
}
_HEADROOM = 3
_START_UP_MINUTES = 10
_CUDA_MEGABYTES = 3000


def resources(study: Study, stage: str, seeds: int) -> dict[str, Any]:
    """A rule's resources. Memory and time double with each attempt."""
    arms = [ARMS[name] for name in TUNED_ARMS if kind_of(name) == stage]
    cost = Cost(0, sum(arm.seconds for arm in arms), 300) if arms else _COSTS[stage]
    usual, asked = ITFSettings(), study.training
    size = max(asked.latent / usual.latent, 1)
    work = size**2 * asked.updates / usual.updates if stage == "train" else size**3
    seconds = seeds * work * (cost.seconds + cost.seconds_per_tau * len(study.taus))
    on_gpu = stage == "train" and study.device != "cpu"
    return {
        "mem_mb": _doubling(_HEADROOM * cost.megabytes * size + on_gpu * _CUDA_MEGABYTES),
        "runtime": _doubling(_HEADROOM * seconds / 60 + _START_UP_MINUTES),
        **({"gpu": 1} if on_gpu else {}),
    }


def _doubling(first: float) -> Callable[..., int]:
    return lambda wildcards, attempt: math.ceil(first) * 2 ** (attempt - 1)
