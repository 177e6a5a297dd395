"""One method on one recording: a row of the table, and the runs that the gallery shows."""

import os
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import palrnn
from benchmarks.measured.peers import tuned_peer
from benchmarks.measured.recordings import Case
from palrnn.api.backtest import Split, free_run, model_run, model_scores
from palrnn.inference.forecast import Scores, mean_over_origins
from palrnn.inference.origins import Origins
from palrnn.results.backtest import LEVEL, Skill
from palrnn.support.arrays import ByTime, Values

Row = dict[str, Any]
ORIGINS, MEMBERS = 40, 200
# A mean square beyond 50 standard deviations, where palrnn too says that a run has diverged.
_DIVERGED = 50.0**2
_STRETCHES, _HORIZONS_SHOWN = 20, 12


def origins_of(case: Case, split: Split) -> Origins:
    """A driven system has one, whose future is the rest of its test trial."""
    if not case.given:
        return Origins.after(split.recording, split.cuts, case.horizon, ORIGINS)
    trial, horizon = len(case.trials) - 1, len(case.trials[-1]) - case.given
    return Origins(split.recording, np.array([trial]), np.array([case.given]), horizon)


def score_peer(name: str, case: Case) -> Row:
    split, started = case.split, _cpu_seconds()
    peer = tuned_peer(name, split.learning, case.horizon, case.given)
    row, origins = {"cpu_seconds": _cpu_seconds() - started}, origins_of(case, split)
    if case.given:
        errors = (peer.predict(origins.pasts, origins.inputs) - origins.truth)[0]
        covered = np.abs(errors) <= np.quantile(np.abs(peer.validation_errors), LEVEL)
        scores = _of_run(errors, covered[:, 0], case, split)
    else:
        scores = _of_forecasts(peer.scores(origins, MEMBERS, LEVEL), origins)
    return {**row, **scores, "settings": peer.settings}


def score_palrnn(options: Row, case: Case, model_file: Path) -> tuple[Row, dict[str, Values]]:
    split, started = case.split, _cpu_seconds()
    try:
        fit = palrnn.fit(case.training, out=model_file, **options)
    except Exception as error:  # Whatever stops a fit is a result.
        traceback.print_exc()
        failure = {"status": "failed", "settings": f"{type(error).__name__}: {error}"}
        return {**failure, "cpu_seconds": _cpu_seconds() - started}, {}
    row = {"cpu_seconds": _cpu_seconds() - started, "quality": fit.quality}
    row |= {"dynamics": fit.dynamics, "settings": f"method {fit.method}, {fit.states} states"}
    origins = origins_of(case, split)
    scores, lost = model_scores(fit.model, split, origins, MEMBERS, seed=0)
    trial, first = origins.trials[0], origins.rows[0]
    if case.given:
        errors = model_run(fit.model, split, trial, first) - origins.truth[0]
        row |= _of_run(errors, scores[0][1], case, split)
    else:
        row |= _of_forecasts(scores, origins)
    runs, (past, coming) = {}, split.at(trial, first)
    for name, stochastic in (("noise-free", False), ("noisy", True)):
        with suppress(palrnn.Diverged):
            steps, given = len(shown(case)), {"after": past, "inputs": coming}
            run = palrnn.generate(fit.model, steps, stochastic=stochastic, **given)
            runs[name] = run[:, _fullest_channel(case)]
    return row | {"diverged": len(lost)}, runs


def shown(case: Case) -> ByTime:
    """One channel from the first origin on, as far as the gallery shows it."""
    origins = origins_of(case, case.split)
    length = (5 if case.given else _HORIZONS_SHOWN) * case.horizon
    return case.trials[origins.trials[0]][origins.rows[0] :][:length, _fullest_channel(case)]


def _fullest_channel(case: Case) -> int:
    return int(np.isnan(np.concatenate(case.trials)).sum(axis=0).argmin())


def _of_forecasts(scores: list[Scores], origins: Origins) -> Row:
    overall = Skill.of(scores, origins).overall
    return {**overall, "status": _status(overall["error"])}


def _of_run(errors: Values, covered: ByTime, case: Case, split: Split) -> Row:
    run = free_run(errors, split.scale)
    parts = np.array([part.mean() for part in np.array_split(covered, _STRETCHES)])
    return {
        "status": _status(run.error),
        "error": run.error,
        "error_se": run.error_se,
        "rmse": float(run.rmse[0]),
        "rmse_se": float(run.rmse[0]) * run.error_se / (2 * run.error),
        "unit": case.unit,
        "coverage": float(covered.mean()),
        "coverage_se": float(mean_over_origins(parts)[1]),
    }


def _status(error: float) -> str:
    return "scored" if error < _DIVERGED else "diverged"


def _cpu_seconds() -> float:
    return sum(os.times()[:4])
