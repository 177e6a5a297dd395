"""The datasets. Each one's length, noise, channels and sampling are drawn from its name."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.attractors.cases import family
from benchmarks.attractors.systems import read_systems
from benchmarks.attractors.tables import NEUTRAL
from benchmarks.attractors.truth import Truth
from benchmarks.chaos.controls import CONTROLS
from palrnn.support.arrays import Values
from palrnn.support.seeds import generator

ROWS = (2_000, 5_000, 10_000, 20_000, 50_000)
NOISE = (0.01, 0.03, 0.1, 0.2, 0.3)
STRIDES = (1, 2, 4)
SCALAR_SHARE = 1 / 3
DRAWS = {"flows": 2, "maps": 4, "noise": 3, "periodic": 8, "fixed point": 8}
_CONTINUATION = 5_000


@dataclass(frozen=True)
class Case:
    """`kind` is the right verdict, and `exponents` are per row, where they are known."""

    name: str
    system: str
    family: str
    kind: str
    rows: int
    noise: float
    scalar: bool
    stride: int
    exponents: tuple[float, ...] = ()


def cases(systems: Path, truths: Path) -> Iterator[tuple[Case, Values, Values]]:
    """Each case of the half that `truths` holds, with its recording and how that would go on."""
    for system in read_systems(systems):
        group = family(system)
        if system.half != truths.name or system.excluded or group not in DRAWS:
            continue
        if (truth := Truth.load(truths / f"{system.name}.npz")).flaw:
            continue
        if truth.exponents[0] < NEUTRAL:  # Too near zero to say what the right verdict is.
            continue
        orbit = np.concatenate(truth.stretches)
        for number in range(DRAWS[group]):
            name = f"{system.name}-{number}"
            rng = generator("chaos benchmark", name)
            design = _design(rng, STRIDES if system.dt else (1,))
            exponents = tuple((truth.exponents * design[-1]).tolist())
            case = Case(name, system.name, group, "chaotic", *design, exponents)
            yield case, *_measured(case, orbit[number * len(orbit) // 8 :: case.stride], rng)
    for control in CONTROLS:
        for number in range(DRAWS[control.kind] if control.half == truths.name else 0):
            name = f"{control.name}-{number}"
            rng = generator("chaos benchmark", control.half, name)
            case = Case(name, control.name, "controls", control.kind, *_design(rng, (1,)))
            yield case, *_measured(case, control.make(case.rows + _CONTINUATION, rng), rng)


def _design(rng: np.random.Generator, strides: tuple[int, ...]) -> tuple[int, float, bool, int]:
    rows, noise, scalar = rng.choice(ROWS), rng.choice(NOISE), rng.random() < SCALAR_SHARE
    return int(rows), float(noise), bool(scalar), int(rng.choice(strides))


def _measured(case: Case, clean: Values, rng: np.random.Generator) -> list[Values]:
    clean = clean[: case.rows + _CONTINUATION, : 1 if case.scalar else None]
    return np.split(rng.normal(clean, case.noise * clean[: case.rows].std(axis=0)), [case.rows])
