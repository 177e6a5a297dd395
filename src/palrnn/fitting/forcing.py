"""Teacher forcing as a method of `fit`: runs that are trained, calibrated and chosen among."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from palrnn.cache import Workspace
from palrnn.data.recording import Recording
from palrnn.fitting.attempts import Problem, scored
from palrnn.fitting.chosen import Chosen, concluded
from palrnn.model.model import Model
from palrnn.paper.forcing.train import Run
from palrnn.paper.selection import choose, score_candidates
from palrnn.paper.stages import Fitted, calibrate, train
from palrnn.settings.data import default_sizes
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.settings.itf import ITFSettings

# The kernel works on whole vectors, so 32 units cost no more than the paper's 30.
_LATENT, _UPDATES = 32, 4_000
_WINDOWS = (20, 400)


def quick_settings(recording: Recording) -> ITFSettings:
    """Generalized teacher forcing at every step, trained by SOAP.

    The forcing should fade slowly enough to average out noise, but well within a turn.
    """
    scale, N = recording.scale, recording.n_channels
    latent, lengths = max(_LATENT, default_sizes(N)[0]), [len(trial) for trial in recording.rows]
    fading = (
        1 if scale.is_map else max(2, round(np.sqrt(scale.period * scale.correlation_time) / 3))
    )
    usual_length = int(np.quantile(lengths, 0.5, weights=lengths, method="inverted_cdf"))
    steps = round(np.clip(min(2 * scale.period, 15 * fading), *_WINDOWS))
    return ITFSettings(
        optimiser="soap",
        latent=latent,
        gated=min(2 * latent // 3, latent - N),
        steps=max(1, min(steps, usual_length - 1, recording.length // 4)),
        share=1 / fading,
        updates=round(_UPDATES * np.sqrt(_LATENT / latent)),
        first_rate=5e-3,
    )


def best_run(
    problem: Problem, runs: Sequence[Fitted], select: str, has_noise: bool = True
) -> tuple[Fitted, Chosen]:
    """Among teacher-forced runs, of which some did not diverge."""
    candidates = score_candidates(runs, problem.data.recording(problem.data.validation))
    best = choose(candidates, select)
    place = [one is best for one in candidates].index(True)
    model = runs[place].model
    assert model
    verdict = problem.judge.judge(model, best.seed, has_noise=has_noise)
    if best.dynamics is None:  # The held-out part alone was too short to score.
        candidates[place] = best = scored(best, verdict)
    return runs[place], concluded(Chosen(model, best, verdict), candidates, problem)


def retrained(
    problem: Problem,
    settings: ITFSettings,
    noise: CalibrationSettings | None,
    run: Run,
    part: Recording,
) -> Model | None:
    data = replace(problem.data, train=part.rows)
    work: Workspace = problem.own_workspace()
    runs = train(data, [run], settings, work)
    return (calibrate(data, runs, noise, work) if noise else runs)[0].model
