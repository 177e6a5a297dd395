"""The jobs that measure a batch of models: on the test data, and by their free runs."""

import math
from itertools import zip_longest
from typing import Any

import numpy as np

from palrnn.analysis.runs import Rollout
from palrnn.analysis.scores import DynamicsScores, score_against_data, score_dynamics
from palrnn.inference.forecast import score_forecasts
from palrnn.model.model import Model
from palrnn.paper.curvature.matrices import matrix_diagnostics
from palrnn.paper.curvature.traces import estimate_curvature
from palrnn.paper.evidence import estimate_evidence
from palrnn.paper.forecast import forecaster
from palrnn.paper.stages import Fitted
from palrnn.settings.curvature import CurvatureSettings, MatrixSettings
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence import EvidenceSettings, ForecastSettings
from palrnn.study.columns import WEIGHTINGS
from palrnn.study.job import Job, takes_params
from palrnn.study.job_files import Row

_FORECAST_SCORES = ("crps", "crps_se", "coverage", "coverage_se", "rmse")
_MOST_HORIZONS = 24
_SPECTRA = {"itf": "spectrum_itf", "observed": "spectrum_observed", "generalized": "generalized"}
_ROLLOUTS: tuple[Rollout, ...] = ("core", "stochastic")
_DISTANCES = [f"{name}{part}" for name in ("d_stsp", "d_h") for part in ("", "_se", "_floor")]


@takes_params
def evidence(job: Job, settings: EvidenceSettings, tau: int) -> None:
    runs = job.measurable(tau)
    for run, row in zip(runs, evidence_rows(job, settings, runs), strict=True):
        job.add("evidence", run, row)


def evidence_rows(job: Job, settings: EvidenceSettings, runs: list[Fitted]) -> list[Row]:
    def estimate(models: list[Model], _: list[int], seeds: list[int]) -> list[Any]:
        return estimate_evidence(models, test, settings, seeds=seeds)

    def row(run: Fitted, result: Row | None) -> Row:
        if result is None:
            return {"status": run.status}
        status = "ok" if math.isfinite(result["log_evidence_per_step"]) else "not finite"
        return {**result, "status": status, "per_window": None}

    test = job.data.test
    return list(map(row, runs, job.measure_all("evidence", settings, [test], runs, estimate)))


@takes_params
def curvature(job: Job, settings: CurvatureSettings, tau: int, arms: list[str] | None) -> None:
    runs = [run for run in job.measurable(tau) if arms is None or run.arm in ("calibrated", *arms)]
    for run, rows in zip(runs, curvature_rows(job, settings, runs), strict=True):
        for row in rows:
            job.add("curvature", run, row)


def curvature_rows(job: Job, settings: CurvatureSettings, runs: list[Fitted]) -> list[list[Row]]:
    """For each run, a row for each weighting."""

    def estimate(models: list[Model], taus: list[int], seeds: list[int]) -> list[Any]:
        return estimate_curvature(models, test, taus, settings, seeds=seeds)

    def rows(run: Fitted, result: Row | None) -> list[Row]:
        values: Row = dict(result or {"status": run.status})
        values |= {f"{key}_se": se for key, se in values.pop("standard_errors", {}).items()}
        return [
            {key: v[weighting] if isinstance(v, dict) else v for key, v in values.items()}
            | {"weighting": weighting}
            for weighting in WEIGHTINGS
        ]

    test = job.data.test
    return list(map(rows, runs, job.measure_all("curvature", settings, [test], runs, estimate)))


@takes_params
def forecasts(job: Job, settings: ForecastSettings, tau: int) -> None:
    def score(model: Model, seed: int) -> Any:
        return score_forecasts(forecaster(model), job.data.recording(job.data.test), settings, seed)

    for run in job.fitted(tau=tau):
        if (result := job.measure("forecasts", settings, [job.data.test], run, score)) is None:
            job.add("forecasts", run, {})
            continue
        spaced = np.geomspace(1, len(result["crps"]), _MOST_HORIZONS)
        for horizon in sorted({round(value) for value in spaced}):
            scores = {name: result[name][horizon - 1] for name in _FORECAST_SCORES}
            job.add("forecasts", run, {"horizon": horizon, "level": settings.level, **scores})


@takes_params
def matrices(job: Job, settings: MatrixSettings, tau: int) -> None:
    def diagnose(model: Model, seed: int) -> Any:
        return matrix_diagnostics(model, job.data.test, tau, settings, seed=seed)

    for run in job.fitted(arm="calibrated", tau=tau):
        result = job.measure("matrices", settings, [job.data.test], run, diagnose) or {}
        spectra = [result.pop(field, []) for field in _SPECTRA.values()]
        job.add("matrices", run, result)
        for index, values in enumerate(zip_longest(*spectra), 1):
            job.add("spectra", run, {"index": index, **dict(zip(_SPECTRA, values, strict=True))})


@takes_params
def dynamics(job: Job, settings: DynamicsSettings, tau: int) -> None:
    for fitted in job.measurable(tau):
        score = _against_truth if job.data.truth else _against_data
        rows = score(job, settings, fitted) if fitted.model else {}
        for rollout in _ROLLOUTS:
            row = rows.get(rollout, {"status": fitted.status})
            job.add("dynamics", fitted, {"rollout": rollout, **row})


def _against_truth(job: Job, settings: DynamicsSettings, fitted: Fitted) -> dict[str, Row]:
    def row(rollout: Rollout) -> Row:
        (reference, floor), dt = job.data.truth[rollout], job.data.dt

        def score(model: Model, seed: int) -> DynamicsScores:
            options: Row = {"rollout": rollout, "dt": dt, "seed": seed}
            return score_dynamics(model, reference, floor, settings, **options)

        result = job.measure("dynamics", settings, [rollout, reference, floor, dt], fitted, score)
        return {**_distances(result), **_long_run(result, job.data.exponents)}

    return {rollout: row(rollout) for rollout in _ROLLOUTS}


def _against_data(job: Job, settings: DynamicsSettings, fitted: Fitted) -> dict[str, Row]:
    def score(model: Model, seed: int) -> DynamicsScores:
        return score_against_data(
            model, job.data.recording(job.data.test), settings, dt=job.data.dt, seed=seed
        )

    result = job.measure("dynamics", settings, [job.data.test, job.data.dt], fitted, score)
    return {"core": _long_run(result, None), "stochastic": _distances(result)}


def _distances(result: Row) -> Row:
    return {name: result[name] for name in _DISTANCES}


def _long_run(result: Row, truth: list[float] | None) -> Row:
    exponents = result["lyapunov"]
    row = {f"lambda_{n}": exponent for n, exponent in enumerate(exponents[:3], 1)}
    row |= {"status": result["status"], "lambda_1_se": result["lyapunov_se"][0]}
    if truth:
        row["lambda_1_true"] = truth[0]
        row["lambda_1_error"] = abs(exponents[0] - truth[0])
        row["positive_sum_error"] = abs(_positive_sum(exponents) - _positive_sum(truth))
    return row


def _positive_sum(exponents: list[float]) -> float:
    return math.nan if math.isnan(exponents[0]) else sum(e for e in exponents if e > 0)
