"""`palrnn.simplify`: the almost-linear RNN with the fewest ReLUs that runs as a model does."""

from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from palrnn.analysis import warning
from palrnn.analysis.attractors import basins, thinned
from palrnn.analysis.recorded import Recorded
from palrnn.analysis.runs import run_orbit, start_in_basin
from palrnn.analysis.warning import ResultWarning
from palrnn.api.alignment import model_layout
from palrnn.api.arguments import (
    ModelLike,
    PathLike,
    as_model,
    whole_number,
    writable,
    writable_figure,
)
from palrnn.api.runs import as_recorded
from palrnn.api.save_model import save_model
from palrnn.fitting.simplify.search import GATES, ladder
from palrnn.fitting.simplify.teacher import Teacher
from palrnn.model.almost_linear import AlmostLinear
from palrnn.model.model import Model
from palrnn.paper.finetuning.calibration import calibrate
from palrnn.results.simplification import Simplification, Size
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.support.errors import InputError
from palrnn.support.provenance import versions
from palrnn.support.seeds import generator
from palrnn.support.written import record_written

_MOST_GATES, _MOST_CHANNELS, _STARTS, _SHOWN_ROWS = 64, 20, 16, 20_000
_NOISE_STEPS, _FIRST_Q, _LEAST_R = 60, 1e-4, 1e-4
_OF_THE_DATA: tuple[str, ...] = (
    "channels",
    "units",
    "dt",
    "time_unit",
    "oversampling",
    "embedding",
    "substeps",
)
_OF_THE_DATA += ("validation", "fitted_rows", "extremes")


def simplify(
    model: ModelLike,
    *,
    gates: int | None = None,
    at: Any = None,
    seed: int = 0,
    out: PathLike | None = None,
    figure: PathLike | None = None,
) -> Simplification:
    """Find the almost-linear RNN with the fewest ReLUs that keeps a model's attractor and λ₁.

    Each network is taught on the model's noise-free runs. It is a model of the paper's kind, which
    every other function takes.

    Args:
        model: A model, or the path of a model file.
        gates: Try only this number of ReLUs. By default it rises from 1 to 16 until one will do.
        at: For a model with inputs, a value or a label for each. The network has no inputs, and
            stands for the model while they are held there. The default is their training mean.
        seed: The seed of all random draws.
        out: A model file to write.
        figure: A figure to write, ending in `.png` or `.pdf`.

    Returns:
        The network, and the curve of its quality against the number of ReLUs.
    """
    counts = GATES if gates is None else (whole_number("gates", gates, most=_MOST_GATES),)
    seed = whole_number("seed", seed, least=0, most=2**63)
    file, picture = (
        None if out is None else writable(out),
        None if figure is None else writable_figure(figure),
    )
    notes: list[ResultWarning] = []
    whole = _without_inputs(as_model(model, uses_noise=False), at, notes)
    teacher = _teacher(whole, notes)
    with threadpool_limits(1), np.errstate(all="ignore"):
        rungs = ladder(teacher, counts, seed)
    best = min(rungs, key=lambda one: one.match.excess)
    if best.match.status == "diverged":
        raise InputError("every network diverged. Try another --seed, or more --gates.")
    small, step = _as_model(best.network, teacher, whole, seed), whole.metadata.dt or 1
    if best.match.excess > 1:
        notes.append(warning.not_simplified(max(counts)))
    regions = run_orbit(small, start_in_basin(small, seed), _SHOWN_ROWS).regions
    run = as_recorded(whole, teacher.runs[0][:_SHOWN_ROWS, : teacher.channels], None)
    result = Simplification(
        model=small,
        gates=small.n_gated,
        kept=bool(best.match.excess <= 1),
        curve=tuple(
            Size(
                one.n_gates,
                bool(m.excess <= 1),
                *m[:3],
                m.exponent / step,
                m.exponent_se / step,
            )
            for one, m in rungs
        ),
        d_stsp_bound=teacher.bound,
        d_stsp_floor=teacher.floor,
        dynamics=teacher.status,
        lyapunov=teacher.exponent / step,
        lyapunov_se=teacher.exponent_se / step,
        lyapunov_tolerance=teacher.tolerance / step,
        time_unit=whole.metadata.time_unit if whole.metadata.dt else "step",
        switches=float(np.mean(regions[1:] != regions[:-1]) * teacher.turn),
        warnings=warning.announced(notes),
        original_run=model_layout(whole, run),
    )
    if file:
        save_model(small, file)
    if picture:
        result.save_plot(picture)
        record_written(picture, "figure")
    return result


def _without_inputs(model: Model, at: Any, notes: list[ResultWarning]) -> Model:
    if at is not None:
        return model.at_inputs(model.input_names.values(at))
    if labelled := list(model.input_names.labels):
        raise InputError(f"the model has labels in {labelled[0]!r}, so choose one with --at")
    if model.input_mean is not None:
        means = dict(zip(model.input_names.names, model.input_mean.tolist(), strict=True))
        notes.append(warning.inputs_held({**means}, "--at"))
    return model.at_inputs()


def _teacher(model: Model, notes: list[ResultWarning]) -> Teacher:
    if model.n_observed > _MOST_CHANNELS:
        raise InputError(f"a model of over {_MOST_CHANNELS} channels cannot be simplified")
    recorded = Recorded.kept_by(model) or Recorded.made_up(model)
    starts = recorded.whole_states(model, thinned(np.arange(len(recorded.states)), _STARTS))
    found = basins(model, starts, model.metadata.oversampling, lambda _: None).attractors
    if not (moving := [one for one in found if one.kind != "fixed point"]):
        ending = "comes to rest" if found else "diverges"
        raise InputError(f"without noise the model {ending}, so it has no motion to keep")
    if len(found) > 1:
        notes.append(warning.one_attractor_kept(len(found)))
    return Teacher.of(model, moving[0])


def _as_model(own: AlmostLinear, teacher: Teacher, original: Model, seed: int) -> Model:
    """Its noise is calibrated on the original's runs, as the original's sensor would show them."""
    weights, k, reduced = own.weights, teacher.channels, original.reduced()
    R = np.maximum(reduced.factors.noise_variance if reduced.factors else reduced.R, _LEAST_R)
    arrays: dict[str, Any] = {"A": weights.A, "W": weights.W, "h": weights.h, "B": own.B}
    arrays |= {"n_gated": own.n_gates, "gate_noise": own.gate_noise, "init_mean": own.init_mean}
    arrays |= {"init_cov": own.init_cov, "Q": np.full(own.n_states, _FIRST_Q)}
    plain = Model(**arrays, R=R, data_mean=np.zeros(k), data_scale=np.ones(k))
    rng = generator("simplified noise", seed)
    train, held_out = ([rng.normal(run[:_SHOWN_ROWS, :k], np.sqrt(R))] for run in teacher.runs[:2])
    settings = CalibrationSettings(max_steps=_NOISE_STEPS)
    plain = calibrate([plain], train, held_out, settings, seeds=[seed])[0].model
    arrays |= {"Q": plain.Q, "R" if original.O is None else "component_R": plain.R}
    meta = {key: original.meta[key] for key in _OF_THE_DATA if key in original.meta}
    meta |= {"tau": teacher.tau, "seed": seed, "noise": "calibrated", "versions": versions()}
    if recorded := Recorded.kept_by(original):
        meta["recorded"] = replace(recorded, states=recorded.states[:, :k]).stored()
    return replace(original, **arrays, factors=None, members=(), meta=meta)
