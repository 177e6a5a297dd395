"""The portrait of a model at one condition, in the data's units."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Complex

from palrnn.analysis import warning
from palrnn.analysis.attractors import DIVERGES, UNSETTLED, Points
from palrnn.analysis.conditions import Condition
from palrnn.analysis.intervals import ensemble_intervals
from palrnn.analysis.portrait import SUPPORTED, Portrait
from palrnn.analysis.runs import run_orbit
from palrnn.analysis.warning import ResultWarning
from palrnn.api.attractor_survey import Held, Survey
from palrnn.data.preparation import component_labels
from palrnn.data.recording import Recording
from palrnn.data.time_scale import time_scale
from palrnn.model.labels import Setting
from palrnn.results.attractors import Attractor, Cycle, FixedPoint, Picture
from palrnn.support.arrays import Array
from palrnn.support.progress import Advance

_SHOWN_ROWS, _MOST_LAG = 5_000, 200


@dataclass(frozen=True, eq=False)
class View:
    survey: Survey
    inputs: Setting
    held: Held
    advance: Advance

    @cached_property
    def portrait(self) -> Portrait:
        survey, model = self.survey, self.survey.model
        which = survey.recorded.constant | survey.is_label
        at_rest = model.at_inputs(model.inputs_in_own_units(self.held))
        states = survey.states_near(self.held, which)
        return Portrait(at_rest, states, survey.recorded.is_map, self.advance)

    @property
    def _step(self) -> float:
        return self.survey.dt or 1

    @cached_property
    def attractors(self) -> list[Attractor]:
        portrait, found = self.portrait, []
        for number, one in enumerate(portrait.basins.attractors):
            orbit, period = self.survey.in_data_units(one.states), portrait.period(one)
            found.append(
                Attractor(
                    inputs=self.inputs,
                    kind=one.kind,
                    share=float(np.mean(portrait.basins.ends == number)),
                    lyapunov=tuple((one.exponents / self._step).tolist()),
                    lyapunov_se=tuple((one.errors / self._step).tolist()),
                    period=period and period * self._step,
                    mean=orbit.mean(axis=0),
                    low=orbit.min(axis=0),
                    high=orbit.max(axis=0),
                    distance=portrait.distance(one.states),
                    members=portrait.members_with_attractor(one),
                    orbit=orbit[-_SHOWN_ROWS:],
                )
            )
        return found

    @cached_property
    def fixed_points(self) -> list[FixedPoint]:
        portrait, found = self.portrait, []
        for one in portrait.fixed_points:
            stable, count = portrait.is_stable(one), max(portrait.model.dynamics.dimension, 3)
            unsure = f"{one.kind.removeprefix('stable ')} of unknown stability"
            found.append(
                FixedPoint(
                    inputs=self.inputs,
                    kind=unsure if stable is None else one.kind,
                    stable=stable,
                    position=self.survey.in_data_units(one.state),
                    eigenvalues=self._rates(one.eigenvalues[:count]),
                    distance=portrait.distance(one.state[None]),
                    members=portrait.members_with_point(one),
                )
            )
        return found

    def _rates(self, eigenvalues: Complex[Array, " n"]) -> Complex[Array, " n"]:
        return eigenvalues if self.portrait.is_map else np.log(eigenvalues + 1e-300) / self._step

    @cached_property
    def cycles(self) -> list[Cycle]:
        most = max(self.portrait.model.dynamics.dimension, 2)
        return [
            Cycle(
                inputs=self.inputs,
                period=float(one.period * self._step),
                multipliers=one.multipliers[:most],
                mean=self.survey.in_data_units(one.states[: round(one.period)]).mean(axis=0),
                members=self.portrait.members_with_cycle(one),
                orbit=self.survey.in_data_units(one.states),
            )
            for one in self.portrait.cycles
        ]

    def condition(self, seed: int) -> Condition:
        if not self.attractors:
            return Condition(self.inputs, "diverged", ())
        first, model = self.attractors[0], self.survey.model
        run = np.resize(
            self.portrait.basins.attractors[0].states, (_SHOWN_ROWS, model.dynamics.n_states)
        )
        rows = np.c_[run[:, : model.n_observed], np.tile(self.held, (len(run), 1))]
        basis, recording = model.metadata.ensemble, Recording([rows], model.n_inputs)
        basis = basis and basis.model_copy(update={"is_flow": not self.portrait.is_map})
        intervals = ensemble_intervals(model, recording, self.survey.dt, seed, basis)
        return Condition(self.inputs, first.kind, first.lyapunov, first.lyapunov_se, intervals)

    def warnings(self) -> Iterator[ResultWarning]:
        ends = self.portrait.basins.ends
        if lost := int(np.sum(ends == DIVERGES)):
            yield warning.starts_diverge(lost, len(ends), self.inputs)
        if unsettled := int(np.sum(ends == UNSETTLED)):
            yield warning.starts_unsettled(unsettled, len(ends), self.inputs)
        if far := [f"A{n}" for n, one in enumerate(self.attractors, 1) if one.distance > SUPPORTED]:
            yield warning.attractors_far(far, self.inputs)

    def picture(self) -> Picture:
        """In two channels. One channel is drawn against its own value some steps later."""
        portrait, model, names = self.portrait, self.portrait.model, self.survey.channels
        if model.O is not None:
            names = component_labels(model.n_observed)
        second, lag = min(2, len(names) - 1), 1
        if not (second or portrait.is_map):
            run = run_orbit(model, portrait.starts[0], model.metadata.rows(_SHOWN_ROWS)).values
            lag = int(
                np.clip(time_scale([np.nan_to_num(run.clip(-50, 50))]).period / 6, 1, _MOST_LAG)
            )

        own = model.dynamics

        def plane(states: Points) -> Points:
            later = states
            if not second and len(states):
                later = np.array(
                    [own.run(x, np.empty((lag, 0)), len(x), None)[0][-1] for x in states]
                )
            both = [
                one if model.O is not None else self.survey.in_data_units(one)
                for one in (states, later)
            ]
            return np.c_[both[0][:, 0], both[1][:, second]]

        points = np.reshape(
            [one.state for one in portrait.fixed_points], (-1, model.dynamics.n_states)
        )
        return Picture(
            inputs=self.inputs,
            axes=(names[0], names[second] + f", {lag} step{'s' * (lag > 1)} later" * (not second)),
            is_map=portrait.is_map,
            recorded=plane(portrait.recorded),
            starts=plane(portrait.starts),
            ends=portrait.basins.ends,
            attractors=[plane(one.states[-_SHOWN_ROWS:]) for one in portrait.basins.attractors],
            fixed_points=plane(points),
            cycles=[plane(one.states) for one in portrait.cycles],
        )
