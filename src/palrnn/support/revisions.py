"""The revision of each computation, which decides whether a stored result is still current.

Raise a revision when the same input gives other numbers. tests/test_revisions.py fails until then.
"""

from typing import NamedTuple


class Revision(NamedTuple):
    """`reason` tells users why results of a lower revision are computed again."""

    number: int = 1
    reason: str = ""


REVISED = {
    "search": Revision(
        3, "it now chooses among a linear model, the evidence fit and the forecast fit"
    ),
    "evidence-fit": Revision(
        2, "its repairs keep the evidence, and a flow keeps its zero exponent"
    ),
    "exact_check": Revision(2, "it now covers the exact smoother too"),
    "verdicts": Revision(
        4,
        "failed runs count, claims on collapsed models are inconclusive, and ablations are judged",
    ),
}


def revision(kind: str) -> Revision:
    return REVISED.get(kind, Revision())
