"""Plain warnings: what is wrong with a model or its data, and what to try."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from palrnn.dynamics.scores import Dynamics
from palrnn.dynamics.spectra import power_spectrum
from palrnn.report.findings import Findings
from palrnn.support.arrays import Trials

FEW_STEPS = 1_000
HIGH_FLOOR = 2.0
MANY_MISSING = 0.2
FAR_OFFSET = 3.0
D_STSP_EXCESS = 1.0
D_H_EXCESS = 0.15
COVERAGE_SHORTFALL = 0.15
LOW_ESS_SHARE = 0.2
BLURRED = 0.5


class Caution(NamedTuple):
    headline: str
    advice: str


def cautions(found: Findings) -> list[Caution]:
    """The most serious first."""
    return [*_about_dynamics(found), *_about_data(found), *_about_uncertainty(found)]


def _about_dynamics(found: Findings) -> Iterator[Caution]:
    scores = found.dynamics
    # The drawn rollouts are not the scored ones, and a rare escape may show in them alone.
    core_escaped = len(found.regions.values) < found.settings.dynamics.steps
    escaped = core_escaped or np.isnan(found.generated[-1]).any()
    if escaped and not (scores and scores.status == "diverged"):
        yield Caution(
            "The model sometimes diverges.",
            f"The rollout {'without' if core_escaped else 'with'} noise that is drawn below grew "
            "without bound. No score on this page counts it, so check any long series that you "
            "generate.",
        )
    if scores is None:
        return
    other = "a larger budget" if found.model.factors else "another forcing interval"
    retrain = f"Fit again with other seeds or {other}."
    starts = found.settings.dynamics.starts
    lost = f"from {round((1 - scores.chaotic_share) * starts)} of {starts} starts"
    if scores.status == "diverged":
        yield Caution(
            "The model diverged.",
            f"At least one long rollout grew without bound, so do not trust its long-run "
            f"behaviour. {retrain}",
        )
        return
    if scores.status == "fixed point":
        yield Caution(
            "The model collapsed to a fixed point.",
            f"Without noise it is not chaotic {lost}, and comes to rest from at least one. "
            f"That is right only if your system is kept moving by noise. {retrain}",
        )
    elif scores.status == "periodic":
        yield Caution(
            "The model is periodic, not chaotic.",
            f"Without noise it ends in regular motion {lost}. That is right if your system "
            f"is an oscillator. If you expect chaos: {retrain.lower()}",
        )
    yield from _about_scores(scores)


def _about_scores(scores: Dynamics) -> Iterator[Caution]:
    if scores.d_stsp > scores.d_stsp_floor + D_STSP_EXCESS:
        yield Caution(
            "The model misses places that the data visit.",
            f"Its state-space divergence is {scores.d_stsp:.2f}, where the data's two halves "
            f"differ by {scores.d_stsp_floor:.2f}.",
        )
    if scores.d_h > scores.d_h_floor + D_H_EXCESS:
        yield Caution(
            "The model's rhythm differs from the data's.",
            f"Its spectral distance is {scores.d_h:.2f}, where the data's two halves differ by "
            f"{scores.d_h_floor:.2f}.",
        )


def has_high_floor(scores: Dynamics, channels: int) -> bool:
    return scores.d_stsp_floor > max(HIGH_FLOOR, channels / 2)


def _about_data(found: Findings) -> Iterator[Caution]:
    values = np.ma.masked_invalid(np.concatenate(found.trials))
    if len(values) < FEW_STEPS:
        yield Caution(
            "Too little data.",
            f"With {len(values):,} steps the floors are high and the scores are rough, so a poor "
            f"model can look like a good one. Give at least {FEW_STEPS:,}.",
        )
    elif found.dynamics and has_high_floor(found.dynamics, values.shape[1]):
        yield Caution(
            "Too little data to judge the attractor.",
            "The data's two halves visit different places, so a score near the floor says little. "
            "The recording is short for this system, or it drifts.",
        )
    if found.dynamics and found.dynamics.smoothing > BLURRED * _median_frequency(found.trials):
        yield Caution(
            "Too little data to judge the spectrum.",
            "The recording holds so few cycles that smoothing blurs its peaks away, so a small "
            "spectral distance says little.",
        )
    for part, reason in found.skipped.items():
        yield Caution(f"No {part}.", f"{reason[0].upper()}{reason[1:]}.")
    if (missing := 1 - values.count() / values.size) > MANY_MISSING:
        yield Caution(
            f"{missing:.0%} of the values are missing.",
            "Spectra bridge gaps with straight lines, and the state-space divergence uses only "
            "steps with every channel observed.",
        )
    if (offset := np.abs(values.mean(axis=0)).max()) > FAR_OFFSET:
        yield Caution(
            "These data lie far from the training data.",
            f"A channel's mean is {offset:.3g} training standard deviations away. Check the "
            "units, and remove any trend.",
        )


def _median_frequency(trials: Trials) -> float:
    """The frequency, in cycles a step, below which the data have half their power."""
    length = max(map(len, trials))
    frequencies, power = power_spectrum(trials, length, smoothing=0.1 / length)
    return float(frequencies[np.searchsorted(power.mean(axis=1).cumsum(), 0.5)])


def _about_uncertainty(found: Findings) -> Iterator[Caution]:
    level = found.settings.forecast.level
    if found.forecasts is not None:
        coverage = float(np.ma.masked_invalid(found.forecasts.coverage).mean() or 0.0)
        if coverage < level - COVERAGE_SHORTFALL:
            yield Caution(
                "Forecasts are overconfident.",
                f"The {level:.0%} intervals hold only {coverage:.0%} of the data.",
            )
    if np.median(found.filtered.ess) < LOW_ESS_SHARE * found.filtered.particles:
        yield Caution(
            "The particle filter struggles.",
            "Most of its weight sits on few particles, so the evidence is probably too low. "
            "The model's noise may be too small for these data.",
        )
    if found.curvature is not None and not np.isfinite(found.curvature.gap["process"]):
        overflowed = found.curvature.status == "not finite"
        yield Caution(
            "There is no curvature gap.",
            "The filter or the teacher-forced rollout overflowed on these data."
            if overflowed
            else "A trace is not positive, which happens when the weights are far from a maximum "
            "of the evidence on these data.",
        )
