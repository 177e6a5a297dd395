"""The shortest periodic orbits of a model, by Newton's method from the close returns of a run.

The cycle of a flow closes between two rows. So its period is an unknown too, and the state there is
interpolated among the rows around it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from jaxtyping import Complex, Float

from palrnn.analysis.attractors import SAME_PLACE, Cloud, spread_of
from palrnn.model.dynamics import State, StateSpace
from palrnn.support.arrays import Array

Run = Float[Array, "time state"]
_NODES = np.arange(-2, 4)
# Turns the values at the nodes into the coefficients of their polynomial.
_LAGRANGE = np.linalg.inv(np.vander(_NODES, increasing=True))
_NEWTON_STEPS, _CLOSED, _LONGEST_STEP = 12, 1e-4, 0.3
_TURNS, _LONGEST_OF_A_MAP, _LAGS, _ROWS, _PARTS = 6, 8, 400, 8_000, 3
_NEAR, _MOST_TRIES, _POINTS = 0.4, 60, 1_680


@dataclass(frozen=True, eq=False)
class Cycle:
    """The `period` is in steps. A flow's multipliers are without the 1 that lies along it."""

    period: float
    states: Run
    cloud: Cloud
    multipliers: Complex[Array, " multiplier"]

    def is_the_same(
        self, other: "Cycle", within: float = SAME_PLACE, in_period: float = 0.01
    ) -> bool:
        is_near = self.cloud.distance(other.cloud.points) < within
        return is_near and abs(self.period / other.period - 1) < in_period


def shortest_cycles(model: StateSpace, run: Run, is_map: bool, most: int) -> list[Cycle]:
    """Those that the `run` comes close to. Others may exist."""
    found: list[Cycle] = []
    spread = spread_of(model)
    for tries, (row, lag) in enumerate(_close_returns(run[:, : len(spread)] / spread, is_map)):
        if tries == _MOST_TRIES or (len(found) >= most and lag > 1.1 * found[most - 1].period):
            break
        cycle = closed(model, run[row], lag, is_map)
        if cycle and not any(one.is_the_same(cycle) for one in found):
            found = sorted([*found, cycle], key=lambda one: one.period)
    return found[:most]


def _close_returns(points: Run, is_map: bool) -> Iterator[tuple[int, int]]:
    """Rows with the lags after which they return, from the shortest lag up."""
    peaks = np.sum((points[1:-1] > points[:-2]) & (points[1:-1] >= points[2:]), axis=0)
    turn = len(points) / max(np.median(peaks), 1)
    longest = min(_LONGEST_OF_A_MAP if is_map else round(_TURNS * turn), len(points) // 3)
    stride = -(-longest // _LAGS)
    x = points[::stride][: _ROWS + longest // stride + 2].T.astype(np.float32)
    lags = np.arange(longest // stride + 2)
    rows = x.shape[1] - len(lags)
    apart = np.sqrt([np.sum((x[:, n : n + rows] - x[:, :rows]) ** 2, axis=0) for n in lags])
    # A return is a dip in the distance, and no mere standstill.
    is_return = apart < np.minimum(_NEAR, np.maximum.accumulate(apart) / 3)
    if not is_map:
        is_return[1:-1] &= (apart[1:-1] <= apart[:-2]) & (apart[1:-1] < apart[2:])
    apart = np.where(is_return, apart, np.inf)[:-1]
    width = 1 if is_map else max(1, round(turn / stride / 4))
    for first in range(2, len(apart), width):
        for part in np.array_split(np.arange(rows), _PARTS):
            block = apart[first : first + width, part[0] : part[-1] + 1]
            lag, row = np.unravel_index(block.argmin(), block.shape)
            if np.isfinite(block[lag, row]):
                yield stride * int(part[row]), stride * (first + int(lag))


def closed(model: StateSpace, start: State, period: float, is_map: bool) -> Cycle | None:
    """The cycle near `start` with about that period, unless it only repeats a shorter one."""
    own, spread, guess = model.dynamics, spread_of(model), period
    d, x = own.n_states, start.copy()
    for _ in range(_NEWTON_STEPS):
        whole = int(period)
        if not (guess / 2 < period < 2 * guess and whole >= -_NODES[0]):
            return None
        later, regions = own.run(x, np.zeros((whole + _NODES[-1], own.n_inputs)), d, None)
        if not np.isfinite(states := np.r_[x[None], later]).all():
            return None
        jacobians = own.region_jacobian(regions)
        first = reduce(lambda m, j: j @ m, jacobians[: whole + _NODES[0]], np.eye(d))
        products = [first]
        for jacobian in jacobians[whole + _NODES[0] :]:
            products.append(jacobian @ products[-1])
        weights, slopes = _weights(period - whole)
        monodromy, near = np.tensordot(weights, products, 1), states[whole + _NODES]
        missed, velocity = weights @ near - x, slopes @ near
        if np.abs(missed[: len(spread)] / spread).max() < _CLOSED:
            return _cycle(states, period, monodromy, spread, is_map)
        matrix = monodromy - np.eye(d)
        if not is_map:  # The start may not slide along the cycle.
            matrix = np.block([[matrix, velocity[:, None]], [velocity, 0]])
        step = np.linalg.lstsq(matrix, -np.pad(missed, (0, len(matrix) - d)))[0]
        step /= max(1, np.abs(step[: len(spread)] / spread).max() / _LONGEST_STEP)
        x, period = x + step[:d], period + step[d:].sum()
    return None


def _weights(share: float) -> tuple[Float[Array, " node"], Float[Array, " node"]]:
    """Of the rows at the nodes, for the value and for the slope at this share of a step."""
    powers = np.arange(len(_NODES))
    return share**powers @ _LAGRANGE, powers * share ** np.maximum(powers - 1, 0) @ _LAGRANGE


def _cycle(states: Run, period: float, monodromy: Run, spread: State, is_map: bool) -> Cycle | None:
    def at(times: Float[Array, " time"]) -> Run:
        return np.transpose([np.interp(times, np.arange(len(states)), one) for one in states.T])

    count = round(period) if is_map else max(_POINTS, len(states))
    points = at(np.linspace(0, period, count, endpoint=False))[:, : len(spread)] / spread
    for parts in range(2, _LONGEST_OF_A_MAP + 1):
        shifted = np.roll(points, round(len(points) / parts), axis=0)
        apart = np.quantile(np.abs(shifted - points).max(axis=1), 0.8)  # Spikes interpolate badly.
        is_whole = len(points) % parts == 0 or not is_map
        if is_whole and apart < SAME_PLACE / (10 if is_map else 1):
            return None
    values = np.linalg.eigvals(monodromy).astype(complex)
    if not is_map:
        values = np.delete(values, np.abs(values - 1).argmin())
    kept = at(np.linspace(0, period, round(period) + 1))[: round(period) + (not is_map)]
    return Cycle(period, kept, Cloud(points), values[np.argsort(-np.abs(values))])
