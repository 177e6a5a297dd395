"""One model up close, for Figures 3 and 5: the seed with the median calibrated D_stsp."""

from pathlib import Path
from typing import get_args

import numpy as np

from palrnn.analysis.runs import Rollout, free_values
from palrnn.data.windows import Windows
from palrnn.paper.filters.diagnostics import filter_diagnostics
from palrnn.paper.stages import Fitted
from palrnn.settings.experiments import ShowcaseSettings
from palrnn.study.dataset import Dataset
from palrnn.study.job import Job, takes_params
from palrnn.study.job_files import rows_of
from palrnn.support.arrays import Values

_DELAY = 2


@takes_params
def showcase(
    job: Job, settings: ShowcaseSettings, tau: int, rollout_steps: int, data: dict[int, str]
) -> None:
    """`data` names each seed's file."""
    if (seed := _median_seed(job, tau)) is not None:
        job.data = Dataset.load(Path(data[seed]))
        _add_filtering(job, settings, job.calibrated(tau, seed))
        _add_attractors(job, settings, job.fitted(tau=tau, seed=seed), rollout_steps)


def _median_seed(job: Job, tau: int) -> int | None:
    """With an even number of seeds, the worse of the middle two."""
    rollout = "core" if job.data.truth else "stochastic"
    ranked = sorted(
        (row["d_stsp"], row["seed"])
        for row in rows_of("dynamics", job.earlier)
        if (row["arm"], row["tau"], row["rollout"]) == ("calibrated", tau, rollout)
        and "d_stsp" in row
    )
    return ranked[len(ranked) // 2][1] if ranked else None


def _add_filtering(job: Job, settings: ShowcaseSettings, fitted: Fitted) -> None:
    assert fitted.model
    window = Windows(job.data.test, settings.window).tile(1)[0]
    seed = job.data.own_seed("showcase", fitted.tau, fitted.seed)
    found = filter_diagnostics(fitted.model, window, settings.particles, seed)
    for step, channel in np.ndindex(len(window), fitted.model.n_channels):
        series = {"observed": window, "mean": found.mean, "sd": found.sd}
        values = {name: array[step, channel] for name, array in series.items()}
        job.add("filter_states", fitted, {"step": step, "channel": channel + 1, **values})
    for step, ess in enumerate(found.ess):
        health = {"ess": ess, "particles": found.particles, "increment": found.increments[step]}
        resampled = bool(found.resampled[step])
        job.add("filter_steps", fitted, {"step": step, "resampled": resampled, **health})
    for (step, gate), chance in np.ndenumerate(found.gate_probability):
        job.add("filter_gates", fitted, {"step": step, "gate": gate + 1, "probability": chance})


def _add_attractors(job: Job, settings: ShowcaseSettings, runs: list[Fitted], steps: int) -> None:
    """The end of a long rollout, since a chaotic transient can hide a collapse."""
    orbits = {("truth", "stochastic"): max(job.data.test, key=len)[:, : len(job.data.mean)]}
    if job.data.truth:
        orbits["truth", "core"] = job.data.truth["core"][0]
    for fitted in runs:
        for name in get_args(Rollout):
            if fitted.model:
                seed = job.data.own_seed("showcase", fitted.tau, fitted.seed)
                orbits[fitted.arm, name] = free_values(
                    fitted.model, steps, seed, name, recording=job.data.recording(job.data.test)
                )
    for (arm, rollout), orbit in orbits.items():
        names = {"dataset": job.data.identity["dataset"], "seed": runs[0].seed, "arm": arm}
        points = _three_axes(orbit)[-settings.orbit_steps :].round(3).tolist()
        for step, (x1, x2, x3) in enumerate(points):
            place = {"rollout": rollout, "step": step, "x1": x1, "x2": x2, "x3": x3}
            job.add("attractors", None, {**names, **place})


def _three_axes(orbit: Values) -> Values:
    if orbit.shape[1] < 3:
        orbit = np.hstack([orbit[2 * _DELAY :], orbit[_DELAY:-_DELAY], orbit[: -2 * _DELAY]])
    return orbit[:, :3]
