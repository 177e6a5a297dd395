"""What the fine-tuning methods share: their result, and the name of their checkpoint."""

from dataclasses import dataclass
from typing import Any

from palrnn.models.model import FIELDS, Model
from palrnn.settings.base import Settings
from palrnn.support.arrays import Trials
from palrnn.support.fingerprint import code_hash, value_hash


@dataclass(frozen=True)
class Finetuned:
    """`trace` has a row for each check, with at least `step` and `validation_evidence`."""

    model: Model
    status: str
    trace: list[dict[str, Any]]


def finetuning_key(
    module: str, model: Model, data: Trials, settings: Settings, *identity: int | str
) -> str:
    fields = [getattr(model, name) for name in FIELDS]
    return "finetune-" + value_hash(
        code_hash(module), *fields, *data, settings.model_dump(), identity
    )
