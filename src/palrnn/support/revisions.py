"""The revision of each computation, which decides whether a stored result is still current.

Raise a revision when the same input gives other numbers. tests/test_revisions.py fails until then.
"""

from typing import NamedTuple


class Revision(NamedTuple):
    """`reason` tells users why results of a lower revision are computed again."""

    number: int = 1
    reason: str = ""


REVISED = {
    "exact_check": Revision(2, "it now covers the exact smoother too"),
    "verdicts": Revision(
        4,
        "failed runs count, claims on collapsed models are inconclusive, and ablations are judged",
    ),
}

# Release 0.1.0 named revision 1 by a hash of its code, under Python 3.11, 3.12 and later.
_NAMES_IN_0_1 = {
    "training": ("ebf7726e70ba5194", "a21ae55ffbea1c4b", "958bb1003be8a78d"),
    "guarded": ("4db07609fc6b7df6", "980953651e1cd0dd", "74462d1feae99e20"),
    "saem": ("dc25c86a7b29796c", "b7bdb7e42b7b0cd1", "f4df467738680472"),
}


def revision(kind: str) -> Revision:
    return REVISED.get(kind, Revision())


def revision_names(kind: str, number: int) -> list[str]:
    """What stands for this revision in the names of files. The first is used for new ones."""
    return [f"{kind} {number}", *(_NAMES_IN_0_1.get(kind, ()) if number == 1 else ())]
