"""Default settings cut down for large models, since a filter's cost grows with M³."""

import logging
from typing import TypeVar

import numpy as np

from palrnn.data.recording import Recording
from palrnn.model.model import Model
from palrnn.settings.base import Settings
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Trials

logger = logging.getLogger(__name__)
_Settings = TypeVar("_Settings", bound=Settings)

# The defaults were chosen for about this model, and this much data.
_USUAL_LATENT, _USUAL_ROWS = 32, 80_000
_MOST_WORK_OVER_USUAL = 4
_LEAST_SHARE_OF_STEPS = 0.2


def affordable(settings: _Settings, steps: str, model: Model, train: Trials) -> _Settings:
    """Work in proportion to the rows, but from 1 to 4 times that of the usual model.

    `steps` names the setting that counts the method's steps. A value that was given is kept.
    """
    usual = (_USUAL_LATENT / model.n_latent) ** 3
    share = np.clip(sum(map(len, train)) / _USUAL_ROWS, usual, _MOST_WORK_OVER_USUAL * usual)
    if share >= 1:
        return settings
    changes: dict[str, int] = {}

    def cut(name: str, factor: float, least: float) -> float:
        """Returns the factor that was really applied."""
        if name in settings.model_fields_set or (value := getattr(settings, name, None)) is None:
            return 1.0
        changes[name] = min(value, round(max(least, factor * value)))
        return float(changes[name] / value)

    left = share / cut("windows", share**0.5, 2)
    left /= cut(steps, left, _LEAST_SHARE_OF_STEPS * getattr(settings, steps))
    cut("window", left, 25)
    cut("validation_windows", share**0.5, 2)
    cut("rollout", share ** (2 / 3), 2000)  # A step of a rollout costs only M².
    if changes:
        listed = ", ".join(f"{name} {value}" for name, value in changes.items())
        logger.info("To bound the time for %d latent units: %s", model.n_latent, listed)
    return settings.model_copy(update=changes)


def affordable_runs(model: Model, held_out: Recording) -> DynamicsSettings:
    """Free runs of a large model are no longer than the data that they are compared with need."""
    usual = DynamicsSettings()
    if model.dynamics.n_states <= _USUAL_LATENT:
        return usual
    steps = int(np.clip(10 * held_out.length, 2000, usual.steps))
    return DynamicsSettings(steps=steps)


def warn_of_little_data(model: Model, train: Trials) -> None:
    values = sum(int(np.isfinite(trial).sum()) for trial in train)
    if values < (weights := model.n_latent * (model.n_latent + 2)):
        logger.warning(
            "Too little data: %d training values cannot determine %d weights, so fine-tuning will "
            "gain little. Use a longer recording or a smaller model, or --method calibrate.",
            values,
            weights,
        )
