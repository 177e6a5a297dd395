"""Simulate one noise regime."""

import numpy as np

from palrnn.data.systems import SYSTEMS, simulate
from palrnn.settings.datasets import Regime, SystemSettings, regime_name
from palrnn.stages.dataset import Dataset
from palrnn.stages.job import Job
from palrnn.support.arrays import Array
from palrnn.support.seeds import derive_seed


def run(job: Job, system: SystemSettings, regime: Regime, reference_steps: int) -> None:
    def orbit(purpose: str, steps: int, noise: Regime) -> Array:
        seed = derive_seed("data", system.name, system.seed, *noise, purpose)
        return simulate(system.name, steps, *noise, seed, dt=system.dt)

    train = orbit("train", system.train_steps, regime)
    mean, scale = train.mean(axis=0), train.std(axis=0)
    truth = {
        rollout: np.stack([orbit(p, reference_steps, noise) for p in ("reference", "floor")])
        for rollout, noise in (("core", (0.0, 0.0)), ("stochastic", regime))
    }
    known = SYSTEMS[system.name]
    dt = system.dt or known.dt
    Dataset(
        train=[(train - mean) / scale],
        validation=[(orbit("validation", system.validation_steps, regime) - mean) / scale],
        test=[(orbit("test", system.test_steps, regime) - mean) / scale],
        truth={rollout: (orbits - mean) / scale for rollout, orbits in truth.items()},
        mean=mean,
        scale=scale,
        dt=dt,
        exponents=None if known.lyapunov is None else list(known.lyapunov),
        identity={
            "dataset": regime_name(regime),
            "system": system.name,
            "process_noise": regime[0],
            "observation_noise": regime[1],
        },
        meta={"dt": dt},
    ).save(job.outputs[0])
