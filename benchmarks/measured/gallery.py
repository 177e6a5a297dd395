"""Each recording beside the free runs of palrnn's models."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from palrnn.support.arrays import ByTime
from palrnn.support.plot_style import BLUE, FAINT, INK, WIDTH, key, legend, styled


@styled
def gallery(
    table: pd.DataFrame,
    data: Mapping[str, ByTime],
    runs: Mapping[tuple[str, str], Mapping[str, ByTime]],
    methods: Sequence[str],
) -> Figure:
    """A row for each recording. A panel has the data's range, so a run may leave it."""
    figure = Figure(figsize=(1.4 * WIDTH, 0.5 + 0.85 * len(data)))
    grid = figure.subplots(len(data), 1 + len(methods), squeeze=False, sharex="row", sharey="row")
    rows = table.set_index(["recording", "method"])
    for (name, values), (first, *others) in zip(data.items(), grid, strict=True):
        room = 0.25 * (np.nanmax(values) - np.nanmin(values))
        first.plot(values, color=INK, linewidth=0.5)
        first.set(
            ylim=(np.nanmin(values) - room, np.nanmax(values) + room),
            xlim=(0, len(values)),
            yticks=[],
        )
        first.set_title(name, loc="left", weight="bold")
        for method, axes in zip(methods, others, strict=True):
            own, row = runs[name, method], rows.loc[name, method]
            notes = [f"{row.quality}, {row.dynamics}"]
            for kind, colour in (("noisy", FAINT), ("noise-free", BLUE)):
                if kind in own:
                    axes.plot(own[kind], color=colour, linewidth=0.6)
                elif row.dynamics != "diverged":
                    notes.append(f"the {kind} run diverged")
            note = "the fit failed" if row.status == "failed" else "; ".join(notes)
            axes.set_title(f"{method}: {note}", loc="left")
    entries = {"test data, by row": INK, "free run": BLUE, "free run with noise": FAINT}
    legend(figure, [key(label, colour, line="-") for label, colour in entries.items()])
    return figure
