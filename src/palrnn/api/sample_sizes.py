"""Default Monte Carlo sizes: the study's on large problems, and many more where that is cheap.

They follow from the problem's size, never from a clock, so a seed always gives the same result.
"""

from palrnn.api.arguments import checked
from palrnn.model.model import Model
from palrnn.settings.curvature import CurvatureSettings
from palrnn.settings.evidence import EvidenceSettings

# Floating-point operations that take a core about a second.
_BUDGET = 1e10
_OVERHEAD_A_STEP = 5_000
# A probe of a path's Hessian costs about as much as this many particles.
_PARTICLES_A_PROBE = 8


def evidence_settings(
    model: Model, window: int, windows: int, particles: int | None, repeats: int | None
) -> EvidenceSettings:
    usual = checked(EvidenceSettings, particles=particles, repeats=repeats)
    affordable = _particles_affordable(model, window * windows)
    particles = particles or _within(affordable / 16, usual.particles, 2048)
    repeats = repeats or _within(affordable / particles, 2, 32)
    return EvidenceSettings(window=window, windows=windows, particles=particles, repeats=repeats)


def curvature_windows(model: Model, window: int) -> int:
    usual = CurvatureSettings()
    if model.factors:
        return usual.windows
    affordable = _particles_affordable(model, window) / (usual.paths * usual.particles)
    return max(usual.windows, int(affordable))


def curvature_settings(
    model: Model,
    window: int,
    windows: int,
    paths: int | None,
    particles: int | None,
    probes: int | None,
) -> CurvatureSettings:
    usual = checked(CurvatureSettings, paths=paths, particles=particles, probes=probes)
    affordable = _particles_affordable(model, window * windows)
    particles = particles or _within(affordable / 1024, usual.particles, 32)
    paths = paths or _within(affordable / particles, usual.paths, 4096)
    probes = probes or _within(affordable / paths / _PARTICLES_A_PROBE, usual.probes, 32)
    return CurvatureSettings(
        window=window, windows=windows, paths=paths, particles=particles, probes=probes
    )


def _particles_affordable(model: Model, steps: int) -> float:
    return _BUDGET / (steps * (4 * model.n_latent**3 + _OVERHEAD_A_STEP))


def _within(value: float, least: int, most: int) -> int:
    return max(least, min(int(value), most))
