"""The methods that palrnn is compared with. Each is tuned as the baselines of `backtest` are."""

from collections.abc import Callable
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from reservoirpy.nodes import Reservoir, Ridge

from benchmarks.attractors.reservoir import UNITS, drive, make_reservoir, weights_of
from palrnn.data.gaps import bridged
from palrnn.data.recording import Recording
from palrnn.inference.baselines import Baseline, Candidates, Predictor, analogues, linear, tuned
from palrnn.inference.origins import ComingInputs, Futures, Origins, last_rows
from palrnn.support.arrays import Trials, Values

Learn = Callable[[Recording], Predictor]

# Neighbours give a stretch of limited length, so a run joins this many of them to a horizon.
_PIECES = 10
_LIBRARY, _INPUT_POINTS = 20_000, 8
_WARM_UP, _WASHOUT = 500, 100
_ROOM = 0.1  # Beyond the training data's range, as a share of it.


def simplex(recording: Recording, horizon: int) -> Candidates:
    period = recording.scale.period
    lags = sorted({1, *(max(1, round(period / parts)) for parts in (32, 12, 4))})
    for dimension, lag, count in product((2, 4, 8, 16), lags, (0, 30)):
        if (dimension - 1) * lag + horizon < max(map(len, recording.rows)) / 2:
            settings = f"E {dimension}, tau {lag}, knn {count or 'default'}"
            yield settings, partial(Simplex, horizon=horizon, E=dimension, lag=lag, knn=count)


class Simplex:
    """pyEDM's simplex projection of each channel at each lead, from one search for neighbours."""

    def __init__(self, recording: Recording, horizon: int, E: int, lag: int, knn: int) -> None:
        recording = recording.with_values(bridged)
        self.span, self.lag, self.knn = (E - 1) * lag + 1, lag, knn
        known = Origins.after(recording, [self.span] * len(recording.rows), horizon, _LIBRARY)
        starts = np.cumsum([0, *map(len, recording.rows)])
        self.origins, self.values = starts[known.trials] + known.rows, np.vstack(recording.values)
        rows = np.vstack(recording.rows)
        past = rows[self.origins[:, None] - np.arange(self.span, 0, -lag)]
        coming = rows[self.origins[:, None] + self._leads(horizon), recording.n_channels :]
        self.library = self._points(past, coming)

    @staticmethod
    def _leads(horizon: int) -> Values:
        return np.unique(np.linspace(0, horizon - 1, _INPUT_POINTS).astype(int))

    @staticmethod
    def _points(*parts: Values) -> Values:
        return np.hstack([part.reshape(len(part), part[0].size) for part in parts])

    def __call__(self, pasts: Trials, inputs: ComingInputs) -> Futures:
        import pyEDM

        (count, horizon), known = inputs.shape[:2], len(self.library)
        past = last_rows(pasts, self.span)[:, :: self.lag]
        asked = self._points(past, inputs[:, self._leads(horizon)])
        # pyEDM predicts two rows or more.
        table = pd.DataFrame(np.r_[self.library, asked, asked[-1:]]).add_prefix("x")
        found = pyEDM.Simplex(
            table,
            columns=list(table.columns),
            target="x0",
            lib=[1, known],
            pred=[known + 1, len(table)],
            Tp=0,
            knn=self.knn,
            embedded=True,
            noTime=True,
            kdWorkers=1,
            returnObject=True,
        )
        futures = np.empty((count, horizon, self.values.shape[1]))
        for lead, channel in np.ndindex(futures.shape[1:]):
            found.targetVec = self.values[self.origins + lead, channel, None]
            found.Project()
            futures[:, lead, channel] = found.projection[:count]
        return futures


def reservoirs(recording: Recording, horizon: int) -> Candidates:
    shapes = (0.9, 0.1), (0.9, 0.5), (0.5, 1.0)
    for leak, (radius, gain), ridge in product((0.1, 0.4, 1.0), shapes, (1e-7, 1e-4, 1e-2, 1.0)):
        settings = f"leak {leak:g}, radius {radius:g}, input {gain:g}, ridge {ridge:g}"
        yield settings, partial(EchoState, leak=leak, radius=radius, gain=gain, ridge=ridge)


class EchoState:
    """reservoirpy builds and trains it. It reads a row's values with the next row's inputs."""

    def __init__(
        self, recording: Recording, leak: float, radius: float, gain: float, ridge: float
    ) -> None:
        recording = recording.with_values(bridged)
        self.channels = N = recording.n_channels
        self.reservoir = _reservoir(recording.rows[0].shape[1], leak, radius, gain)
        self.drive = partial(drive, weights_of(self.reservoir))
        self.readout, sums = Ridge(ridge, input_dim=UNITS, output_dim=N), []
        for rows in recording.rows:
            if len(rows) > 2:
                skipped, states = min(_WASHOUT, len(rows) // 5), self._states(rows)
                sums.append(self.readout.worker(states[skipped:], rows[skipped + 1 :, :N]))
        self.readout.master(sums)
        # Without bounds, a few runs that leave the data would decide its score.
        low, high = np.quantile(np.vstack(recording.values), [0, 1], axis=0)
        self.bounds = low - _ROOM * (high - low), high + _ROOM * (high - low)

    def _states(self, rows: Values) -> Values:
        """Those that predict each row but the first."""
        return self.drive(np.c_[rows[:-1, : self.channels], rows[1:, self.channels :]])

    def __call__(self, pasts: Trials, inputs: ComingInputs) -> Futures:
        node, known = self.reservoir, last_rows(pasts, _WARM_UP)
        states = np.array([self._states(rows)[-1] for rows in known]).T
        values = known[:, -1, : self.channels]
        futures = np.empty((*inputs.shape[:2], self.channels))
        for lead in range(inputs.shape[1]):
            read = np.c_[values, inputs[:, lead]].T
            total = node.W @ states + node.Win @ read + node.bias.reshape(-1, 1)
            states += node.lr * (np.tanh(total) - states)
            values = np.clip(states.T @ self.readout.Wout + self.readout.bias, *self.bounds)
            futures[:, lead] = values
        return futures


@cache
def _reservoir(width: int, leak: float, radius: float, gain: float) -> Reservoir:
    return make_reservoir(np.zeros((1, width)), leak, radius, gain, seed=0)


PEERS = {"linear": linear, "analogues": analogues, "pyedm": simplex, "reservoirpy": reservoirs}


def tuned_peer(name: str, recording: Recording, horizon: int, given: int) -> Baseline:
    """With `given`, for a free run of any length that starts from that many rows."""
    if not given:
        return tuned(PEERS[name], recording, horizon)
    piece = horizon // _PIECES if name in ("analogues", "pyedm") else None

    def candidates(recording: Recording, horizon: int) -> Candidates:
        for settings, learn in PEERS[name](recording, piece or horizon):
            yield settings, partial(free_running, learn, given, piece)

    return tuned(candidates, recording, horizon)


def free_running(learn: Learn, given: int, piece: int | None, recording: Recording) -> Predictor:
    """Forecasts of a `piece` each, of which every one goes on from those before it."""
    predict = learn(recording)

    def run(pasts: Trials, inputs: ComingInputs) -> Futures:
        rows, length = last_rows(pasts, given), inputs.shape[1]
        step = piece or length
        inputs = np.pad(inputs, ((0, 0), (0, -length % step), (0, 0)), "edge")
        for coming in np.split(inputs, inputs.shape[1] // step, axis=1):
            ahead = np.concatenate([predict(list(rows), coming), coming], axis=2)
            rows = np.concatenate([rows, ahead], axis=1)
        return rows[:, given : given + length, : recording.n_channels]

    return run
