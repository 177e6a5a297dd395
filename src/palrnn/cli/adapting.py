"""Commands that make a model from another: finetune and import."""

from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.model_output import Validation, checkpoints_beside, described
from palrnn.cli.options import Device, ModelFile, ModelOut, Seed
from palrnn.settings.data import DEFAULT_TAU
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
) -> dict[str, Any]:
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
    summary = {"out": out, "method": result.method, "status": result.status}
    return {**summary, **scores, "warnings": result.warnings}


@command("import", writes="model")
def import_(
    state_dict: Annotated[Path, typer.Argument(metavar="STATE_DICT", help="A PyTorch file.")],
    out: ModelOut,
    gated: Annotated[int, typer.Option(help="Latent units with a ReLU, P: the last ones.")],
    data: Annotated[
        list[Path] | None, typer.Option(help="A recording to calibrate the noise on.")
    ] = None,
    standardize: Annotated[
        bool, typer.Option("--standardize", help="The network was trained on z-scores of --data.")
    ] = False,
    tau: Annotated[
        int, typer.Option(help="The forcing interval it was trained with.")
    ] = DEFAULT_TAU,
    seed: Seed = 0,
    device: Device = "auto",
) -> dict[str, Any]:
    """Make a model from a PyTorch state dict with A, W, h and B."""
    model = palrnn.import_state_dict(
        state_dict,
        gated=gated,
        data=data,
        standardize=standardize,
        tau=tau,
        seed=seed,
        device=device,
    )
    palrnn.save_model(model, out)
    warnings = model.meta.get("warnings", ())
    return {**described(model, out), "noise": model.meta["noise"], "warnings": warnings}


def _flat(scores: Any) -> dict[str, Any]:
    evidence = ("log_evidence_per_step", "standard_error")
    distances = ("d_stsp", "d_stsp_se", "d_stsp_floor", "d_h", "d_h_se", "d_h_floor")
    dynamics = (*distances, "lyapunov", "lyapunov_unit", "status")
    return {key: getattr(scores.evidence, key) for key in evidence} | {
        key: getattr(scores.dynamics, key, None) for key in dynamics
    }
