"""Scores of the long rollouts of a batch of models."""

import math

from palrnn.dynamics.rollouts import Rollout
from palrnn.dynamics.scores import score_against_data, score_dynamics
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.stages.job import Fitted, Job, Row
from palrnn.stages.store import Entry

_ROLLOUTS: tuple[Rollout, ...] = ("core", "stochastic")
_DISTANCES = [f"{name}{part}" for name in ("d_stsp", "d_h") for part in ("", "_se", "_floor")]


def run(job: Job, settings: DynamicsSettings, tau: int) -> None:
    for fitted in job.measurable(tau):
        score = _against_truth if job.data.truth else _against_data
        rows = score(job, settings, fitted)
        for rollout in _ROLLOUTS:
            row = rows.get(rollout, {"status": fitted.status})
            job.add("dynamics", fitted, {"rollout": rollout, **row})
    job.write_rows()


def _against_truth(job: Job, settings: DynamicsSettings, fitted: Fitted) -> dict[str, Row]:
    def score(rollout: Rollout) -> Entry | None:
        (reference, floor), dt = job.data.truth[rollout], job.data.dt
        return job.for_model(
            job.computation(
                "dynamics", [score_dynamics.__module__], settings, rollout, reference, floor, dt
            ),
            fitted,
            lambda model, seed: score_dynamics(
                model, reference, floor, settings, rollout=rollout, dt=dt, seed=seed
            ),
        )

    results = {r: job.credit(fitted, entry) for r in _ROLLOUTS if (entry := score(r))}
    return {
        rollout: {**_distances(result), **_long_run(result, job.data.exponents)}
        for rollout, result in results.items()
    }


def _against_data(job: Job, settings: DynamicsSettings, fitted: Fitted) -> dict[str, Row]:
    test, dt = job.data.test, job.data.dt
    entry = job.for_model(
        job.computation("dynamics", [score_against_data.__module__], settings, test, dt),
        fitted,
        lambda model, seed: score_against_data(model, test, settings, dt=dt, seed=seed),
    )
    if entry is None:
        return {}
    result = job.credit(fitted, entry)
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
