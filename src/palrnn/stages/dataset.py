"""A dataset as the stages pass it on: split, standardised, and in one file."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from palrnn.models.model import Model
from palrnn.support.arrays import Array
from palrnn.support.files import read_arrays, write_arrays

_SPLITS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False)
class Dataset:
    """`truth` is empty for a recording. For a simulation it maps `core` (noise-free) and
    `stochastic` to two independent orbits, the reference and the one that sets the floor.

    `identity` holds the columns that name the dataset, and `meta` goes into each model's file.
    """

    train: list[Array]
    validation: list[Array]
    test: list[Array]
    truth: dict[str, Array]
    mean: Array
    scale: Array
    dt: float | None
    exponents: list[float] | None
    identity: dict[str, Any]
    meta: dict[str, Any]

    def dress(self, model: Model, **meta: Any) -> Model:
        """The model as users load it: with the data's units, and with its origin."""
        meta = {**model.meta, **self.meta, **self.identity, **meta}
        return replace(model, data_mean=self.mean, data_scale=self.scale, meta=meta)

    def save(self, path: Path) -> None:
        arrays = {"mean": self.mean, "scale": self.scale}
        arrays |= {f"truth_{rollout}": orbits for rollout, orbits in self.truth.items()}
        for split in _SPLITS:
            trials = getattr(self, split)
            arrays[split] = np.concatenate(trials)
            arrays[f"{split}_ends"] = np.cumsum([len(trial) for trial in trials])
        facts = {name: getattr(self, name) for name in ("dt", "exponents", "identity", "meta")}
        write_arrays(path, {**arrays, "facts": json.dumps(facts)})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = read_arrays(path)
        train, validation, test = (np.split(arrays[s], arrays[f"{s}_ends"][:-1]) for s in _SPLITS)
        truth = {k.removeprefix("truth_"): v for k, v in arrays.items() if k.startswith("truth_")}
        facts = json.loads(arrays["facts"].item())
        return cls(train, validation, test, truth, arrays["mean"], arrays["scale"], **facts)
