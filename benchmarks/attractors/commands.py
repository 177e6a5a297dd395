"""Fitting with palrnn as a user does: whole commands, each in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


def fit_palrnn(options: list[str], finetune: bool, recording: Path, out: Path) -> dict[str, Any]:
    """Writes the model to `out`. CPU time and memory cover start-up and every command."""
    with TemporaryDirectory() as folder:
        first = Path(folder, "first.npz") if finetune else out
        row = _run("fit", str(recording), *options, "--out", str(first))
        if finetune and first.exists():
            tuned = _run("finetune", str(first), str(recording), "--out", str(out))
            row["cpu_seconds"] += tuned["cpu_seconds"]
            row["peak_mb"] = max(row["peak_mb"], tuned["peak_mb"])
            row |= {"quality": None, "error": tuned["error"]}
    return row


def _run(*arguments: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "palrnn", *arguments, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    code = os.waitstatus_to_exitcode(status)
    result = json.loads(printed) if printed.strip() else {}
    sizes = [f"{key} {result[key]}" for key in ("method", "latent", "gated") if key in result]
    return {
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss / 1024,
        "quality": result.get("quality"),
        "settings": ", ".join(sizes),
        "error": result.get("error") or (f"{arguments[0]} exited with {code}" if code else None),
    }
