"""A dataset as the jobs pass it on: simulated or read, split, standardised, and in one file."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Float
from pydantic import validate_call

from palrnn.data.preparation import Prepared, Readout, prepare
from palrnn.model.matrix_sensor import MatrixSensor
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.study.plan import Plan
from palrnn.study.sources import RecordingSettings, Regime, SystemSettings, regime_name
from palrnn.support.arrays import Array, Values
from palrnn.support.errors import InputError
from palrnn.support.files import read_arrays, write_arrays
from palrnn.support.seeds import derive_seed
from palrnn.systems.catalog import SYSTEMS
from palrnn.systems.simulation import simulate

logger = logging.getLogger(__name__)
_SPLITS = ("train", "validation", "test")
_OF_INPUTS = ("input_mean", "input_scale")


class Unusable(InputError):
    """A recording could not be read or prepared, so no job can work on it."""


@dataclass(frozen=True, eq=False)
class Dataset(Prepared):
    """`truth` is empty for a recording. For a simulation it maps `core` (noise-free) and
    `stochastic` to two independent orbits, the reference and the one that sets the floor.

    `identity` holds the columns that name the dataset. A simulation's also go into its models'
    files and seeds, whereas a recording's models are exactly those of `palrnn.fit`.
    """

    truth: dict[str, Float[Array, "2 time channel"]]
    dt: float | None
    exponents: list[float] | None
    identity: dict[str, Any]

    def own_seed(self, purpose: str, tau: int, seed: int) -> int:
        """The same for all arms of a run, so that paired comparisons share random numbers."""
        return derive_seed(purpose, self.identity["dataset"], tau, seed)

    def seed_for(self, purpose: str, tau: int, seed: int) -> int:
        return self.own_seed(purpose, tau, seed) if self.truth else seed

    def save(self, path: str | Path) -> None:
        arrays = {"mean": self.mean, "scale": self.scale}
        arrays |= {f"truth_{rollout}": orbits for rollout, orbits in self.truth.items()}
        for split in _SPLITS:
            trials = getattr(self, split)
            arrays[split] = np.concatenate(trials)
            arrays[f"{split}_ends"] = np.cumsum([len(trial) for trial in trials])
        facts = {name: getattr(self, name) for name in ("dt", "exponents", "identity", "meta")}
        if self.n_inputs:
            arrays |= {name: getattr(self, name) for name in _OF_INPUTS}
        if self.readout:
            own, lost, mean, scale, shift = self.readout
            assert isinstance(own, MatrixSensor)
            arrays |= {"O": own.O, "channels": np.array([own.R, mean, scale])}
            facts["readout"] = [lost, shift]
        write_arrays(path, {**arrays, "facts": json.dumps(facts)})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = read_arrays(path)
        if "failure" in arrays:
            raise Unusable(arrays["failure"].item())
        train, validation, test = (np.split(arrays[s], arrays[f"{s}_ends"][:-1]) for s in _SPLITS)
        truth = {k.removeprefix("truth_"): v for k, v in arrays.items() if k.startswith("truth_")}
        facts = json.loads(arrays["facts"].item())
        facts |= {name: arrays.get(name) for name in _OF_INPUTS}
        if "readout" in facts:
            (lost, shift), (R, mean, scale) = facts["readout"], arrays["channels"]
            facts["readout"] = Readout(MatrixSensor(arrays["O"], R), lost, mean, scale, shift)
        return cls(train, validation, test, arrays["mean"], arrays["scale"], truth=truth, **facts)


@validate_call
def simulated(system: SystemSettings, regime: Regime, reference_steps: int) -> Dataset:
    def orbit(purpose: str, steps: int, noise: Regime) -> Values:
        seed = derive_seed("data", system.name, system.seed, *noise, purpose)
        return simulate(system.name, steps, *noise, seed, dt=system.dt)

    parts = {split: orbit(split, getattr(system, f"{split}_steps"), regime) for split in _SPLITS}
    mean, scale = parts["train"].mean(axis=0), parts["train"].std(axis=0)
    train, validation, test = ([(part - mean) / scale] for part in parts.values())
    truth = {
        rollout: (
            np.stack([orbit(p, reference_steps, noise) for p in ("reference", "floor")]) - mean
        )
        / scale
        for rollout, noise in (("core", (0.0, 0.0)), ("stochastic", regime))
    }
    known = SYSTEMS[system.name]
    dt, exponents = system.dt or known.dt, None if known.lyapunov is None else list(known.lyapunov)
    identity: dict[str, Any] = {"dataset": regime_name(regime), "system": system.name}
    identity |= {"process_noise": regime[0], "observation_noise": regime[1]}
    return Dataset(train, validation, test, mean, scale, {"dt": dt}, truth, dt, exponents, identity)


@validate_call
def recorded(settings: RecordingSettings, units: int | None = None) -> Dataset:
    """`units` is the size of the models, which get an observation matrix if that is too small."""
    from palrnn.io.read import read_series

    series = read_series(settings.files, settings)
    prepared = prepare(series, settings, units)
    if not prepared.test:
        raise InputError(f"recording {settings.name} leaves no test data: raise its `test` share")
    identity = {"dataset": settings.name, "system": "recording"}
    return Dataset(**vars(prepared), truth={}, dt=series.dt, exponents=None, identity=identity)


def save_recording(settings: dict[str, Any], units: int, path: str) -> None:
    """A recording that is unusable leaves the reason, so that the others can go on."""
    try:
        recorded(RecordingSettings(**settings), units).save(path)
    except InputError as error:
        logger.warning("%s", error)
        write_arrays(path, {"failure": str(error)})


def unusable_recordings(plan: Plan) -> list[str]:
    """A line for each that has no result yet and would fail. If all would, that is an error."""
    lines = []
    for name, recording in plan.recordings.items():
        files = map(Path, recording.files)
        if Path(plan.outcome(name)).exists() or not all(map(Path.exists, files)):
            continue
        try:
            recorded(recording, plan.study.training.latent if plan.study.grid else MAX_STATES)
        except InputError as error:
            lines.append(f"The recording {name} cannot be fitted: {error}")
    if len(lines) == len(plan.recordings):
        raise InputError("\n".join(lines))
    return lines
