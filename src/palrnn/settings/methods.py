"""The methods that tune a trained model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from palrnn.settings.base import Settings
from palrnn.settings.finetuning import CalibrationSettings, GuardedSettings, SAEMSettings


class Method(NamedTuple):
    """`kind` names its section of the config, its rule and its revision.

    `function(model, train, validation, settings, seed=…, checkpoints=…, **options)` is given by
    name, since the Snakefile must not import it. `steps` is the setting that `--steps` sets.
    """

    kind: str
    settings: type[Settings]
    steps: str
    function: str
    options: Mapping[str, Any] = {}
    noise: str = "calibrated"
    """What the result's `meta` says of its noise."""
    needs_calibration: bool = False


_SAEM = Method(
    "saem", SAEMSettings, "iterations", "palrnn.paper.finetuning.saem:saem", noise="saem"
)
METHODS = {
    "guarded": Method(
        "guarded",
        GuardedSettings,
        "steps",
        "palrnn.paper.finetuning.guarded:guarded_finetune",
        needs_calibration=True,
    ),
    "saem-full": _SAEM._replace(options={"blocks": "full"}),
    "saem-calib": _SAEM._replace(options={"blocks": "calib"}),
    # The pipeline calibrates whole batches at once, so this one needs no function.
    "calibrate": Method("calibration", CalibrationSettings, "max_steps", ""),
}
