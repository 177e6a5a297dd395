"""Which runs of a study learned their system, so that a claim can be judged on those alone."""

from collections.abc import Mapping

import pandas as pd

_RUN = ["dataset", "tau", "seed"]
_LIFELESS = ("fixed point", "diverged")


def without_collapsed(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """A run has collapsed if its calibrated model rests or diverges, or lacks its system's chaos.

    What fine-tuning does to a model is a result, and so never takes a run out.
    """
    if "dynamics" not in tables:
        return dict(tables)
    starts = tables["dynamics"].query("arm == 'calibrated' and rollout == 'core'")
    is_chaotic_system = starts["lambda_1_true"].astype(float) > 0
    is_alive = starts["status"].notna() & ~starts["status"].isin(_LIFELESS)
    is_sound = is_alive & (~is_chaotic_system | (starts["status"] == "chaotic"))
    collapsed = pd.MultiIndex.from_frame(starts.loc[~is_sound, _RUN])
    return {
        name: table[~pd.MultiIndex.from_frame(table[_RUN]).isin(collapsed)]
        if {*_RUN} <= set(table)
        else table
        for name, table in tables.items()
    }
