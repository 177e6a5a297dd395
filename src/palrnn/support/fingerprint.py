"""Hashes of code and values, which decide whether a stored result is still current."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path

import numpy as np

_SOURCE_ROOT = Path(__file__).parents[2]
# Plumbing cannot change a number, so editing it must not rerun a study.
_INERT = ("palrnn.support.",)
_INERT_EXCEPT = ("palrnn.support.seeds",)


def value_hash(*values: object) -> str:
    """Hash arrays by content, and anything else as JSON."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(f"{value.dtype}{value.shape}".encode())
            digest.update(value.tobytes())
        else:
            digest.update(json.dumps(value, sort_keys=True).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


@cache
def code_hash(*modules: str) -> str:
    """Hash the modules and all of palrnn that they import, apart from comments and docstrings."""
    seen: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in seen:
            seen[module], imported = _parse(module)
            pending += imported
    return value_hash(seen)


def _path(module: str) -> Path:
    return _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")


def _is_tracked(module: str) -> bool:
    inert = module.startswith(_INERT) and module not in _INERT_EXCEPT
    return module.startswith("palrnn.") and not inert and _path(module).is_file()


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    tree = ast.parse(_path(module).read_text(encoding="utf-8"))
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.dump(tree), [name for name in names if _is_tracked(name)]
