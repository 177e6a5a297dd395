"""Fine-tuning a model that has factors: the evidence fit goes on from where it stands.

Such a model has no gate paths to sample, so each method climbs the extended filter's evidence.
`calibrate` and `saem-calib` fit the noise alone, `saem-full` fits the weights too, and `guarded`
keeps those only if the held-out evidence rises and free runs get no worse.
"""

import logging
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from palrnn.analysis.exponents import STATUSES
from palrnn.analysis.judge import Judge
from palrnn.analysis.quality import QUALITIES, Verdict
from palrnn.analysis.runs import NEAR_THE_DATA, run_orbit
from palrnn.data.preparation import Prepared
from palrnn.data.recording import Recording
from palrnn.fitting.evidence.finish import (
    STARTS,
    tracks,
    with_first_state,
    with_starts,
    with_typical_start,
)
from palrnn.fitting.evidence.refine import refine
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.paper.data_evidence import held_out_evidence
from palrnn.paper.finetuning.result import KEPT, Finetuned
from palrnn.settings.evidence_fit import MAX_STATES, MAX_WEIGHTS
from palrnn.support.arrays import Array
from palrnn.support.seeds import generator

logger = logging.getLogger(__name__)
MOST_STEPS = 12
_TUNES_WEIGHTS = ("guarded", "saem-full")
_CLEAR_GAIN = 2.0  # Nats on the held-out part.
# Free runs are a sample, so a guard lets their mismatch rise by this much.
_LEEWAY = 0.2
_ROWS_FOR_STARTS, _SETTLING_STEPS = 16_000, 1_000


def tune_factors(model: Model, data: Prepared, method: str, steps: int, seed: int) -> Finetuned:
    """At most MOST_STEPS second-order steps. A model that is kept comes with the reason logged."""
    assert model.factors
    steps, weights = min(steps, MOST_STEPS), method in _TUNES_WEIGHTS

    def kept(reason: str) -> Finetuned:
        logger.warning("The model is unchanged, since %s.", reason)
        return Finetuned(model, KEPT, [], {"iterations": steps})

    if model.factors.n_states > MAX_STATES or (weights and model.theta.size > MAX_WEIGHTS):
        limits = f"{MAX_STATES} states and {MAX_WEIGHTS:,} weights"
        return kept(f"fine-tuning takes up to {limits}; fit the recording anew instead")
    train = data.recording(data.train)
    start = _placed(model, train) if model.metadata.noise == "placeholder" else model
    assert start.factors
    tuned = model.with_factors(refine(start.factors, train, steps, weights))
    old, new = (held_out_evidence(one, data.validation, seed) for one in (model, tuned))
    before, after = old.log_evidence_per_step, new.log_evidence_per_step
    if not np.isfinite(after):
        return kept("its filter overflows on these data")
    if method == "guarded":
        if not (after - before) * new.window * new.windows > _CLEAR_GAIN:
            return kept("more steps did not raise the held-out evidence")
        judge = Judge(train, data.recording(data.validation), data.before_validation)
        ruler = judge.yardstick_of(tuned)
        if _is_worse(judge.judge(tuned, seed, ruler), judge.judge(start, seed, ruler)):
            return kept("more evidence came with worse free runs")
    status = "calibrated" if method == "calibrate" else "tuned"
    return Finetuned(tuned.with_meta(noise="calibrated"), status, [], {"iterations": steps})


def _is_worse(new: Verdict, old: Verdict) -> bool:
    return (
        QUALITIES.index(new.quality) > QUALITIES.index(old.quality)
        or STATUSES.index(new.findings.status) < STATUSES.index(old.findings.status)
        or (not new.is_settled and new.mismatch > old.mismatch + _LEEWAY)
    )


def with_own_starts(model: Model) -> Model:
    """For an imported twin, whose state dict does not say where its attractor lies."""
    assert model.factors
    factors = replace(model.factors, starts=_settled_states(model.factors))
    return model.with_factors(with_typical_start(factors)) if len(factors.starts) else model


def _settled_states(factors: Factors) -> Float[Array, "start state"]:
    """Ends of free runs from draws of the first state: a few, of those that move most."""
    ends, spreads = [], []
    for start in factors.draw_starts(16 * STARTS, generator("settled states")):
        run = run_orbit(factors, start, 2 * _SETTLING_STEPS, keep_states=True)
        if (
            run.states is not None
            and np.abs(late := run.values[_SETTLING_STEPS:]).max() < NEAR_THE_DATA
        ):
            ends.append(run.states[-1])
            spreads.append(late.std(axis=0).sum())
    return np.array(ends)[np.argsort(spreads)[::-1][:STARTS]]


def _placed(model: Model, recording: Recording) -> Model:
    """With the law of the first state, and the starts, from the filtered data."""
    assert model.factors
    windows = recording.windows(_ROWS_FOR_STARTS)
    if not (found := tracks(model.factors, windows)):
        return model
    states = np.concatenate(found)
    factors = with_starts(with_first_state(model.factors, states), states)
    return model.with_factors(with_typical_start(factors))
