"""`palrnn.attractors`: what a model's runs settle on, with its fixed points and cycles."""

from typing import Any

import numpy as np

from palrnn.analysis import checks, warning
from palrnn.analysis.conditions import compared
from palrnn.analysis.portrait import MEMBER_STARTS, STARTS
from palrnn.analysis.recorded import Recorded
from palrnn.api.alignment import read_for
from palrnn.api.arguments import Data, ModelLike, PathLike, as_model, writable_figure
from palrnn.api.attractor_survey import SWEPT_VALUES, Survey
from palrnn.api.attractor_view import View
from palrnn.data.pairing import Pairing
from palrnn.model.model import Model
from palrnn.results.attractors import Attractors
from palrnn.support.errors import InputError
from palrnn.support.progress import progress
from palrnn.support.written import record_written

_SHOWN_STATES, _FEWEST_SWEPT = 4_000, 5


def attractors(
    model: ModelLike,
    data: "Data | None" = None,
    *,
    at: Any = None,
    sweep: str | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    **reading: Any,
) -> Attractors:
    """Find the attractors that the recorded states lead to, with fixed points and unstable cycles.

    A model with conditions, such as labels or doses, gets its results for each of them.

    Args:
        model: A model, or the path of a model file.
        data: A recording to take the states from. By default they are those that the model keeps
            of its own recording.
        at: A value or a label for each input, to hold them at. By default an input that varies
            within trials is held at its mean.
        sweep: The name of an input, to draw the bifurcation diagram over its recorded range.
        seed: The seed of an ensemble's runs. The rest draws nothing.
        out: A figure to write, ending in `.png` or `.pdf`.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The attractors, fixed points and cycles, in the data's units.
    """
    file, model = None if out is None else writable_figure(out), as_model(model, uses_noise=False)
    if data is None and reading:
        raise InputError(f"there is no option {min(reading)!r}, except for reading data")
    pair = None if data is None else Pairing.of(model, read_for(model, data, **reading))
    result = attractors_of(model, pair, at, sweep, seed)
    warning.announced(result.warnings)
    if file:
        result.save_plot(file)
        record_written(file, "figure")
    return result


def attractors_of(
    model: Model, pair: Pairing | None, at: Any = None, sweep: str | None = None, seed: int = 0
) -> Attractors:
    notes = checks.about_units(pair) if pair else []
    recorded = (
        Recorded.of(model, pair.recording, _SHOWN_STATES) if pair else Recorded.kept_by(model)
    )
    if not (recorded and len(recorded.states)):
        recorded = Recorded.made_up(model)
        notes.append(warning.no_recorded_states())
    survey = Survey(model, recorded, pair.dt if pair else model.metadata.dt, pair)
    place = None if sweep is None else survey.swept_place(sweep)
    settings = survey.settings(at, notes)
    members = len(model.members) * model.has_refits
    work = len(settings) * (STARTS + members * MEMBER_STARTS) + SWEPT_VALUES * (place is not None)
    with progress("Following the recorded states", work) as advance:
        views = [View(survey, *one, advance) for one in settings]
        found = tuple(one for view in views for one in view.attractors)
        runs = () if place is None else tuple(survey.swept(place, settings, advance))
    notes += [one for view in views for one in view.warnings()]
    values = np.unique(model.inputs_in_own_units(recorded.inputs)[:, place or 0 :][:, :1].round(12))
    if place is not None and len(values) < _FEWEST_SWEPT:
        notes.append(warning.few_swept_values(str(sweep), len(values)))
    return Attractors(
        attractors=found,
        fixed_points=tuple(one for view in views for one in view.fixed_points),
        cycles=tuple(one for view in views for one in view.cycles),
        starts=sum(len(view.portrait.starts) for view in views),
        conditions=compared([view.condition(seed) for view in views]) * (len(views) > 1),
        swept=None if place is None else model.input_names.names[place],
        swept_values=tuple(values if len(values) <= 30 else values[[0, -1]]) * (place is not None),
        sweep=runs,
        channels=survey.channels,
        time_unit=(pair or model.metadata).time_unit if survey.dt else "step",
        has_hidden_states=model.dynamics.n_states > model.n_observed,
        ensemble=members + 1,
        warnings=warning.once(notes),
        pictures=tuple(view.picture() for view in views),
    )
