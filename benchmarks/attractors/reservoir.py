"""Echo state networks from reservoirpy. Compiled code runs them, since its own loop is slow.

The grid is centred on the settings that won on the first nine flows tried, seven of them held-out.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numba
import numpy as np
from jaxtyping import Float
from reservoirpy import mat_gen
from reservoirpy.nodes import Reservoir, Ridge

from benchmarks.attractors.tuning import Candidate, Origins, Recording, Runs, Starts
from palrnn.support.arrays import Array, ByChannel, Values

UNITS = 300
# Leak rates, and pairs of spectral radius and input scale.
FLOW_GRID = (0.1, 0.3), ((0.9, 0.3), (0.9, 0.1), (1.15, 0.5))
MAP_GRID = (0.7, 1.0), ((0.4, 1.0), (0.1, 1.0), (0.4, 2.0))
RIDGES = (1e-8, 1e-6, 1e-4, 1e-2)
_LINKS = 6
_WARM_UP = 100

ByUnit = Float[Array, " unit"]


def candidates(recording: Recording) -> Iterator[Candidate]:
    mean, scale = recording.values.mean(axis=0), recording.values.std(axis=0)
    inputs, split = (recording.values - mean) / scale, recording.split

    def run(
        weights: tuple, readout: tuple, starts: Starts, origins: Origins, rows: int, tangent: bool
    ) -> Runs:
        runs = [run_freely(weights, *readout, start, rows, tangent) for start in starts[origins]]
        values, growth = map(np.array, zip(*runs, strict=True))
        return values * scale + mean, growth

    grid = MAP_GRID if recording.is_map else FLOW_GRID
    for seed, (leak, (radius, gain)) in enumerate(product(*grid)):
        weights = weights_of(make_reservoir(inputs, leak, radius, gain, seed))
        states = drive(weights, inputs)
        starts = states[recording.origins]
        sums = Ridge().worker(states[_WARM_UP : split - 1], inputs[_WARM_UP + 1 : split])
        for ridge in RIDGES:
            node = Ridge(ridge, input_dim=UNITS, output_dim=inputs.shape[1])
            node.master([sums])
            readout = np.ascontiguousarray(node.Wout.T), node.bias
            settings = f"leak {leak:g}, radius {radius:g}, input {gain:g}, ridge {ridge:g}"
            yield Candidate(settings, partial(run, weights, readout, starts))


def make_reservoir(inputs: Values, leak: float, radius: float, gain: float, seed: int) -> Reservoir:
    reservoir = Reservoir(
        UNITS,
        lr=leak,
        sr=radius,
        input_scaling=gain,
        input_connectivity=1.0,
        Win=mat_gen.uniform,
        W=mat_gen.normal(degree=_LINKS, direction="in"),
        bias=mat_gen.uniform,
        seed=seed,
    )
    reservoir.initialize(inputs)
    return reservoir


def weights_of(reservoir: Reservoir) -> tuple:
    """Each unit's sources and their strengths, the input weights, the bias and the leak."""
    links = reservoir.W.toarray()
    source = np.argsort(links == 0, axis=1)[:, :_LINKS]
    strength = np.take_along_axis(links, source, axis=1)
    entry = np.ascontiguousarray(reservoir.Win.T)
    return source.astype(np.uint32), strength, entry, reservoir.bias.ravel(), reservoir.lr


@numba.njit(cache=True, fastmath={"contract"})
def _sum_inputs(weights: tuple, state: ByUnit, inputs: ByChannel, out: ByUnit) -> None:
    source, strength, entry = weights[:3]
    for unit in range(state.size):
        total = 0.0
        for link in range(_LINKS):
            total += strength[unit, link] * state[source[unit, link]]
        out[unit] = total
    for channel in range(inputs.size):
        for unit in range(state.size):
            out[unit] += entry[channel, unit] * inputs[channel]


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _step(weights: tuple, state: ByUnit, inputs: ByChannel, activity: ByUnit) -> None:
    bias, leak = weights[3:]
    _sum_inputs(weights, state, inputs, activity)
    for unit in range(state.size):
        # A continued fraction and three doublings give tanh to 1e-12, and unlike it, vectorise.
        x = min(16.0, max(-16.0, activity[unit] + bias[unit])) / 8
        y = x * x
        top = x * (135135 + y * (17325 + y * (378 + y)))
        bottom = 135135 + y * (62370 + y * (3150 + 28 * y))
        for _ in range(3):
            top, bottom = 2 * top * bottom, top * top + bottom * bottom
        activity[unit] = top / bottom
    for unit in range(state.size):
        state[unit] += leak * (activity[unit] - state[unit])


@numba.njit(cache=True)
def drive(weights: tuple, inputs: Values) -> Float[Array, "time unit"]:
    """The state after each input."""
    states, state, activity = np.empty((len(inputs), UNITS)), np.zeros(UNITS), np.empty(UNITS)
    for row in range(len(inputs)):
        _step(weights, state, inputs[row], activity)
        for unit in range(UNITS):
            states[row, unit] = state[unit]
    return states


@numba.njit(cache=True, error_model="numpy")
def run_freely(
    weights: tuple,
    readout: Float[Array, "channel unit"],
    offset: ByChannel,
    start: ByUnit,
    rows: int,
    tangent: bool,
) -> tuple[Values, Float[Array, " time"]]:
    """Feeds each output back as the input, and with `tangent` follows a perturbation too."""
    values, growth = np.empty((rows, offset.size)), np.zeros(rows)
    state, activity, leak = start.copy(), np.empty(UNITS), weights[4]
    direction, push = np.full(UNITS, UNITS**-0.5), np.empty(UNITS)
    for row in range(rows):
        np.add(readout @ state, offset, values[row])
        _step(weights, state, values[row], activity)
        if tangent:
            _sum_inputs(weights, direction, readout @ direction, push)
            for unit in range(UNITS):
                slope = 1 - activity[unit] ** 2
                direction[unit] += leak * (slope * push[unit] - direction[unit])
            length = np.sqrt(direction @ direction)
            direction *= 1 / length
            growth[row] = np.log(length)
    return values, growth
