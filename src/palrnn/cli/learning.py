"""Commands that make a model: fit, finetune and import."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import Device, ModelFile, ModelOut, Seed, setting
from palrnn.settings.data import DEFAULT_TAU, PrepareSettings
from palrnn.settings.finetuning import CalibrationSettings, GuardedSettings, SAEMSettings
from palrnn.settings.itf import ITFSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
Validation = Annotated[float | None, setting(PrepareSettings, "validation")]
_USUAL_STEPS = (
    f"[default: {GuardedSettings().steps} for guarded, {SAEMSettings().iterations} for SAEM, "
    f"up to {CalibrationSettings().max_steps} for calibrate]"
)


@command("fit", writes="model")
def fit(
    data: Any,
    out: ModelOut,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="auto|evidence|itf",
            help="The evidence fit, teacher forcing, or both as needed.  [default: auto; or itf "
            "with any option from --latent to --share, which set up teacher forcing by hand]",
        ),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="Search for about this long at most.  [default: a fixed amount of work]",
        ),
    ] = None,
    calibration: Annotated[
        int | None,
        typer.Option(help="Most steps of the noise calibration; 0 skips it.  [default: 200]"),
    ] = None,
    states: Annotated[
        int | None,
        typer.Option(
            help="States of the model. With fewer than channels it gets an observation matrix.  "
            "[default: chosen from the data]"
        ),
    ] = None,
    latent: Annotated[int | None, setting(ITFSettings, "latent", default="30 or more")] = None,
    gated: Annotated[int | None, setting(ITFSettings, "gated", default="10 or more")] = None,
    tau: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N,…", help=f"Forcing interval, or several to try.  [default: {DEFAULT_TAU}]"
        ),
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(help="Seeds to try for each interval, from --seed.  [default: 1]")
    ] = None,
    select: Annotated[
        str | None,
        typer.Option(
            help="Choose among runs by validation dynamics or evidence.  [default: dynamics]"
        ),
    ] = None,
    updates: Annotated[int | None, setting(ITFSettings, "updates")] = None,
    batch: Annotated[int | None, setting(ITFSettings, "batch")] = None,
    steps: Annotated[int | None, setting(ITFSettings, "steps")] = None,
    rate: Annotated[float | None, setting(ITFSettings, "first_rate")] = None,
    gate_noise: Annotated[float | None, setting(ITFSettings, "gate_noise")] = None,
    share: Annotated[float | None, setting(ITFSettings, "share")] = None,
    delays: Annotated[str | None, setting(PrepareSettings, "delays", metavar="N|auto")] = None,
    lag: Annotated[int | None, setting(PrepareSettings, "lag")] = None,
    validation: Validation = None,
    seed: Seed = 0,
    device: Device = "auto",
) -> dict[str, Any]:
    """Learn a model of a recording, and say whether it found the attractor.

    The end of DATA is held out for validation. After Ctrl-C, the same command goes on.
    """
    from palrnn.api.fitting import Diverged

    taus = [_integer("--tau", part) for text in tau or [] for part in text.split(",")]
    dimension: Any = delays if delays in (None, "auto") else _integer("--delays", str(delays))
    with _checkpoints(out) as folder:
        try:
            result = palrnn.fit(
                data,
                method=method,  # type: ignore[arg-type]
                budget=budget,
                calibration=calibration,
                states=states,
                latent=latent,
                gated=gated,
                tau=taus or None,
                seeds=seeds,
                select=select,  # type: ignore[arg-type]
                updates=updates,
                batch=batch,
                steps=steps,
                rate=rate,
                gate_noise=gate_noise,
                share=share,
                delays=dimension,
                lag=lag,
                validation=validation,
                seed=seed,
                device=device,
                checkpoints=folder,
                out=out,
            )
        except Diverged as error:
            return {"loss": None, "status": "diverged", "error": str(error)}
    summary = {key: value for key, value in vars(result).items() if key != "model"}
    for key in ("quality", "warnings"):  # Last, where a reader's eye lands.
        summary[key] = summary.pop(key)
    return {**_described(result.model, out), **summary}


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
    with _checkpoints(out) as folder:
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
    return {"out": out, "method": result.method, "status": result.status, **scores}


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
    return {**_described(model, out), "noise": model.meta["noise"]}


def _described(model: "palrnn.Model", out: Path) -> dict[str, Any]:
    from palrnn.recordings.preparation import model_labels

    return {
        "out": out,
        "latent": model.n_latent,
        "gated": model.n_gated,
        "channels": model_labels(model.meta, model.n_channels),
        **{key: model.meta[key] for key in ("units", "inputs") if key in model.meta},
        "dt": model.meta.get("dt"),
        **{key: model.meta[key] for key in ("time_unit",) if key in model.meta},
    }


def _flat(scores: Any) -> dict[str, Any]:
    evidence = ("log_evidence_per_step", "standard_error")
    distances = ("d_stsp", "d_stsp_se", "d_stsp_floor", "d_h", "d_h_se", "d_h_floor")
    dynamics = (*distances, "lyapunov", "lyapunov_unit", "status")
    return {key: getattr(scores.evidence, key) for key in evidence} | {
        key: getattr(scores.dynamics, key, None) for key in dynamics
    }


def _integer(flag: str, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise InputError(f"{flag} takes whole numbers, not {text!r}") from None


@contextmanager
def _checkpoints(out: Path) -> Iterator[Path]:
    """A folder beside `out`, which stays only while it holds something to resume from."""
    folder = out.with_name(f"{out.name}.checkpoints")
    try:
        yield folder
    except (KeyboardInterrupt, OSError):
        if any(folder.glob("[!.]*")):
            logger.info("Stopped. The same command resumes from %s", folder)
        raise
    else:
        if any(folder.glob("[!.]*")):
            logger.info("%s is kept but unused: it is for other data, settings or methods", folder)
    finally:
        with suppress(OSError):
            folder.rmdir()
