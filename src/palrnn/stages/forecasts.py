"""Forecast scores of a batch of models at the fine-tuning interval."""

import numpy as np

from palrnn.inference.forecast import score_forecasts
from palrnn.settings.evidence import ForecastSettings
from palrnn.stages.job import Job

_SCORES = ("crps", "crps_se", "coverage", "coverage_se", "rmse")
_MOST_HORIZONS = 24


def run(job: Job, settings: ForecastSettings, tau: int) -> None:
    scoring = job.computation("forecasts", [score_forecasts.__module__], settings, job.data.test)
    for fitted in job.fitted(tau=tau):
        entry = job.for_model(
            scoring,
            fitted,
            lambda model, seed: score_forecasts(model, job.data.test, settings, seed),
        )
        if entry is None:
            job.add("forecasts", fitted, {})
            continue
        result = job.credit(fitted, entry)
        spaced = np.geomspace(1, len(result["crps"]), _MOST_HORIZONS)
        for horizon in sorted({round(value) for value in spaced}):
            scores = {name: result[name][horizon - 1] for name in _SCORES}
            job.add("forecasts", fitted, {"horizon": horizon, "level": settings.level, **scores})
    job.write_rows()
