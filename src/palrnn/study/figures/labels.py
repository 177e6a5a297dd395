"""Names, order and colours of arms and datasets, the same in every figure."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas import DataFrame

from palrnn.study.arms import ARMS
from palrnn.support.plot_style import INK, PALETTE, plain
from palrnn.systems.catalog import SYSTEMS

D_STSP = r"$D_\mathrm{stsp}$"
GATE_NOISE = r"Gate noise $\sigma_g$"
ENTROPY = "Gate entropy (bits)"
_MARKERS = "os^Dv<>p"


class Look(NamedTuple):
    label: str
    color: str = INK
    marker: str = "o"


Looks = Mapping[Any, Look]


def arms(table: DataFrame) -> Looks:
    """The table's arms in their usual order, without ablations."""
    looks = {name: Look(arm.label, arm.color) for name, arm in ARMS.items()}
    present = set(table["arm"])
    return {k: v for k, v in {"truth": Look("truth", INK), **looks}.items() if k in present}


def datasets(table: DataFrame, separator: str = ", ") -> Looks:
    """Colour follows the system and observation noise; the marker follows process noise."""
    order = ["system", "observation_noise", "process_noise", "dataset"]
    rows = table.drop_duplicates("dataset").sort_values(order)[order]
    several_systems = rows["system"].nunique() > 1
    # Two datasets can share system and noise, and differ only in their size or step.
    twins = rows.duplicated(order[:3], keep=False).to_numpy()
    levels = np.unique(rows["process_noise"].dropna()).tolist()
    families: dict[object, int] = {}
    found = {}
    for (system, observation, process, name), twin in zip(rows.to_numpy(), twins, strict=True):
        if pd.isna(process) or twin:
            label, family, marker = plain(name), name, "o"
        else:
            label = rf"$\sigma_\mathrm{{proc}}$ {process:g}{separator}"
            label += rf"$\sigma_\mathrm{{obs}}$ {observation:g}"
            if several_systems:
                title = SYSTEMS[system].label if system in SYSTEMS else plain(system)
                label = f"{title}{separator}{label}"
            family, marker = (system, observation), _MARKERS[levels.index(process) % len(_MARKERS)]
        color = PALETTE[families.setdefault(family, len(families)) % len(PALETTE)]
        found[name] = Look(label, color, marker)
    return found
