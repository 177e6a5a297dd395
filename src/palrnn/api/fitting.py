"""From a recording to a calibrated model, chosen on the end of that recording."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from palrnn.api.inputs import Data, PathLike, checked, read, whole_number
from palrnn.api.selection import Candidate, choose, score_candidates
from palrnn.data.preparation import Prepared, prepare
from palrnn.data.series import listed
from palrnn.models.model import Model
from palrnn.models.model_file import load_model, save_model
from palrnn.settings.calibration import CalibrationSettings
from palrnn.settings.data import DEFAULT_TAU, PrepareSettings, default_sizes
from palrnn.settings.itf import ITFSettings
from palrnn.support.devices import resolve_device
from palrnn.support.errors import InputError
from palrnn.support.fingerprint import code_hash, value_hash
from palrnn.support.provenance import versions
from palrnn.training.calibration import calibrate
from palrnn.training.itf import Run, train_itf

logger = logging.getLogger(__name__)
MAX_CANDIDATES = 1000


class Diverged(InputError):
    """No run of a fit stayed finite."""


@dataclass(frozen=True)
class Fit:
    """The chosen run. `loss` is its last ITF loss, in standardised units."""

    model: Model
    loss: float
    status: str
    tau: int
    seed: int
    validation_evidence: float
    candidates: tuple[Candidate, ...]


def fit(
    data: Data,
    *,
    latent: int | None = None,
    gated: int | None = None,
    tau: int | Sequence[int] = DEFAULT_TAU,
    seeds: int = 1,
    select: Literal["dynamics", "evidence"] = "dynamics",
    updates: int | None = None,
    batch: int | None = None,
    steps: int | None = None,
    rate: float | None = None,
    gate_noise: float | None = None,
    delays: int | Literal["auto"] | None = None,
    lag: int | None = None,
    validation: float | None = None,
    seed: int = 0,
    device: str = "auto",
    checkpoints: PathLike | None = None,
) -> Fit:
    """Train by ITF on the start of the data, then calibrate the noise.

    There is one run for each `tau` and each of `seeds` seeds from `seed` on. The last
    `validation` share of the data chooses among them. With a `checkpoints` folder, the same
    call goes on where an interrupted one stopped. It is an InputError if every run diverges.
    """
    runs = _runs(tau, seed, seeds)
    if select not in ("dynamics", "evidence"):
        raise InputError(f"select must be dynamics or evidence, not {select!r}")
    if lag is not None and delays is None:
        delays = "auto"
    split = checked(PrepareSettings, validation=validation, delays=delays, lag=lag)
    device, series = resolve_device(device), read(data)
    prepared = prepare(series, split)
    if len(prepared.mean) == 1 and delays is None:
        logger.warning("One channel seldom shows a system's whole state: try --delays auto")
    settings = checked(
        ITFSettings,
        **_sizes(len(prepared.mean), latent, gated),
        updates=updates,
        batch=batch,
        steps=steps,
        first_rate=rate,
        last_rate=None if rate is None else rate / 100,
        gate_noise=gate_noise,
    )
    folder = None if checkpoints is None else Path(checkpoints)
    with _trained(prepared, runs, settings, device, folder) as trained:
        if not trained:
            raise Diverged("training diverged in every run. Try a smaller --tau or --rate.")
        models = _calibrated(trained, prepared, device)
        candidates = score_candidates(runs, models, prepared, device)
    best = choose(candidates, select)
    model = models[Run(best.tau, best.seed)]
    _report_variance_floor(model, prepared.channels)
    meta = {**model.meta, "validation": split.validation, "versions": versions()}
    model = replace(model, meta=meta)
    return Fit(
        model, best.loss, best.status, best.tau, best.seed, best.validation_evidence, candidates
    )


def _runs(tau: int | Sequence[int], seed: int, seeds: int) -> list[Run]:
    if not hasattr(seed, "__index__"):
        raise InputError(f"seed cannot be {seed!r}: it must be a whole number")
    given = tau if isinstance(tau, Iterable) else [tau]
    taus = list(dict.fromkeys(whole_number("tau", value) for value in given))
    whole_number("taus × seeds", len(taus) * whole_number("seeds", seeds), most=MAX_CANDIDATES)
    return [Run(value, int(seed) + offset) for value in taus for offset in range(seeds)]


def _sizes(channels: int, latent: int | None, gated: int | None) -> dict[str, int]:
    usual_latent, usual_gated = default_sizes(channels)
    if latent is None:
        latent = max(usual_latent, channels + (gated or 0))
    if gated is None:
        gated = max(0, min(latent * usual_gated // usual_latent, latent - channels))
    return {"latent": latent, "gated": gated}


@contextmanager
def _trained(
    prepared: Prepared, runs: list[Run], settings: ITFSettings, device: str, folder: Path | None
) -> Iterator[dict[Run, Model]]:
    """The runs that stayed finite. They are kept in `folder` until the block has finished."""
    identity = (list(map(asdict, runs)), settings.model_dump(), code_hash("palrnn.training.itf"))
    key = value_hash(*prepared.train, identity, device)
    files = {run: folder / f"trained-{key}-{n}.npz" for n, run in enumerate(runs)} if folder else {}
    finished = folder / f"trained-{key}.done" if folder else None
    if finished and finished.exists():
        logger.info("Resuming from the checkpoint %s: training had finished", finished)
        models = {run: load_model(path) for run, path in files.items() if path.exists()}
    else:
        results = train_itf(prepared.train, runs, settings, device=device, checkpoints=folder)
        models = {
            run: replace(r.model, meta={**r.model.meta, "loss": r.loss, "backend": r.backend})
            for run, r in zip(runs, results, strict=True)
            if r.model is not None
        }
        if finished and models:
            for run, model in models.items():
                save_model(model, files[run])
            finished.touch()
    yield models
    for path in [finished, *files.values()] if finished else []:
        path.unlink(missing_ok=True)


def _calibrated(trained: dict[Run, Model], prepared: Prepared, device: str) -> dict[Run, Model]:
    results = calibrate(
        list(trained.values()),
        prepared.train,
        prepared.validation,
        CalibrationSettings(),
        seeds=[run.seed for run in trained],
        device=device,
    )
    return {
        run: prepared.stamp(replace(r.model, meta={**r.model.meta, "noise": "calibrated"}))
        for run, r in zip(trained, results, strict=True)
    }


def _report_variance_floor(model: Model, channels: Sequence[str]) -> None:
    floor = CalibrationSettings().floor
    if at_floor := [name for name, R in zip(channels, model.R, strict=True) if 2 * floor > R]:
        logger.warning(
            "The observation noise of %s is at the variance floor, %g of the channel's variance",
            listed(at_floor),
            floor,
        )
