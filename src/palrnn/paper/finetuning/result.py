"""What the fine-tuning methods share: their result, and the name of their checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from palrnn.model.model import Model
from palrnn.settings.base import Settings
from palrnn.support.arrays import Trials
from palrnn.support.hashing import value_hash
from palrnn.support.migrations import settings_key

KEPT = "kept the start"
"""The status of a method that hands back the model that it was given."""


@dataclass(frozen=True)
class Finetuned:
    """`trace` has a row for each check, with at least `step` and `validation_evidence`.

    `settings` are those that ran, which a method may have changed to suit the model.
    """

    model: Model
    status: str
    trace: list[dict[str, Any]]
    settings: dict[str, Any]


def finetuning_stem(
    model: Model, data: Trials, settings: Settings, *identity: int | str
) -> Callable[[str], str]:
    parts = (*model.content(), *data, settings_key(settings), identity)
    return lambda revision: "finetune-" + value_hash(revision, *parts)
