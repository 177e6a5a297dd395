"""What an instrument adds to the signal beside white noise: coloured noise, drift and hum.

Each part is a small linear Gaussian process that every channel has a copy of, with variances of its
own, and whose first state is added to the channel. A filter carries these states after those of the
dynamics, which never read them. So exponents and free runs describe the system alone.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import Float, Int
from scipy.linalg import block_diag, solve_discrete_lyapunov

from palrnn.settings.sensor import SensorParts
from palrnn.support.arrays import Array, ByChannel, Values, finite_copy
from palrnn.support.errors import InputError

Block = Float[Array, "own own"]
ByState = Float[Array, "channel own"]
Logs = Float[Array, " parameter"]
States = Float[Array, "... disturbance"]
_PREFIX = "sensor_"
_LEAST_VARIANCE, _MOST_ORDER = 1e-18, 8
# Noise that is any slower is drift, and any narrower in its band is hum.
_STRONGEST = 0.9995


@dataclass(frozen=True, eq=False)
class Colour:
    """Coloured noise, as an autoregression.

    Attributes:
        partials: Its partial autocorrelations. Any within ±1 keep it stationary.
        steps: The variance of its innovations in each channel.
    """

    name: ClassVar[str] = "colour"
    partials: Float[Array, " order"]
    steps: ByChannel

    def __post_init__(self) -> None:
        if not (1 <= self.partials.size <= _MOST_ORDER and np.abs(self.partials).max() < 1):
            raise InputError(f"coloured noise has 1 to {_MOST_ORDER} partials, each within ±1")

    @property
    def transition(self) -> Block:
        weights = np.empty(0)
        for partial in self.partials:
            weights = np.r_[weights - partial * weights[::-1], partial]
        return np.r_[weights[None], np.eye(len(weights) - 1, len(weights))]

    @property
    def variances(self) -> ByState:
        return np.outer(self.steps, np.eye(len(self.partials))[0])

    @property
    def first_covariances(self) -> Float[Array, "channel own own"]:
        first = np.eye(len(self.partials))[0]
        return self.steps[:, None, None] * solve_discrete_lyapunov(self.transition, np.diag(first))

    @property
    def logs(self) -> Logs:
        return np.log(np.r_[self.steps, (1 - self.partials) / (1 + self.partials)])

    def with_logs(self, logs: Logs) -> Self:
        steps, ratios = np.split(np.exp(logs), [len(self.steps)])
        partials = np.clip((1 - ratios) / (1 + ratios), -_STRONGEST, _STRONGEST)
        return replace(self, partials=partials, steps=np.maximum(steps, _LEAST_VARIANCE))


@dataclass(frozen=True, eq=False)
class Drift:
    """A level and its slope, which both take random steps.

    Attributes:
        steps: The variances of those steps.
        starts: The variances of a window's first level about its guess, and of the first slope.
        share: That guess is this share of the mean of the first values.
        span: The number of those values.
    """

    name: ClassVar[str] = "drift"
    steps: Float[Array, "channel 2"]
    starts: Float[Array, "channel 2"]
    share: ByChannel
    span: Float[Array, ""]

    @property
    def transition(self) -> Block:
        return np.array([[1.0, 1.0], [0.0, 1.0]])

    @property
    def variances(self) -> ByState:
        return self.steps

    @property
    def first_covariances(self) -> Float[Array, "channel own own"]:
        return self.starts[:, None] * np.eye(2)

    @property
    def logs(self) -> Logs:
        return np.log(self.steps.ravel())

    def with_logs(self, logs: Logs) -> Self:
        return replace(self, steps=np.maximum(np.exp(logs), _LEAST_VARIANCE).reshape(-1, 2))

    def first_levels(self, values: Values) -> ByChannel:
        first = [column[np.isfinite(column)][: int(self.span)] for column in values.T]
        return self.share * [part.mean() if part.size else 0.0 for part in first]


@dataclass(frozen=True, eq=False)
class Hum:
    """Hum or a season, as two states that turn.

    Attributes:
        period: The rows of one turn.
        steps: The variance of each state's steps, which let amplitude and phase wander.
        power: The variance of each state at a window's start.
    """

    name: ClassVar[str] = "hum"
    period: Float[Array, ""]
    steps: ByChannel
    power: ByChannel

    @property
    def transition(self) -> Block:
        cos, sin = np.cos(2 * np.pi / self.period), np.sin(2 * np.pi / self.period)
        return np.array([[cos, -sin], [sin, cos]])

    @property
    def variances(self) -> ByState:
        return np.outer(self.steps, np.ones(2))

    @property
    def first_covariances(self) -> Float[Array, "channel own own"]:
        return self.power[:, None, None] * np.eye(2)

    @property
    def logs(self) -> Logs:
        return np.log(self.steps)

    def with_logs(self, logs: Logs) -> Self:
        return replace(self, steps=np.maximum(np.exp(logs), _LEAST_VARIANCE))


Part = Colour | Drift | Hum
_KINDS: dict[str, type[Part]] = {kind.name: kind for kind in (Colour, Drift, Hum)}
_SHARED = ("partials", "span", "period")


@dataclass(frozen=True, eq=False)
class Disturbance:
    """The coloured noise, drift and hum of a sensor.

    Attributes:
        parts: Each has the arrays that a model file holds for it. Their states lie part after part,
            and within a part channel after channel.
    """

    parts: tuple[Part, ...]

    @property
    def n_channels(self) -> int:
        return len(self.parts[0].steps)

    @property
    def n_states(self) -> int:
        return len(self.Q)

    @cached_property
    def transition(self) -> Float[Array, "disturbance disturbance"]:
        return block_diag(*(np.kron(np.eye(self.n_channels), p.transition) for p in self.parts))

    @cached_property
    def Q(self) -> Float[Array, " disturbance"]:
        return np.concatenate([part.variances.ravel() for part in self.parts])

    @cached_property
    def first_covariance(self) -> Float[Array, "disturbance disturbance"]:
        return block_diag(*(own for part in self.parts for own in part.first_covariances))

    @cached_property
    def taps(self) -> Int[Array, "channel part"]:
        """The states that are added to each channel."""
        sizes = np.array([len(part.transition) for part in self.parts])
        firsts = self.n_channels * (np.cumsum(sizes) - sizes)
        return firsts + np.outer(np.arange(self.n_channels), sizes)

    def first_mean(self, values: Values) -> Float[Array, " disturbance"]:
        """For a window that begins with these `values`."""
        mean = np.zeros(self.n_states)
        for part, taps in zip(self.parts, self.taps.T, strict=True):
            if isinstance(part, Drift):
                mean[taps] = part.first_levels(values[:, : self.n_channels])
        return mean

    def levelled(self, rows: Values) -> Values:
        """What an encoder reads: under drift, each channel less the mean of its last rows."""
        rows = rows.copy()
        for part in (part for part in self.parts if isinstance(part, Drift)):
            values = rows[:, : self.n_channels]
            sums = np.cumsum([np.nan_to_num(values), np.isfinite(values)], axis=1)
            sums[:, int(part.span) :] -= sums[:, : -int(part.span)].copy()
            values -= sums[0] / np.maximum(sums[1], 1)
        return rows

    @property
    def kinds(self) -> SensorParts:
        periods = tuple(float(part.period) for part in self.parts if isinstance(part, Hum))
        return SensorParts(colour=self.has(Colour), drift=self.has(Drift), hum=periods)

    def has(self, kind: type[Part]) -> bool:
        return any(isinstance(part, kind) for part in self.parts)

    def added(self, states: States, *kinds: type[Part]) -> Float[Array, "... channel"]:
        """What the parts of these kinds, or else all parts, add to the channels."""
        chosen = [not kinds or isinstance(part, kinds) for part in self.parts]
        return states[..., self.taps[:, chosen]].sum(axis=-1)

    def variance(self, *kinds: type[Part]) -> ByChannel:
        """Of what stationary parts add."""
        return self.added(np.diag(self.first_covariance), *kinds)

    def coloured_power(self, period: float) -> ByChannel:
        """The variance of white noise that is as strong as the coloured part at this period."""
        power = np.zeros(self.n_channels)
        for part in (part for part in self.parts if isinstance(part, Colour)):
            gain = np.polyval(np.r_[1, -part.transition[0]], np.exp(2j * np.pi / period))
            power += part.steps / np.abs(gain) ** 2
        return power

    def drift_power(self, period: float) -> ByChannel:
        """The same for the random steps of the baseline's level."""
        steps = sum(part.steps[:, 0] for part in self.parts if isinstance(part, Drift))
        return steps / np.full(self.n_channels, 4 * np.sin(np.pi / period) ** 2)

    def step(self, states: States, rng: np.random.Generator) -> States:
        return states @ self.transition.T + np.sqrt(self.Q) * rng.standard_normal(states.shape)

    def expected_baseline(self, first: Float[Array, " disturbance"], rows: int) -> Values:
        """The drift and hum that go on from these states."""
        states = accumulate(range(rows - 1), lambda own, _: self.transition @ own, initial=first)
        return self.added(np.array(list(states)), Drift, Hum)

    def coloured_noise(self, rows: int, rng: np.random.Generator) -> Values:
        """A draw of that part, without the first rows in which it has yet to build up."""
        from scipy.signal import lfilter

        noise = np.zeros((rows, self.n_channels))
        for part in (part for part in self.parts if isinstance(part, Colour)):
            steps = np.sqrt(part.steps) * rng.standard_normal((rows + 2_000, self.n_channels))
            noise += lfilter([1.0], np.r_[1, -part.transition[0]], steps, axis=0)[-rows:]
        return noise

    @property
    def logs(self) -> Logs:
        """The parameters that the evidence sets, which are all positive."""
        return np.concatenate([part.logs for part in self.parts])

    def with_logs(self, logs: Logs) -> Self:
        own = np.split(logs, np.cumsum([part.logs.size for part in self.parts])[:-1])
        return type(self)(tuple(p.with_logs(x) for p, x in zip(self.parts, own, strict=True)))

    def of_channels(self, order: Int[Array, " channel"]) -> Self:
        def sorted_(part: Part) -> Part:
            own = {name: v[order] for name, v in vars(part).items() if name not in _SHARED}
            return replace(part, **own)

        return type(self)(tuple(map(sorted_, self.parts)))

    def stored(self) -> dict[str, Any]:
        return {
            f"{_PREFIX}{part.name}{number}_{name}": value
            for number, part in enumerate(self.parts)
            for name, value in vars(part).items()
        }

    @classmethod
    def among(cls, stored: Mapping[str, Any], channels: int) -> Self | None:
        """From the arrays of a file, if they hold one."""
        count = sum(key.startswith(_PREFIX) and key.endswith("_steps") for key in stored)
        parts = tuple(part for n in range(count) for part in _stored_part(stored, n, channels))
        if len(parts) != count:
            raise InputError(f"the {_PREFIX}… arrays must be numbered from 0, part by part")
        return cls(parts) if parts else None


def _stored_part(stored: Mapping[str, Any], number: int, channels: int) -> Iterator[Part]:
    for name, kind in _KINDS.items():
        keys = {field.name: f"{_PREFIX}{name}{number}_{field.name}" for field in fields(kind)}
        if keys["steps"] not in stored:
            continue
        if missing := [key for key in keys.values() if key not in stored]:
            raise InputError(f"the model file lacks {', '.join(missing)}")
        arrays = {field: finite_copy(key, stored[key]) for field, key in keys.items()}
        for field, array in arrays.items():
            shape: tuple[int, ...] = (
                (channels, 2) if kind is Drift and field != "share" else (channels,)
            )
            shape = {"partials": (array.size,), "span": (), "period": ()}.get(field, shape)
            if array.shape != shape or (field != "partials" and not (array > 0).all()):
                raise InputError(f"{keys[field]} must be positive, with the shape {shape}")
        yield kind(**arrays)
