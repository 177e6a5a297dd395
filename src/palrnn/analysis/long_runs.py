"""The noise-free and the noisy model against a recording, each scored under its own name."""

from dataclasses import dataclass

import numpy as np

from palrnn.analysis.exponents import typical_spectra
from palrnn.analysis.runs import draw_starts, inputs_for, run_orbit
from palrnn.analysis.scores import (
    Comparison,
    DynamicsScores,
    Runs,
    comparisons_with,
    described,
    mean_and_error,
    scored_runs,
)
from palrnn.data.recording import Recording
from palrnn.data.surrogates import phase_randomised
from palrnn.model.dynamics import StateSpace
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.seeds import derive_seed, generator

# A model that loses one noisy run in five is then caught 99 times in 100.
NOISY_RUNS = 20
_NOISY_RUNS_PER_START = 5
_LARGE_MODEL = 48
_SURROGATES = 4


@dataclass(frozen=True)
class Distances:
    """How far some series are from the recording. Compare them with the floors.

    Attributes:
        d_stsp: The mean state-space divergence, in nats.
        d_stsp_se: Its standard error over the series.
        d_h: The mean Hellinger distance between the power spectra.
        d_h_se: Its standard error over the series.
    """

    d_stsp: float
    d_stsp_se: float
    d_h: float
    d_h_se: float


@dataclass(frozen=True)
class RunScores(Distances):
    """The free runs of the noise-free or of the noisy model.

    Attributes:
        status: The worst ending of a run. A noisy run is just `bounded` or `diverged`.
        endings: How many runs end in each way. Noisy runs beyond the scored ones count here too.
        steps: The length of a run.
    """

    status: str
    endings: dict[str, int]
    steps: int


@dataclass(frozen=True)
class LongRuns(DynamicsScores):
    """`DynamicsScores`, whose distances are the noisy model's and all else the noise-free model's.

    Attributes:
        noise_free: The noise-free model's scores, as measured through its observation noise.
        noisy: The scores of the model with all its noise.
        surrogates: Those of linear Gaussian noise with the data's spectra and cross-spectra.
    """

    noise_free: RunScores
    noisy: RunScores
    surrogates: Distances


def long_runs(
    model: StateSpace,
    recording: Recording,
    settings: DynamicsSettings,
    *,
    dt: float | None,
    seed: int,
    own_starts: bool = False,
) -> tuple[LongRuns, Runs]:
    """With the noise-free runs. With `own_starts` the runs do not begin at rows of the data."""
    against = comparisons_with(model, recording, settings)
    brief = settings.model_copy(update={"exponents": 1})
    noisy = scored_runs(model, against, recording, brief, "stochastic", seed, own_starts=own_starts)
    plain = scored_runs(
        model, against, recording, settings, "core", seed, own_starts=own_starts, measured=True
    )
    ends = ["diverged" if status == "diverged" else "bounded" for status in noisy.statuses]
    if "diverged" not in plain.statuses:
        more = min(NOISY_RUNS, _NOISY_RUNS_PER_START * settings.starts) - settings.starts
        ends += noisy_endings(model, recording, more, settings.steps, seed, own_starts)
    long_run, worst = plain.long_run(dt), "diverged" if "diverged" in ends else "bounded"
    long_run["lyapunov"], long_run["lyapunov_se"] = mean_and_error(
        typical_spectra(plain.runs) / (dt or 1)
    )
    scores = LongRuns(
        **noisy.distances(),
        **long_run,
        **described(against),
        noise_free=RunScores(
            **plain.distances(),
            status=long_run["status"],
            endings=_counted(plain.statuses),
            steps=settings.steps,
        ),
        noisy=RunScores(
            **noisy.distances(), status=worst, endings=_counted(ends), steps=settings.steps
        ),
        surrogates=_surrogates(against, seed),
    )
    return scores, plain


def noisy_endings(
    model: StateSpace,
    recording: Recording,
    runs: int,
    steps: int,
    seed: int,
    own_starts: bool = False,
) -> list[str]:
    """`bounded` or `diverged` for each of these runs, or for fewer if the model is large."""
    runs = min(runs, int(np.ceil(runs * (_LARGE_MODEL / model.dynamics.n_states) ** 2)))
    if runs <= 0:
        return []
    seed, inputs = derive_seed("endings", seed), inputs_for(recording, 0, steps)
    orbits = (
        run_orbit(model, start, steps, "stochastic", derive_seed(seed, number), inputs)
        for number, start in enumerate(
            draw_starts(model, runs, seed, None if own_starts else recording)
        )
    )
    return ["diverged" if orbit.diverged else "bounded" for orbit in orbits]


def _counted(endings: list[str]) -> dict[str, int]:
    return {ending: endings.count(ending) for ending in sorted(set(endings))}


def _surrogates(against: list[Comparison], seed: int) -> Distances:
    """Each is made from the part that gives the floor, and scored as that part is."""
    rng = generator("surrogates", seed)
    scores = [
        [one.score(phase_randomised(np.concatenate(one.other), rng), False) for one in against]
        for _ in range(_SURROGATES)
    ]
    (d_stsp, d_h), (d_stsp_se, d_h_se) = mean_and_error(np.mean(scores, axis=1))
    return Distances(d_stsp, d_stsp_se, d_h, d_h_se)
