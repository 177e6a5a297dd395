"""Fitting Q and R at fixed weights, by gradient ascent on the moment filter's evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float

from palrnn.data.windows import Windows
from palrnn.model.model import FIELDS, Model
from palrnn.paper.filters import compiled
from palrnn.paper.filters.batch import Batch
from palrnn.paper.finetuning.adam import Adam
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.support.arrays import AnyArray, Array, Trials, WindowStack
from palrnn.support.checkpoint import NO_CHECKPOINTS, Checkpoints
from palrnn.support.hashing import value_hash
from palrnn.support.migrations import settings_key
from palrnn.support.progress import progress
from palrnn.support.seeds import generator

_STEPS_BETWEEN_CHECKS = 10
# A check that gains less than this, in nats a step, halves the rate; the third such check stops.
_LEAST_GAIN = 1e-4
_MOST_STALLS = 3


@dataclass(frozen=True)
class Calibrated:
    """The noise that did best on validation data, and the step at which it was found.

    If no noise gave a finite evidence, `model` is the start and the evidence is −∞.
    """

    model: Model
    steps: int
    validation_evidence: float


@dataclass
class _Climb:
    model: Model
    rng: np.random.Generator
    adam: Adam
    best: Calibrated = field(init=False)
    stalls: int = 0

    def __post_init__(self) -> None:
        self.best = Calibrated(self.model, 0, -np.inf)

    def step(
        self,
        d_Q: Float[Array, "window latent"],
        d_R: Float[Array, "window channel"],
        settings: CalibrationSettings,
    ) -> None:
        noise = np.concatenate([self.model.Q, self.model.R])
        gradients = np.hstack([d_Q, d_R]) * noise
        gradient = gradients[np.isfinite(gradients).all(axis=1)].sum(axis=0)
        move = settings.rate / 2**self.stalls * self.adam.direction(gradient)
        Q, R = np.split(np.maximum(noise * np.exp(move), settings.floor), [len(d_Q[0])])
        self.model = replace(self.model, Q=Q, R=R)

    def check(self, step: int, evidence: float) -> None:
        self.stalls += not evidence > self.best.validation_evidence + _LEAST_GAIN
        if evidence > self.best.validation_evidence:
            self.best = Calibrated(self.model, step, evidence)

    def to_arrays(self) -> dict[str, AnyArray]:
        now, best, adam = self.model, self.best, self.adam
        return {
            "noise": np.array([np.r_[now.Q, now.R], np.r_[best.model.Q, best.model.R]]),
            "moments": np.array([adam.mean, adam.square]),
            "counts": np.array([adam.count, self.stalls, best.steps]),
            "evidence": np.array(best.validation_evidence),
        }

    def restore(self, saved: Mapping[str, AnyArray]) -> None:
        M = self.model.n_latent
        self.model, best = (replace(self.model, Q=row[:M], R=row[M:]) for row in saved["noise"])
        self.adam.mean, self.adam.square = saved["moments"]
        self.adam.count, self.stalls, steps = saved["counts"].tolist()
        self.best = Calibrated(best, steps, float(saved["evidence"]))


def calibrate(
    models: Sequence[Model],
    train: Trials,
    validation: Trials,
    settings: CalibrationSettings,
    *,
    seeds: Sequence[int],
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> list[Calibrated]:
    """Climb on training windows until validation evidence stops rising, each model on its own."""
    source = Windows(train, settings.window)
    held_out = Windows(validation, settings.window).tile(settings.validation_windows)
    climbs = [
        _Climb(model, generator("calibration", seed), Adam.like(np.r_[model.Q, model.R]))
        for model, seed in zip(models, seeds, strict=True)
    ]

    def stem(revision: str) -> str:
        weights = [getattr(model, name) for model in models for name in FIELDS]
        identity = (revision, settings_key(settings), list(seeds), "cpu")
        return "calibration-" + value_hash(*weights, *train, *validation, identity)

    checkpoint, done, total = checkpoints.open("calibration", stem), 0, settings.max_steps + 1
    if saved := checkpoint.saved:
        done = int(saved["done"])
        for number, climb in enumerate(climbs):
            climb.restore({key: saved[key][number] for key in saved if key != "done"})
            for _ in range(climb.adam.count):  # Take the random stream to where it was.
                source.draw(settings.windows, climb.rng)
    with checkpoint.keeping() as keep, progress("Calibrating noise", total, done) as advance:
        for step in range(done, total):
            active = [climb for climb in climbs if climb.stalls < _MOST_STALLS]
            if not active:
                break
            if step > 0:
                drawn = [source.draw(settings.windows, climb.rng) for climb in active]
                score = compiled.score(_batch(active, drawn))
                d_Q, d_R = np.split(score.Q, len(active)), np.split(score.R, len(active))
                for climb, *gradients in zip(active, d_Q, d_R, strict=True):
                    climb.step(gradients[0], gradients[1], settings)
            if step % _STEPS_BETWEEN_CHECKS == 0 or step == settings.max_steps:
                values = compiled.likelihood(_batch(active, [held_out] * len(active)))
                for climb, own in zip(active, np.split(values, len(active)), strict=True):
                    climb.check(step, float(own.mean()) / held_out.shape[1])
            states = [climb.to_arrays() for climb in climbs]
            keep({"done": step + 1} | {key: [one[key] for one in states] for key in states[0]})
            advance(1)
    return [climb.best for climb in climbs]


def _batch(climbs: list[_Climb], windows: list[WindowStack]) -> Batch:
    return Batch.of([c.model for c in climbs for _ in windows[0]], np.concatenate(windows))
