"""From a recording to a calibrated model, chosen on the end of that recording."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from palrnn.api.checkpoints import finish, trained_by_0_1, workspace
from palrnn.api.inputs import Data, PathLike, checked, read, whole_number, writable
from palrnn.models.model import Model
from palrnn.pipeline.making import calibrate, train
from palrnn.pipeline.selection import Candidate, choose, score_candidates
from palrnn.recordings.preparation import prepare
from palrnn.recordings.series import listed
from palrnn.settings.data import DEFAULT_TAU, PrepareSettings, default_sizes
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.settings.itf import ITFSettings
from palrnn.support.errors import InputError
from palrnn.training.itf import Run

logger = logging.getLogger(__name__)
MAX_CANDIDATES = 1000


class Diverged(InputError):
    """No run of a fit stayed finite."""


@dataclass(frozen=True)
class Fit:
    """The result of `fit`.

    Attributes:
        model: The chosen model.
        loss: Its last training loss, in standardised units.
        status: `trained`, or `not calibrated` if its noise could not be fitted.
        tau: Its forcing interval.
        seed: Its seed.
        validation_evidence: Its log evidence per step on the validation part.
        candidates: Every run that was tried, with its scores.
    """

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
    out: PathLike | None = None,
    **reading: Any,
) -> Fit:
    """Train a model by identity teacher forcing, and calibrate its noise.

    There is one run for each forcing interval and seed. The end of the data is held out, and
    chooses among them.

    Args:
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        latent: The number of latent units, M. The default is 30, or more for many channels.
        gated: How many of them have a ReLU, P. The default is 10, or more for many channels.
        tau: The forcing interval in steps, or several to try.
        seeds: How many seeds to try for each interval, counting from `seed`.
        select: Whether the validation `dynamics` or the validation `evidence` chooses the run.
        updates: The number of optimiser steps. The default is 100,000.
        batch: The number of windows in one update. The default is 16.
        steps: The number of predicted steps in a window. The default is 200.
        rate: The first learning rate, which decays to a hundredth. The default is 0.001.
        gate_noise: The standard deviation of the noise on the gates. The default is 0.05.
        delays: The dimension of a delay embedding, or `"auto"`. The default is no embedding.
        lag: The number of steps between delays. By default it is taken from the data.
        validation: The share of the data that is held out. The default is 0.15.
        seed: The seed of all random draws.
        device: `auto`, `cpu` or `cuda`.
        checkpoints: A folder in which to keep unfinished work, so that the same call goes on
            where an interrupted one stopped.
        out: A model file to write. The checkpoints are removed only once it is written.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The chosen model, and the scores of every run.

    Raises:
        InputError: If the data or an option is unusable, or if every run diverges.
    """
    runs = _runs(tau, seed, seeds)
    if select not in ("dynamics", "evidence"):
        raise InputError(f"select must be dynamics or evidence, not {select!r}")
    if lag is not None and delays is None:
        delays = "auto"
    split = checked(PrepareSettings, validation=validation, delays=delays, lag=lag)
    work, file = workspace(device, checkpoints), None if out is None else writable(out)
    prepared = prepare(read(data, **reading), split)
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
    trained = trained_by_0_1(prepared, runs, settings, work)
    trained = trained or train(prepared, runs, settings, replace(work, together=True))
    if not any(run.model for run in trained):
        work.clear()
        raise Diverged("training diverged in every run. Try a smaller --tau or --rate.")
    calibrated = calibrate(prepared, trained, CalibrationSettings(), work)
    candidates = tuple(score_candidates(calibrated, prepared.validation, work.device))
    best = choose(candidates, select)
    model = calibrated[runs.index(Run(best.tau, best.seed))].model
    assert model
    _report_variance_floor(model, prepared.channels)
    finish(work, model, file)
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


def _report_variance_floor(model: Model, channels: Sequence[str]) -> None:
    floor = CalibrationSettings().floor
    if at_floor := [name for name, R in zip(channels, model.R, strict=True) if 2 * floor > R]:
        logger.warning(
            "The observation noise of %s is at the variance floor, %g of the channel's variance",
            listed(at_floor),
            floor,
        )
