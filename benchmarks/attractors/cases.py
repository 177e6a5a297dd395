"""A case is one noisy recording of a system, with the noise-free truth that it is scored on."""

import json
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.attractors.systems import LORENZ63, LORENZ96, System
from benchmarks.attractors.truth import Truth
from palrnn.support.arrays import Values
from palrnn.support.files import write_text
from palrnn.support.seeds import derive_seed, generator
from palrnn.systems.simulation import simulate


@dataclass(frozen=True)
class Case:
    """Noise is a share of each channel's spread. A scalar case records the first channel alone."""

    system: str
    half: str
    is_map: bool
    scalar: bool
    rows: int
    noise: float
    process_noise: float

    @property
    def name(self) -> str:
        return f"{self.system}_{self.rows}_{self.noise:g}_{self.process_noise:g}"


def suite_cases(systems: list[System], suite: dict[str, Any], half: str, part: int) -> list[Case]:
    """The cases of one part of a suite. Its systems are dealt out to the parts in order of name."""
    members = [s for s in systems if s.half == half and family(s) == suite["systems"]]
    levels = suite["rows"], suite["noise"], suite.get("process_noise", [0.0])
    return [
        Case(system.name, half, system.dt is None, suite.get("scalar", False), *level)
        for system in sorted(members, key=lambda system: system.name)[part :: suite["parts"]]
        if not system.excluded
        for level in product(*levels)
    ]


def family(system: System) -> str:
    if system.name in (LORENZ63.name, LORENZ96.name):
        return system.name
    return "maps" if system.dt is None and system.formulas else "flows"


def record(case: Case, truth: Truth) -> Values:
    if case.system == LORENZ63.name:  # The study's simulator has process noise, and any length.
        seed = derive_seed("benchmark", case.name)
        return simulate("lorenz63", case.rows, case.process_noise, case.noise, seed)
    clean = truth.stretches[0]
    if case.process_noise or case.rows > len(clean):
        raise ValueError(f"{case.name}: only Lorenz63 has process noise or over {len(clean)} rows")
    noise = generator("benchmark", case.name).standard_normal(clean.shape)
    values = clean + case.noise * clean.std(axis=0) * noise
    return np.ascontiguousarray(values[: case.rows, : 1 if case.scalar else None])


def write_cases(folder: Path, cases: list[Case]) -> None:
    write_text(folder / "cases.json", json.dumps([asdict(case) for case in cases], indent=1))


def read_cases(folder: Path) -> list[Case]:
    return [Case(**entry) for entry in json.loads((folder / "cases.json").read_text("utf-8"))]
