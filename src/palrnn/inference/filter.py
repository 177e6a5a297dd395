"""The Gaussian filter of any `Dynamics` and `Sensor`, which finds the data again if it loses them.

`Filter` is the general one. For rounded gates, the 16-lane kernel is its fast path, and it takes
over the windows that the kernel loses. `lane_definition` states the fast path in plain NumPy.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice, pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from palrnn.inference.anchors import anchors
from palrnn.inference.beliefs import Belief, Filtered
from palrnn.inference.bridge import Bridge
from palrnn.inference.joint import joint
from palrnn.inference.lane_evidence import evidence_and_losses, filter_in_lanes
from palrnn.kernels.smoother import Rows, System, Tape, run_forward
from palrnn.model.dynamics import Dynamics, GatedForm, Inputs, StateSpace
from palrnn.model.rounded_gates import Factors
from palrnn.model.sensor import Loadings, Sensor, of_summaries
from palrnn.support.arrays import Array, Trials, Values, WindowStack
from palrnn.support.seeds import derive_seed

_MOST_ROWS, _MOST_BYTES = 2_000, 2**26
_LONG_GAP = 10
_WIDE = 0.25  # The variance of a standardised channel, from which a Gaussian is not trusted.
_RUNS, _FEWEST_RUNS, _RUN_VALUES = 2_000, 100, 10**8


class Piece(NamedTuple):
    """Some rows of a trial, with the predictions of the first one and of the one after the last.

    A `bridge` crosses them if they are a long gap.
    """

    rows: slice
    start: Belief
    end: Belief
    bridge: Bridge | None = None


@dataclass(frozen=True, eq=False)
class Filter:
    """One trial, in pieces, so that memory does not grow with it. `values` are the sensor's.

    A sensor that is not linear is expanded `about` the given value of each row's summary.
    """

    dynamics: Dynamics
    sensor: Sensor
    values: Values
    inputs: Inputs
    seed: int = 0
    about: Values | None = None

    def pieces(self) -> Iterator[tuple[Piece, Tape | None]]:
        """From the start of the trial to its end. A bridged piece has no tape."""
        belief, gaps = Belief(self.system.init_mean, self.system.init_cov), self._long_gaps()
        work = sum(stop - start for start, stop in gaps.items()) * sum(self.system.outer.shape)
        runs = int(np.clip(_RUN_VALUES / max(work, 1), _FEWEST_RUNS, _RUNS))
        for start, stop in pairwise(sorted({0, *gaps, *gaps.values(), len(self.values)})):
            if start in gaps and self._spreads_out(start, stop, belief):
                seed = derive_seed(self.seed, start)
                bridge = Bridge(self._joint, belief, self.inputs[start:stop], runs, seed)
                yield Piece(slice(start, stop), belief, bridge.end, bridge), None
                belief = bridge.end
                continue
            for piece, tape in self._through(start, stop, belief):
                yield piece, tape
                belief = piece.end

    def prediction(self) -> Belief:
        """The belief about the row after the last."""
        belief = Belief(self.system.init_mean, self.system.init_cov)
        for piece, _ in self.pieces():
            belief = piece.end
        return belief

    def taped(self, rows: slice, start: Belief) -> tuple[Rows, Tape]:
        """The kernel's view of some rows, and its record of filtering them from `start`."""
        known = np.column_stack([self.inputs[rows], np.ones(rows.stop - rows.start)])
        values, loadings = self._whitened(rows)
        (d, P), (length, k) = self.system.outer.shape, values.shape
        pushes = known @ self._form.inner[:, d:].T, known @ self._form.linear[:, d:].T
        stretch = Rows(values, loadings, *pushes)
        beliefs = np.empty((length + 1, d)), np.empty((length + 1, d, d))
        shapes = (d, d), (k, d), (k,), (k,), (), (2, P), (2, k)
        tape = Tape(*beliefs, *(np.empty((length, *shape)) for shape in shapes))
        run_forward(self.system, stretch, *start, tape, False)
        return stretch, tape

    def _whitened(self, rows: slice) -> tuple[Values, Loadings]:
        """The sensor's values and loadings, followed by those of any anchors."""
        about = None if self.about is None else self.about[rows]
        values, loadings = self.sensor.whitened(self.values[rows], about)
        k = self.sensor.n_observed
        if self.sensor.disturbance:
            loadings = loadings @ self.reading
        if self._anchors is None:
            return values, loadings
        own, sd = self._anchors
        more = len(sd) * (not self.sensor.disturbance)
        loadings = np.pad(loadings, [(0, 0), (0, len(sd)), (0, more)])
        loadings[:, k:, k : k + len(sd)] = np.diag(1 / sd)
        return np.ascontiguousarray(np.c_[values, own[rows] / sd]), loadings

    @cached_property
    def _anchors(self) -> tuple[Float[Array, "time hidden"], Float[Array, " hidden"]] | None:
        """With the standard deviations of their errors."""
        if not (isinstance(self.dynamics, Factors) and (encoder := self.dynamics.encoder)):
            return None
        k, rows = self.sensor.n_observed, np.c_[self.sensor.summarise(self.values), self.inputs]
        return anchors(self.dynamics, rows), np.sqrt(encoder.error[k:])

    @cached_property
    def reading(self) -> Float[Array, "observed state"]:
        """Gives the summary, without its white noise, from the states of the filter."""
        states, own = np.eye(self._joint.n_states), self.sensor.disturbance
        added = own.added(states[:, self.dynamics.n_states :]).T if own else 0
        return states[: self.sensor.n_observed] + added

    @cached_property
    def _joint(self) -> Dynamics:
        if not (self.sensor.disturbance and isinstance(self.dynamics, Factors)):
            return self.dynamics
        return joint(self.dynamics, self.sensor.summarise(self.values[:_MOST_ROWS]))

    @cached_property
    def _form(self) -> GatedForm:
        """The kernel needs a gate, so dynamics without any get one that does nothing."""
        form = self._joint.gated_form()
        if len(form.inner):
            return form
        states, sources = form.linear.shape
        return form._replace(inner=np.zeros((1, sources)), outer=np.zeros((states, 1)))

    @cached_property
    def system(self) -> System:
        own, form, d = self._joint, self._form, self._joint.n_states
        arrays = (
            form.linear[:, :d],
            form.inner[:, :d],
            form.outer,
            own.Q,
            own.init_mean,
            own.init_cov,
        )
        F, U, V, Q, mean, cov = (np.array(array, order="C") for array in arrays)
        return System(F, U, V, Q, form.gate_variance, mean, cov, not V.any())

    @property
    def piece_length(self) -> int:
        (d, P), k = self.system.outer.shape, self.sensor.n_observed
        row = 8 * (2 * d * (d + 1) + k * (d + 4 * k + 5) + 3 * P) + 24 * self.values.shape[1]
        # Pieces any shorter would make the beliefs at their starts the larger part.
        return max(min(_MOST_ROWS, _MOST_BYTES // row), math.isqrt(len(self.values)))

    def _through(self, start: int, stop: int, belief: Belief) -> Iterator[tuple[Piece, Tape]]:
        for first in range(start, stop, self.piece_length):
            rows = slice(first, min(first + self.piece_length, stop))
            tape = self.taped(rows, belief)[1]
            piece = Piece(rows, belief, Belief(tape.means[-1].copy(), tape.covariances[-1].copy()))
            yield piece, tape
            belief = piece.end

    def _spreads_out(self, start: int, stop: int, belief: Belief) -> bool:
        k = self.sensor.n_observed
        return not all(
            np.diagonal(tape.covariances, axis1=1, axis2=2)[:, :k].max() < _WIDE
            for _, tape in self._through(start, stop, belief)
        )

    def _long_gaps(self) -> dict[int, int]:
        """Each one's first row, and the row after it. A linear model is exact in any gap."""
        empty = np.isnan(self.values).all(axis=1) & (not self.system.is_linear)
        edges = np.flatnonzero(np.diff(empty, prepend=False, append=False)).reshape(-1, 2)
        return dict(edges[edges[:, 1] - edges[:, 0] >= _LONG_GAP].tolist())


def filter_windows(model: StateSpace, windows: Trials | WindowStack) -> list[Filtered]:
    """Filter each window on its own. They are cut from the `rows` of a `Recording`."""
    own = model.dynamics
    quick = filter_in_lanes(own, windows) if isinstance(own, Factors) else [None] * len(windows)
    return [
        found if found and not found.lost.any() else _filtered(model, window)
        for found, window in zip(quick, windows, strict=True)
    ]


def log_evidence(model: StateSpace, windows: Trials | WindowStack) -> Float[Array, " window"]:
    evidence, is_open = np.empty(len(windows)), np.ones(len(windows), bool)
    if isinstance(own := model.dynamics, Factors) and not own.encoder:  # It needs no record.
        evidence, is_open = evidence_and_losses(own, windows)
    rest = list(compress(windows, is_open))
    evidence[is_open] = [found.increments.sum() for found in filter_windows(model, rest)]
    return evidence


def _filtered(model: StateSpace, window: Values) -> Filtered:
    noise, parts = model.sensor.noise, []
    values, inputs = np.hsplit(window, [len(noise)])
    for piece, tape in Filter(model.dynamics, of_summaries(model.sensor), values, inputs).pieces():
        if tape:
            variances = np.diagonal(tape.covariances[:-1], axis1=1, axis2=2).copy()
            errors, spreads = tape.innovations.swapaxes(0, 1)[..., : len(noise)]
            parts.append((tape.means[:-1], variances, errors * np.sqrt(noise), spreads * noise))
        else:
            assert piece.bridge
            runs = islice(piece.bridge.walk(), len(piece.bridge.inputs))
            means, variances = np.array([(x.mean(0), x.var(0)) for x, _ in runs]).swapaxes(0, 1)
            spreads = variances[:, : len(noise)] + noise
            parts.append((means, variances, np.full_like(spreads, np.nan), spreads))
    means, variances, errors, spreads = map(np.concatenate, zip(*parts, strict=True))
    found = Filtered(means, variances, errors, spreads, piece.end, np.zeros(len(noise), bool))
    return found.of_states(model.dynamics.n_states)
