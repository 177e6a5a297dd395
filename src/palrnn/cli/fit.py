"""`palrnn fit`."""

from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.model_output import Validation, checkpoints_beside, described
from palrnn.cli.options import Budget, Device, ModelOut, Seed, Sensor, setting
from palrnn.cli.output import Output, attributes
from palrnn.settings.data import DEFAULT_TAU, PrepareSettings
from palrnn.settings.itf import ITFSettings
from palrnn.support.errors import InputError


@command("fit", writes="model")
def fit(
    data: Any,
    out: ModelOut,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="auto|evidence|forecast|itf",
            help="auto searches among a linear model, the evidence fit and the forecast fit. "
            "itf is teacher forcing.  [default: auto, or itf with any of --latent to --share]",
        ),
    ] = None,
    budget: Budget = None,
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
    ensemble: Annotated[
        int | None,
        typer.Option(
            metavar="K",
            help="Models to store, for error bars: this one, and refits on parts.  "
            "[default: this one, and other fits that improve its forecasts]",
        ),
    ] = None,
    sensor: Sensor = None,
    latent: Annotated[int | None, setting(ITFSettings, "latent", default="30 or more")] = None,
    gated: Annotated[int | None, setting(ITFSettings, "gated", default="10 or more")] = None,
    tau: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N,...", help=f"Forcing interval, or several to try.  [default: {DEFAULT_TAU}]"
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
) -> Output:
    """Learn a model of a recording, and say whether it found the attractor.

    The end of DATA is held out for validation. After Ctrl-C, the same command goes on.
    """
    taus = [_integer("--tau", part) for text in tau or [] for part in text.split(",")]
    dimension: Any = delays if delays in (None, "auto") else _integer("--delays", str(delays))
    with checkpoints_beside(out) as folder:
        result = palrnn.fit(
            data,
            method=method,  # type: ignore[arg-type]
            budget=budget,
            calibration=calibration,
            states=states,
            ensemble=ensemble,
            sensor=sensor,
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
    record = {**described(result.model, out), **attributes(result, "model", "recording")}
    return Output(record, result.summary(), f"Wrote the model to {out}.")


def _integer(flag: str, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise InputError(f"{flag} takes whole numbers, not {text!r}") from None
