"""Reshaping the tables of single runs for drawing."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas import DataFrame

RUN = ["dataset", "tau", "seed", "arm"]


def with_dynamics(table: DataFrame, dynamics: DataFrame) -> DataFrame:
    """`table` with each run's dynamics, in columns such as `core_status` or `stochastic_d_stsp`."""
    for rollout in ("core", "stochastic"):
        part = dynamics[dynamics["rollout"] == rollout].set_index(RUN)
        table = table.join(part.add_prefix(f"{rollout}_"), on=RUN)
    return table


def stack(table: DataFrame, measures: Iterable[str]) -> DataFrame:
    """Long form: `measure` names a column, `y` holds it, and `y_se` its standard error if any."""
    parts = [
        table.assign(measure=name, y=table[name], y_se=table.get(f"{name}_se", np.nan))
        for name in measures
    ]
    return pd.concat(parts, ignore_index=True).astype({"y": float, "y_se": float})


def side_by_side(rows: DataFrame, by: str, order: Iterable[object]) -> DataFrame:
    """`level` numbers the groups, and `place` spreads each evenly: random jitter could overlap."""
    level = rows[by].map({name: index for index, name in enumerate(order)})
    groups = level.groupby(level)
    size = groups.transform("size")
    offset = (groups.cumcount() - (size - 1) / 2) * np.minimum(0.15, 0.55 / size)
    return rows.assign(level=level, place=level + offset)
