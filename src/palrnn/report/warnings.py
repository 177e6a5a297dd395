"""The warnings of a report: those of every command, and those that only its own parts can show."""

from collections.abc import Iterator

import numpy as np

from palrnn.analysis.warning import ResultWarning, WarningKind, once
from palrnn.report.findings import Findings
from palrnn.results.backtest import LEVEL

COVERAGE_SHORTFALL = 0.15
LOW_ESS_SHARE = 0.2


def warnings_of(found: Findings) -> tuple[ResultWarning, ...]:
    """The most serious first."""
    return once([*_about_pictures(found), *found.warnings, *_about_uncertainty(found)])


def _about_pictures(found: Findings) -> Iterator[ResultWarning]:
    """The drawn runs are not the scored ones, and a rare escape may show in them alone."""
    without_noise = len(found.noise_free) < found.settings.dynamics.steps
    escaped = without_noise or np.isnan(found.generated[-1]).any()
    scores = found.dynamics
    if escaped and not (scores and "diverged" in (scores.status, scores.noisy.status)):
        yield ResultWarning(
            WarningKind.DIVERGES,
            "The model sometimes diverges.",
            f"The run {'without' if without_noise else 'with'} noise that is drawn below grew "
            "without bound. No score on this page counts it, so check any long series that you "
            "generate.",
        )


def _about_uncertainty(found: Findings) -> Iterator[ResultWarning]:
    for part, reason in found.skipped.items():
        yield ResultWarning(
            WarningKind.PART_SKIPPED, f"No {part}.", f"{reason[0].upper()}{reason[1:]}."
        )
    if backtest := found.backtest:
        yield from (one for one in backtest.warnings if one.kind == WarningKind.DIVERGES)
        if (coverage := backtest.methods["model"].overall["coverage"]) < LEVEL - COVERAGE_SHORTFALL:
            yield ResultWarning(
                WarningKind.OVERCONFIDENT,
                "Forecasts are overconfident.",
                f"The {LEVEL:.0%} intervals hold only {coverage:.0%} of the data.",
            )
    if np.median(found.filtered.ess) < LOW_ESS_SHARE * found.filtered.particles:
        yield ResultWarning(
            WarningKind.PARTICLES_DEPLETED,
            "The particle filter struggles.",
            "Most of its weight sits on few particles, so the evidence is probably too low. "
            "The model's noise may be too small for these data.",
        )
    if found.curvature is not None and not np.isfinite(found.curvature.gap["process"]):
        overflowed = found.curvature.status == "not finite"
        yield ResultWarning(
            WarningKind.NO_CURVATURE_GAP,
            "There is no curvature gap.",
            "The filter or the teacher-forced rollout overflowed on these data."
            if overflowed
            else "A trace is not positive, which happens when the weights are far from a maximum "
            "of the evidence on these data.",
        )
