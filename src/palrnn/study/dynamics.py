"""Scores of the long rollouts of a batch of models."""

import math

from palrnn.dynamics.rollouts import Rollout
from palrnn.dynamics.scores import Dynamics, score_against_data, score_dynamics
from palrnn.models.model import Model
from palrnn.pipeline.making import Fitted
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.study.job import Job, takes_params
from palrnn.study.rows import Row

_ROLLOUTS: tuple[Rollout, ...] = ("core", "stochastic")
_DISTANCES = [f"{name}{part}" for name in ("d_stsp", "d_h") for part in ("", "_se", "_floor")]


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

        def score(model: Model, seed: int) -> Dynamics:
            options: Row = {"rollout": rollout, "dt": dt, "seed": seed}
            return score_dynamics(model, reference, floor, settings, **options)

        result = job.measure("dynamics", settings, [rollout, reference, floor, dt], fitted, score)
        return {**_distances(result), **_long_run(result, job.data.exponents)}

    return {rollout: row(rollout) for rollout in _ROLLOUTS}


def _against_data(job: Job, settings: DynamicsSettings, fitted: Fitted) -> dict[str, Row]:
    def score(model: Model, seed: int) -> Dynamics:
        return score_against_data(model, job.data.test, settings, dt=job.data.dt, seed=seed)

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
