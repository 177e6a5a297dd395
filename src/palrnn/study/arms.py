"""The arms of the study.

A new arm is an entry in ARMS. Its jobs, their resources, its rows and its legend follow from that.
"""

from typing import Any, NamedTuple

from palrnn.settings.methods import METHODS


class Arm(NamedTuple):
    """`method` is applied to the model of `parent`, and takes `seconds` at the default size."""

    description: str
    label: str
    color: str
    parent: str = ""
    method: str = ""
    seconds: float = 0


# fmt: off
ARMS = {
    "baseline": Arm("ITF weights, with noise set from the ITF residual.",
                    "ITF baseline", "#8A8A8A"),
    "calibrated": Arm("ITF weights, with Q and R calibrated by gradient.",
                      "ITF calibrated", "#0072B2", "baseline", "calibrate"),
    "saem_calib": Arm("SAEM on Q and R, from `baseline`.",
                      "SAEM calib", "#56B4E9", "baseline", "saem-calib", 10),
    "saem_full": Arm("SAEM on weights and noise, from `baseline`.",
                     "SAEM full", "#D55E00", "baseline", "saem-full", 10),
    "saem_full_calibrated": Arm("SAEM on weights and noise, from `calibrated`.",
                                "SAEM full from calibrated", "#E69F00", "calibrated", "saem-full", 10),  # noqa: E501
    "guarded": Arm("Guarded fine-tuning (ours), from `calibrated`.",
                   "guarded (ours)", "#009E73", "calibrated", "guarded", 30),
    "evidence_fit": Arm("One attempt of the evidence fit (ours), without teacher forcing.",
                        "evidence fit (ours)", "#6A3D9A"),
}
# fmt: on
TUNED_ARMS = [name for name, arm in ARMS.items() if arm.parent and name != "calibrated"]
EVIDENCE_FIT = "evidence_fit"
ABLATION_PREFIX = "ablation_"


def kind_of(arm: str) -> str:
    """The section of the config, and the rule, of a tuned arm or the evidence fit."""
    return arm if arm == EVIDENCE_FIT else METHODS[ARMS[arm].method].kind


def varied_arms(finetuning: Any) -> dict[str, str]:
    """The ablations in that table, and the arm that each varies: without a column, `guarded`."""
    varies = finetuning.get("varies", ["guarded"] * len(finetuning))
    pairs = zip(finetuning["arm"], varies, strict=True)
    return {arm: varied for arm, varied in pairs if str(arm).startswith(ABLATION_PREFIX)}
