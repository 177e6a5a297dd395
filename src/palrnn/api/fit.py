"""`palrnn.fit`: from a recording to a model, with a verdict on it."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal, get_args

from palrnn.analysis import checks, warning
from palrnn.analysis.conditions import conditions, least_stable
from palrnn.analysis.intervals import ensemble_intervals
from palrnn.api.arguments import Data, PathLike, checked, read, seconds, whole_number, writable
from palrnn.api.checkpoints import finish, stored_training, workspace
from palrnn.cache import Workspace
from palrnn.data.preparation import prepare
from palrnn.data.recording import Recording
from palrnn.data.series import listed
from palrnn.data.uneven import evened
from palrnn.fitting.attempts import Problem, scored
from palrnn.fitting.chosen import Chosen
from palrnn.fitting.ensembles import Refitter
from palrnn.fitting.forcing import best_run, quick_settings, retrained
from palrnn.fitting.search import search
from palrnn.model.model import Model
from palrnn.paper.forcing.train import Run
from palrnn.paper.stages import calibrate, train
from palrnn.results.fit import Fit
from palrnn.results.sensor import sensor_words
from palrnn.settings.data import DEFAULT_TAU, PrepareSettings, default_sizes
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.settings.itf import ITFSettings
from palrnn.settings.sensor import WHITE, SensorChoice
from palrnn.support.devices import device_for
from palrnn.support.errors import Diverged, InputError

logger = logging.getLogger(__name__)
Method = Literal["auto", "evidence", "forecast", "itf"]
MAX_CANDIDATES, MAX_ENSEMBLE = 1000, 100


def fit(
    data: Data,
    *,
    method: Method | None = None,
    budget: float | None = None,
    calibration: int | None = None,
    states: int | None = None,
    ensemble: int | None = None,
    sensor: str | None = None,
    latent: int | None = None,
    gated: int | None = None,
    tau: int | Sequence[int] | None = None,
    seeds: int | None = None,
    select: Literal["dynamics", "evidence"] | None = None,
    updates: int | None = None,
    batch: int | None = None,
    steps: int | None = None,
    rate: float | None = None,
    gate_noise: float | None = None,
    share: float | None = None,
    delays: int | Literal["auto"] | None = None,
    lag: int | None = None,
    validation: float | None = None,
    seed: int = 0,
    device: str = "auto",
    checkpoints: PathLike | None = None,
    out: PathLike | None = None,
    **reading: Any,
) -> Fit:
    """Learn a model of a recording, and say whether its free runs are the recording's attractor.

    With no settings this searches among a linear model, the evidence fit and the forecast fit.
    The options from `latent` to `share` set up teacher forcing by hand instead, with one run for
    each forcing interval and seed. The end of the data is held out in either case.

    Args:
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        method: `auto` for the whole search, `evidence` or `forecast` for one of its two fits, or
            `itf` for teacher forcing. The default is `auto`, or `itf` with any of its options.
        budget: Seconds after which the search ends. By default it ends after a
            fixed amount of work, so that `seed` fixes the result on any number of cores.
        calibration: The most steps of the final noise calibration, or 0 to skip it. The default
            is 200.
        states: The number of states. With fewer states than channels the model gets an
            observation matrix. By default the data choose.
        ensemble: The number of models to store: the chosen one, and refits on parts of the data.
            Their differences then enter exponents, forecasts and fixed points. By default the
            model keeps up to four other fits of the search, over which forecasts are averaged.
        sensor: What the instrument adds beside white noise, as words with commas between them.
            `colour`, `drift`, `hum=PERIOD`, `root`, `log` and `counts` force a part, and `no-drift`
            or `no-counts` forbid one. `white` forbids all others. By default the data choose.
        latent: The number of latent units, M. The default is 30, or more for many channels.
        gated: How many of them have a ReLU, P. The default is 10, or more for many channels.
        tau: The forcing interval in steps, or several to try. The default is 16.
        seeds: How many seeds to try for each interval, counting from `seed`. The default is 1.
        select: What chooses the run: the validation `dynamics` (the default) or `evidence`.
        updates: The number of optimiser steps. The default is 100,000.
        batch: The number of windows in one update. The default is 16.
        steps: The number of predicted steps in a window. The default is 200.
        rate: The first learning rate, which decays to a hundredth. The default is 0.001.
        gate_noise: The standard deviation of the noise on the gates. The default is 0.05.
        share: The share of the way to the data that forcing moves the state. Below 1 this is
            generalized teacher forcing, and `tau` is 1 by default.
        delays: The dimension of a delay embedding, or `"auto"`. The default is no embedding.
        lag: The number of steps between delays. By default it is taken from the data.
        validation: The share of the data that is held out. The default is 0.15.
        seed: The seed of all random draws.
        device: Where teacher forcing trains: `auto`, `cpu` or `cuda`.
        checkpoints: A folder in which to keep unfinished work, so that the same call goes on
            where an interrupted one stopped.
        out: A model file to write. The checkpoints are removed only once it is written.
        **reading: How to read the data: any option of [`read`][palrnn.read]. With `inputs`,
            the model learns how the system responds to them.

    Returns:
        The chosen model with its quality, and the scores of every run.

    Raises:
        InputError: If the data or an option is unusable, or if every run fails.
    """
    choice = {"tau": tau, "seeds": seeds, "select": select}
    training = {"latent": latent, "gated": gated, "updates": updates, "batch": batch}
    options = choice | training | {"steps": steps, "rate": rate, "gate_noise": gate_noise}
    given: dict[str, Any] = {
        name: value for name, value in {**options, "share": share}.items() if value is not None
    }
    _check_method(method, seconds("budget", budget), list(given))
    others = whole_number("ensemble", 1 if ensemble is None else ensemble, most=MAX_ENSEMBLE) - 1
    runs = _runs(
        given.pop("tau", DEFAULT_TAU if share in (None, 1) else 1), seed, given.pop("seeds", 1)
    )
    if (chooser := given.pop("select", "dynamics")) not in ("dynamics", "evidence"):
        raise InputError(f"select must be dynamics or evidence, not {select!r}")
    if lag is not None and delays is None:
        delays = "auto"
    split = checked(PrepareSettings, validation=validation, delays=delays, lag=lag, states=states)
    noise = None if calibration == 0 else checked(CalibrationSettings, max_steps=calibration)
    work, file = workspace(device, checkpoints), None if out is None else writable(out)
    series = evened(read(data, **reading))
    by_hand = any(v is not None for v in [*options.values(), share])
    latent = None if latent is None else checked(ITFSettings, latent=latent, gated=0).latent
    # Teacher forcing by hand observes the channels directly, as far as it has the units for that.
    if states is None and not (by_hand and (latent or series.n_channels <= MAX_STATES)):
        split = split.model_copy(update={"states": "auto"})
    if method == "itf" and not by_hand and delays is None and series.n_channels < 3:
        split = split.model_copy(update={"delays": 4 - series.n_channels})
    parts, states = SensorChoice.parse(sensor, series.dt), None if states == "auto" else states
    if (is_plain := by_hand or method == "itf" or split.delays != 1) and parts.changes_channels:
        raise InputError(
            "a root, a logarithm or counts cannot be combined with teacher forcing or delays"
        )
    prepared = prepare(series, split, latent, WHITE if is_plain else parts)
    problem, seed = Problem(prepared, work, noise.max_steps if noise else 0, parts), int(seed)
    is_large = max(len(prepared.mean), states or 0) > MAX_STATES
    is_quick = method == "itf" or (is_large and method in (None, "auto"))
    if parts.forced and (by_hand or is_quick):
        raise InputError("teacher forcing takes all noise for white, so it cannot have this sensor")
    if by_hand:
        if series.n_channels == 1 and delays is None:
            logger.warning("One channel seldom shows a system's whole state: try --delays auto")
        settings = _itf_settings(len(prepared.mean), **given)
        trainer = replace(work, device=device_for(device, len(runs)), together=True)
        found = _by_forcing(problem, runs, settings, str(chooser), noise, trainer)
    elif is_quick:
        settings = quick_settings(problem.judge.train)
        found = _by_forcing(problem, [Run(1, seed)], settings, "dynamics", noise, work)
    else:
        found = search(problem, method or "auto", seed, budget, states, averaged=ensemble is None)
    if not prepared.readout:  # The components of many channels have hardly any noise.
        _report_variance_floor(found.model, prepared.channels)
    model, verdict = checks.after_fit(
        found.model, prepared.seen_by(found.model), found.verdict, seed
    )
    warnings = list(verdict.warnings)
    if others:
        assert found.refit
        refitter = Refitter(found.refit, problem.judge.train, problem.judge.scale, seed)
        model, lost = refitter.with_members(model, others, 2 * others + 1)
        if (kept := len(model.members)) < others:
            warnings.append(warning.small_ensemble(kept + 1, lost))
    dt = series.dt
    sizes = DynamicsSettings(exponents=len(verdict.exponents)).oversampled(
        model.metadata.oversampling
    )
    if each := conditions(model, problem.judge.whole, sizes, dt, seed):
        exponents, intervals = least_stable(each).lyapunov, least_stable(each).lyapunov_intervals
    else:
        exponents = tuple(exponent / (dt or 1) for exponent in verdict.exponents)
        intervals = ensemble_intervals(model, problem.judge.train, dt, seed)
    finish(work, model, file)
    return Fit(
        model,
        states=model.dynamics.dimension,
        candidates=found.candidates,
        warnings=warning.announced(warnings),
        lyapunov=exponents,
        conditions=each,
        lyapunov_unit="per unit time" if dt else "per step",
        lyapunov_intervals=intervals,
        ensemble=len(model.members) + 1,
        d_stsp_floor=verdict.findings.d_stsp_floor,
        d_h_floor=verdict.findings.rhythm_floor,
        time_unit=series.time_unit,
        recording=series,
        sensor=sensor_words(model),
        **asdict(scored(found.candidate, verdict)) | verdict.answers,
    )


def _check_method(method: str | None, budget: float | None, options: list[str]) -> None:
    if method not in (None, *get_args(Method)):
        raise InputError(f"method must be auto, evidence, forecast or itf, not {method!r}")
    if options and (budget is not None or method not in (None, "itf")):
        other = "a budget" if method in (None, "itf") else f"the method {method}"
        raise InputError(
            f"{options[0]} sets up teacher forcing by hand, and cannot be combined with {other}"
        )


def _by_forcing(
    problem: Problem,
    runs: list[Run],
    settings: ITFSettings,
    select: str,
    noise: CalibrationSettings | None,
    trainer: Workspace,
) -> Chosen:
    data, work = problem.data, problem.work
    trained = stored_training(data, runs, settings, work) or train(data, runs, settings, trainer)
    if not any(run.model for run in trained):
        work.clear()
        raise Diverged("training diverged in every run. Try a smaller --tau or --rate.")
    trained = calibrate(data, trained, noise, work) if noise else trained
    found = best_run(problem, trained, select, has_noise=bool(noise))[1]

    def refit(part: Recording, number: int, seed: int, proceed: object) -> Model | None:
        return retrained(problem, settings, noise, Run(found.candidate.tau, seed), part)

    return replace(found, refit=refit)


def _itf_settings(
    channels: int,
    latent: Any = None,
    gated: Any = None,
    rate: Any = None,
    **others: Any,
) -> ITFSettings:
    rates = {} if rate is None else {"first_rate": rate, "last_rate": rate / 100}
    return checked(ITFSettings, **_sizes(channels, latent, gated), **rates, **others)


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
    noise = model.factors.noise_variance if model.factors else model.R
    if at_floor := [name for name, R in zip(channels, noise, strict=True) if 2 * floor > R]:
        logger.warning(
            "The observation noise of %s is at the variance floor, %g of the channel's variance",
            listed(at_floor),
            floor,
        )
