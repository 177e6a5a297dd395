"""Two models small enough to enumerate, with values computed independently of this package."""

import numpy as np

from palrnn.model.model import Model

CASES = [
    {
        "model": {
            "A": [0.5, 0.68, 0.36],
            "W": [[-0.46, 0.32, 0.16], [-0.19, 0.2, 0.13], [0.1, 0.01, 0.19]],
            "h": [-0.07, -0.02, -0.05],
            "B": [[0.3, 0.02, -0.15]],
            "Q": [0.028, 0.03, 0.05],
            "R": [0.044],
            "init_mean": [0.26, 0.2, -0.54],
            "init_cov": [[0.5, 0.1, 0.1], [0.1, 0.5, 0.1], [0.1, 0.1, 0.5]],
            "gate_noise": 0.3,
            "n_gated": 2,
        },
        "window": [[0.999], [1.231], [0.187], [-0.026], [-0.137], [0.081], [-0.261]],
        "tau": 2,
        "expected": {
            "itf_loss": 0.2843317137,
            "log_evidence_per_step": -0.9053409569,
            "gate_entropy": 0.7731549261,
            "trace_path": 43.95292032,
            "trace_observed": 21.70399989,
            "mir": 0.5061989117,
            "trace_itf": {
                "process": 42.69580588,
                "observation": 27.17005829,
                "residual": 4.204534728,
            },
            "generative_log_evidence_per_step": -0.909,
        },
    },
    {
        "model": {
            "A": [0.4, 0.42, 0.63, 0.34],
            "W": [
                [0.63, 0.4, -0.11, 0.27],
                [0.1, -0.19, 0.34, -0.11],
                [-0.12, -0.28, 0.16, -0.03],
                [0.19, -0.21, 0.04, -0.31],
            ],
            "h": [0.08, 0.02, 0.03, 0.04],
            "B": [[-0.51, 0.39, 1.03, -0.82], [-0.86, -0.75, 0.42, 0.06]],
            "Q": [0.047, 0.054, 0.046, 0.036],
            "R": [0.056, 0.06],
            "init_mean": [-0.23, -0.08, 0.05, 0.36],
            "init_cov": [
                [0.5, 0.1, 0.1, 0.1],
                [0.1, 0.5, 0.1, 0.1],
                [0.1, 0.1, 0.5, 0.1],
                [0.1, 0.1, 0.1, 0.5],
            ],
            "gate_noise": 0.05,
            "n_gated": 1,
        },
        "window": [
            [-0.535, 0.224],
            [0.35, 0.319],
            [0.892, 0.231],
            [0.177, -0.408],
            [0.826, 0.494],
            [0.76, 0.455],
            [1.248, 0.294],
            [1.623, -0.123],
            [1.594, -0.036],
            [2.382, 0.263],
        ],
        "tau": 4,
        "expected": {
            "itf_loss": 0.2180545172,
            "log_evidence_per_step": -0.9185538447,
            "gate_entropy": 0.7541950043,
            "trace_path": 83.52264597,
            "trace_observed": 63.12112055,
            "mir": 0.2442633993,
            "trace_itf": {
                "process": 506.3091051,
                "observation": 429.181496,
                "residual": 97.10846668,
            },
            "generative_log_evidence_per_step": -0.92,
        },
    },
]


def tiny_case(number):
    """The model, its window (L, N), the forcing interval and the expected values."""
    case = CASES[number]
    window = np.array(case["window"])
    channels = window.shape[1]
    model = Model(**case["model"], data_mean=np.zeros(channels), data_scale=np.ones(channels))
    return model, window, case["tau"], case["expected"]
