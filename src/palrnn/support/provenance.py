"""Which code and packages made a result."""

import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

from palrnn.support.hashing import value_hash

_PACKAGE = Path(__file__).parents[1]
_RECORDED = ("palrnn", "numpy", "scipy", "numba", "pandas", "torch", "triton", "snakemake")


@cache
def versions() -> dict[str, str]:
    """Package versions, a hash of palrnn's source, and its commit if it runs from a checkout."""
    sources = (path.read_text(encoding="utf-8") for path in sorted(_PACKAGE.rglob("*.py")))
    found = {"python": platform.python_version(), "source": value_hash(*sources)}
    for name in _RECORDED:
        for distribution in metadata.distributions(name=name):
            found.setdefault(name, distribution.version)
    if commit := _commit():
        found["commit"] = commit
    return found


def _commit() -> str:
    checkout = _PACKAGE.parents[1]
    if not (checkout / ".git").exists():
        return ""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    try:
        return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""
