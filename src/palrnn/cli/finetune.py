"""`palrnn finetune`."""

from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.model_output import Validation, checkpoints_beside
from palrnn.cli.options import (
    Device,
    ModelFile,
    ModelOut,
    Seed,
)
from palrnn.cli.output import Output
from palrnn.settings.finetuning import CalibrationSettings, GuardedSettings, SAEMSettings

_USUAL_STEPS = (
    f"[default: {GuardedSettings().steps} for guarded, {SAEMSettings().iterations} for SAEM, "
    f"up to {CalibrationSettings().max_steps} for calibrate]"
)


@command("finetune", writes="model")
def finetune(
    model: ModelFile,
    data: Any,
    out: ModelOut,
    method: Annotated[
        str, typer.Option(help="guarded, saem-full, saem-calib or calibrate.")
    ] = "guarded",
    steps: Annotated[
        int | None, typer.Option(help=f"Gradient steps or EM iterations.  {_USUAL_STEPS}")
    ] = None,
    validation: Validation = None,
    seed: Seed = 0,
    device: Device = "auto",
) -> Output:
    """Raise a model's evidence, by default keeping its attractor.

    Scores before and after are on the end of DATA. After Ctrl-C, the same command goes on.
    """
    with checkpoints_beside(out) as folder:
        result = palrnn.finetune(
            model,
            data,
            method=method,
            steps=steps,
            validation=validation,
            seed=seed,
            device=device,
            checkpoints=folder,
            out=out,
        )
    scores = {"before": _flat(result.before), "after": _flat(result.after)}
    record = {"out": out, "method": result.method, "status": result.status, **scores}
    record |= {"time_unit": result.time_unit, "warnings": result.warnings}
    return Output(record, result.summary(), f"Wrote the model to {out}.")


def _flat(scores: Any) -> dict[str, Any]:
    evidence = ("log_evidence_per_step", "standard_error")
    distances = ("d_stsp", "d_stsp_se", "d_stsp_floor", "d_h", "d_h_se", "d_h_floor")
    dynamics = (*distances, "lyapunov", "lyapunov_unit", "status")
    return {key: getattr(scores.evidence, key) for key in evidence} | {
        key: getattr(scores.dynamics, key, None) for key in dynamics
    }
