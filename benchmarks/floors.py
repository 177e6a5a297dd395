"""What truth scores against independent truth, beside Gaussian noise of the same covariance."""

import numpy as np

from palrnn.analysis.distances import reference_density
from palrnn.analysis.spectra import hellinger_distance
from palrnn.systems.simulation import simulate

PAIRS = 10
CASES = [
    ("lorenz63", 0, 50_000),
    ("lorenz63", 0.1, 50_000),
    ("lorenz63", 0.5, 50_000),
    ("lorenz63", 0, 10_000),
    ("lorenz63", 0.1, 1_000),
    ("rossler", 0, 50_000),
    ("lorenz96", 0, 50_000),
]


def main() -> None:
    print("| System | Noise | Steps | Estimator | D_stsp floor | D_stsp of noise | D_H floor |")
    for system, noise, steps in CASES:
        scores = []
        for pair in range(PAIRS):
            truth, other = (simulate(system, steps, noise, noise, 2 * pair + k) for k in (0, 1))
            rng = np.random.default_rng(pair)
            cloud = rng.multivariate_normal(truth.mean(axis=0), np.cov(truth.T), steps)
            density = reference_density(truth, steps, "auto", 30)
            d_h = hellinger_distance(truth, other)
            scores.append((density.divergence(other), density.divergence(cloud), d_h))
        errors = np.std(scores, axis=0, ddof=1) / np.sqrt(PAIRS)
        cells = [f"{m:.3f} ± {e:.3f}" for m, e in zip(np.mean(scores, axis=0), errors, strict=True)]
        print("|", " | ".join([system, str(noise), f"{steps:,}", density.name, *cells]), "|")


if __name__ == "__main__":
    main()
