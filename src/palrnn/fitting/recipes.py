"""Quick teacher forcing: a few recipes that follow the data's time scale, each trained by SOAP.

SOAP, by Vyas and colleagues, is Adam in the eigenbases of the gradient's Kronecker factors. A flow
with few channels or with pulses gets resonators, a coarsely sampled one gets taught delays, and a
map is forced at every step. `teachers` explains those aids, which the finished model does not need.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from palrnn.cache import Workspace
from palrnn.data.inputs import with_inputs
from palrnn.data.preparation import Prepared
from palrnn.data.time_scale import TimeScale, time_scale
from palrnn.fitting.teachers import Delays, Gates, Resonators, Teachers
from palrnn.paper.forcing.train import Run
from palrnn.paper.stages import Fitted, train
from palrnn.settings.data import default_sizes
from palrnn.settings.itf import ITFSettings
from palrnn.support.arrays import Trials
from palrnn.support.seeds import generator

# The kernel works on whole vectors, so 32 units cost no more than the paper's 30.
_LATENT = 32
_UPDATES = 4000
_STEPS_IN_AN_UPDATE = 3200
_SHORTEST_WINDOW, _LONGEST_WINDOW = 20, 800
# A period of more correlation times than this is a train of pulses, with little between them.
_PULSED = 15
_MOST_CHANNELS_FOR_GATES = 4
_FREE_UNITS_BESIDE_GATES = 8


@dataclass(frozen=True)
class Recipe:
    """Force every `tau` steps, by `settings.share`, with these signals for hidden units."""

    tau: int
    settings: ITFSettings
    teachers: Literal["delays", "resonators", "gates"] | None = None
    period: float = 0.0

    @property
    def interval(self) -> int:
        """The τ at which forcing the whole way pulls as hard."""
        return round(self.tau / self.settings.share)


def recipes(trials: Trials) -> list[Recipe]:
    """The most promising comes first."""
    scale = time_scale(trials)
    if scale.is_coarse_flow and trials[0].shape[1] < 3:
        return _for_a_coarse_flow(trials, scale.period)
    return _for_a_map(trials) if scale.is_map else _for_a_flow(trials, scale)


def train_recipe(data: Prepared, recipe: Recipe, seed: int, work: Workspace) -> Fitted:
    """The run's `tau` is the recipe's `interval`, which two recipes may share."""
    recording = data.recording(data.train)
    teachers, taught = _teachers(recording.values, recipe, seed), data
    if teachers:
        width = teachers.trials[0].shape[1]
        trials = with_inputs(teachers.trials, recording.inputs)
        taught = replace(data, train=trials, mean=np.zeros(width), scale=np.ones(width))
    (run,) = train(taught, [Run(recipe.tau, seed)], recipe.settings, work)
    if model := run.model:
        model = data.stamp(teachers.hidden(model)) if teachers else model
        forcing = {"every": recipe.tau, "share": recipe.settings.share, "teachers": recipe.teachers}
        model = model.with_meta(tau=recipe.interval, forcing=forcing)
    return replace(run, tau=recipe.interval, model=model)


def _for_a_flow(trials: Trials, scale: TimeScale) -> list[Recipe]:
    """Forcing should fade slowly enough to average out noise, but well within a turn."""
    channels, period = trials[0].shape[1], scale.period
    tau = max(2, round(np.sqrt(period * scale.correlation_time) / 3))
    steps = round(np.clip(min(2 * period, 15 * tau), _SHORTEST_WINDOW, _LONGEST_WINDOW))
    plain = _settings(trials, channels, steps, first_rate=5e-3)
    gentle, firm = (Recipe(1, _with(plain, share=pull / tau)) for pull in (1, 2))
    if channels >= 3 and period < _PULSED * scale.correlation_time:
        return [gentle, firm, Recipe(tau, plain)]
    wider = _settings(trials, channels + Resonators.SIGNALS, steps, first_rate=3e-3)
    ringing = Recipe(tau, wider, "resonators", period)
    return [replace(ringing, tau=1, settings=_with(wider, share=1 / tau)), ringing, firm]


def _for_a_coarse_flow(trials: Trials, period: float) -> list[Recipe]:
    """A window holds many turns, so that it sees how their size changes."""
    channels, tau = trials[0].shape[1] * (1 + Delays.COPIES), round(period)
    settings = _settings(trials, channels, min(20 * tau, _LONGEST_WINDOW), first_rate=3e-3)
    delayed = (Recipe(interval, settings, "delays", period) for interval in (tau, 2 * tau))
    return [*delayed, _for_a_map(trials)[0]]


def _for_a_map(trials: Trials) -> list[Recipe]:
    """An error grows severalfold in a few steps, so every step is forced."""
    channels = trials[0].shape[1]
    plain = _settings(trials, channels, _SHORTEST_WINDOW, first_rate=1e-2)
    all_gated = _with(plain, gated=plain.latent, share=0.7)
    found = [Recipe(1, plain), Recipe(1, all_gated)]
    if channels <= _MOST_CHANNELS_FOR_GATES:
        taught = _with(plain, gated=plain.latent - channels)
        found.insert(0 if channels == 1 else 1, Recipe(1, taught, "gates"))
    return found


def _settings(trials: Trials, channels: int, steps: int, first_rate: float) -> ITFSettings:
    latent = max(_LATENT, default_sizes(channels)[0])
    lengths = [len(trial) for trial in trials]
    usual_length = np.quantile(lengths, 0.5, weights=lengths, method="inverted_cdf")
    steps = max(1, min(steps, int(usual_length) - 1, sum(lengths) // 4))
    return ITFSettings(
        optimiser="soap",
        latent=latent,
        gated=min(2 * latent // 3, latent - channels),
        steps=steps,
        # A large model's update costs more, so it gets fewer windows and fewer updates.
        batch=16 if steps * 16 * latent <= 1.5 * _STEPS_IN_AN_UPDATE * _LATENT else 8,
        updates=round(_UPDATES * np.sqrt(_LATENT / latent)),
        first_rate=first_rate,
    )


def _with(settings: ITFSettings, **changes: Any) -> ITFSettings:
    return settings.model_copy(update=changes)


def _teachers(trials: Trials, recipe: Recipe, seed: int) -> Teachers | None:
    if recipe.teachers == "delays":
        return Delays.of(trials, recipe.period)
    if recipe.teachers == "resonators":
        return Resonators.of(trials, recipe.period)
    if recipe.teachers == "gates":
        count = recipe.settings.gated - _FREE_UNITS_BESIDE_GATES
        return Gates.of(trials, count, generator("gates", seed))
    return None
