"""Names, order and colours of arms and datasets, the same in every figure."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas import DataFrame

from palrnn.arms import ARMS
from palrnn.figures.style import INK, PALETTE, PINK, plain
from palrnn.systems.catalog import SYSTEMS

D_STSP = r"$D_\mathrm{stsp}$"
GATE_NOISE = r"Gate noise $\sigma_g$"
ENTROPY = "Gate entropy (bits)"
NOT_CHAOTIC = "core not chaotic"
WEIGHTINGS = {"process": "Λ = 1/Q", "observation": "Λ = 1/R", "residual": "Λ = 1/residual"}

_ARMS = {"truth": ("truth", INK)} | {name: (arm.label, arm.color) for name, arm in ARMS.items()}
_SYSTEMS = {name: system.label for name, system in SYSTEMS.items()}
_MARKERS = "os^Dv<>p"


def arms(table: DataFrame) -> list[str]:
    """The table's arms in their usual order, without ablations."""
    present = set(table["arm"])
    return [arm for arm in _ARMS if arm in present]


def arm_label(arm: str) -> str:
    return _ARMS[arm][0] if arm in _ARMS else plain(arm.removeprefix("ablation_").replace("_", " "))


def arm_color(arm: str) -> str:
    return _ARMS[arm][1] if arm in _ARMS else PINK


@dataclass(frozen=True)
class Dataset:
    """Colour follows the system and observation noise; the marker follows process noise."""

    name: str
    label: str
    color: str
    marker: str

    @property
    def one_line(self) -> str:
        return self.label.replace("\n", ", ")

    def rows(self, table: DataFrame) -> DataFrame:
        return table[table["dataset"] == self.name]


def datasets(table: DataFrame) -> list[Dataset]:
    order = ["system", "observation_noise", "process_noise", "dataset"]
    rows = table.drop_duplicates("dataset").sort_values(order)[order]
    several_systems = rows["system"].nunique() > 1
    # Two datasets can share system and noise, and differ only in their size or step.
    twins = rows.duplicated(order[:3], keep=False).to_numpy()
    levels = np.unique(rows["process_noise"].dropna()).tolist()
    families: dict[object, int] = {}
    found = []
    for (system, observation, process, name), twin in zip(rows.to_numpy(), twins, strict=True):
        if pd.isna(process) or twin:
            label, family, marker = plain(name), name, "o"
        else:
            label = rf"$\sigma_\mathrm{{proc}}$ {process:g}" "\n"
            label += rf"$\sigma_\mathrm{{obs}}$ {observation:g}"
            if several_systems:
                label = f"{_SYSTEMS.get(system, plain(system))}\n{label}"
            family, marker = (system, observation), _MARKERS[levels.index(process) % len(_MARKERS)]
        color = PALETTE[families.setdefault(family, len(families)) % len(PALETTE)]
        found.append(Dataset(name, label, color, marker))
    return found
