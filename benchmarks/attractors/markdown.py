"""Tables and shares as the manual writes them."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd


def share(hits: pd.Series) -> str:
    """With its binomial standard error."""
    count, total = int(hits.sum()), len(hits)
    error = np.sqrt(count * (total - count) / total**3)
    return f"{count}/{total} ({100 * count / total:.0f} ± {100 * error:.0f}%)"


def table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    rows = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *lines)]
    return "\n".join([rows[0], "|---" * len(header) + "|", *rows[1:]])
