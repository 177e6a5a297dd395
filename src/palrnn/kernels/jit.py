"""Numba's jit with a cache that is safe to share between jobs and machines."""

import logging
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from filelock import BaseFileLock

from palrnn.support.hashing import value_hash
from palrnn.support.locks import file_lock

logger = logging.getLogger(__name__)

CPU_FEATURES: str = llvm.get_host_cpu_features().flatten()
if numba.config.CPU_FEATURES is not None:
    CPU_FEATURES = numba.config.CPU_FEATURES

# Sums may be reordered and fused, but NaN keeps its meaning: it marks a missing value.
_RELAXED_MATH = {"contract", "reassoc", "nsz"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use and keep the machine code on disk."""
    return _cached(function)


def hot_loop(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, so array views cost no reference counting."""
    return _cached(function, _nrt=False, fastmath=_RELAXED_MATH)


def inner(function: Callable[..., Any]) -> Any:
    """A part of a hot loop, called from compiled code only."""
    return numba.njit(
        function,
        _nrt=False,
        fastmath=_RELAXED_MATH,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )


def inlined(function: Callable[..., Any]) -> Any:
    """A part of a kernel that keeps its order of arithmetic."""
    return numba.njit(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def _cached(function: Callable[..., Any], **options: Any) -> Any:
    # Numba notices edits to a function's own file only, and two processes that add entries to one
    # index can mix them up. So each version of the code on each kind of CPU gets a locked folder.
    machine = (numba.__version__, numba.config.CPU_NAME, llvm.get_host_cpu_name(), CPU_FEATURES)
    folder = _cache_root() / value_hash(_sources(function.__module__), machine)
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher: Any = numba.njit(
            function, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
        )
    finally:
        numba.config.CACHE_DIR = previous
    compile_or_load = dispatcher.compile

    def compile_locked(signature: Any) -> Any:
        with _lock(folder):
            return compile_or_load(signature)

    dispatcher.compile = compile_locked
    return dispatcher


@cache
def _sources(module: str) -> list[Any]:
    """The text of a kernel's module, and of all the kernel modules that it imports."""
    text = Path(__file__).with_name(f"{module.rpartition('.')[2]}.py").read_text(encoding="utf-8")
    imports = re.findall(r"^from palrnn\.kernels(?:\.| import )(\w+(?:, \w+)*)", text, re.M)
    return [text, *(_sources(name) for names in imports for name in names.split(", "))]


@cache
def _lock(folder: Path) -> BaseFileLock:
    return file_lock(folder / "lock")


@cache
def _cache_root() -> Path:
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(os.environ.get("PALRNN_CACHE_DIR") or Path(home_cache, "palrnn"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        logger.warning("Cannot write to %s, so kernels compile anew. Set PALRNN_CACHE_DIR.", root)
        return Path(_private_folder().name)
    return root


@cache
def _private_folder() -> tempfile.TemporaryDirectory[str]:
    # Never a fixed name in a shared folder: others could plant compiled code there.
    return tempfile.TemporaryDirectory(prefix="palrnn-")
