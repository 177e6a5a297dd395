"""`palrnn inspect`."""

from typing import Any

from palrnn.cli.app import command
from palrnn.cli.options import (
    UnusedSeed,
)
from palrnn.cli.output import Output
from palrnn.results.summary import Block, Summary, Table, counted

# About a screenful of channels.
_LISTED = 20


@command("inspect")
def inspect(data: Any, verbose: bool, seed: UnusedSeed = 0) -> Output:
    """Show how DATA is read, and suggest a delay embedding."""
    from palrnn.api.inspect import describe
    from palrnn.io.write import time_texts

    record = describe(data)
    step = f"{data.dt:g} {data.time_unit}".strip() + " apart" if data.dt else "with no time step"
    answer: list[Block] = [
        f"Read {counted(data.steps, 'row')} of {counted(data.n_channels, 'channel')} in "
        f"{counted(len(data.trials), 'trial')}, {step}."
    ]
    for kind in ("channel", "input"):
        rows = record.get(f"{kind}s", [])
        if shown := rows if verbose else rows[:_LISTED]:
            answer.append(Table([kind, *list(rows[0])[1:]], [[*row.values()] for row in shown]))
        if len(shown) < len(rows):
            answer.append(f"--verbose lists the other {len(rows) - len(shown):,}.")
    if embedding := record["suggested_embedding"]:
        answer.append("Suggested embedding: --delays {delays} --lag {lag}".format(**embedding))
    labels = data.trial_labels or range(1, len(data.trials) + 1)
    trials = [
        [label, len(data.trials[n]), *time_texts(data.times_of(n)[[0, -1]])]
        for n, label in enumerate(labels)
    ]
    return Output(record, Summary(answer, [Table(["trial", "rows", "from", "to"], trials)]))
