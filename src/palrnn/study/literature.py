"""Our scores at noise (0.1, 0.1), beside those that arXiv 2605.31547 gives."""

import pandas as pd

from palrnn.arms import ARMS
from palrnn.study.table_files import as_table

_SCORES = ["d_stsp", "d_h", "positive_sum_error"]
_THEIR_PROTOCOL = "ITF checkpoint with the best D_stsp against noise-free data"
_PUBLISHED = {"ITF": (0.362, 0.069, 0.040), "KAFFEE": (1.351, 0.148, 0.074)}
_OUR_PROTOCOL = (
    "last ITF weights; no choice sees noise-free data; outliers fall in an overflow cell; "
    "scores are means over several starts"
)


def literature(dynamics: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {"source": "arXiv 2605.31547", "method": method, "seeds": 20, "protocol": _THEIR_PROTOCOL}
        | dict(zip(_SCORES, scores, strict=True))
        for method, scores in _PUBLISHED.items()
    ]
    alike = dynamics.query("dataset == 'p0.1_o0.1' and tau == 16 and rollout == 'core'")
    for arm, runs in alike[alike["arm"].isin(list(ARMS))].groupby("arm", sort=False):
        # A diverged run has no score, and ranks last.
        medians = runs[_SCORES].astype(float).fillna(float("inf")).median()
        ours = {"source": "this study", "method": arm, "protocol": _OUR_PROTOCOL}
        rows.append({**ours, "seeds": len(runs), **medians})
    return as_table("literature", rows)
