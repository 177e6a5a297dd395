"""Keeping --out from replacing a file that the user cannot have meant."""

from pathlib import Path
from typing import Any

from palrnn.api.arguments import writable
from palrnn.support.errors import InputError
from palrnn.support.written import was_written


def checked_out(
    command: str, kind: str, given: dict[str, Any], force: bool, flag: str = "out"
) -> Path:
    """A command may replace a file that palrnn wrote as the same `kind`, but none of its inputs.

    Only `finetune` may replace its model, since it writes a model where it read one.
    """
    out = writable(given[flag])
    inputs = {
        "data": given.get("data") or [],
        "inputs": [
            Path(name)
            for key in ("inputs", "past_inputs", "future_inputs")
            for text in given.get(key) or ()
            for name in (text, *text.split(","))
        ],
        "model": [given["model"]] if given.get("model") and command != "finetune" else [],
        "state dict": [given["state_dict"]] if "state_dict" in given else [],
    }
    if flag != "out":
        inputs["new model"] = [given["out"]]
    for role, paths in inputs.items():
        if any(path.resolve() == out.resolve() for path in paths):
            raise InputError(f"--{flag} {out} would overwrite the {role}")
    if not force and out.exists() and out.stat().st_size and not was_written(out, kind):
        raise InputError(
            f"--{flag} {out} exists, and is not a {kind} that palrnn wrote there, or has changed "
            "since. Choose another name, or pass --force to replace it."
        )
    return out
