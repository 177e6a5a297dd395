"""Every figure: its module, the tables it is drawn from, and its caption.

A module has `draw(tables) -> Figure`. Nothing heavy is imported here: the Snakefile reads this.
"""

from typing import NamedTuple


class FigureSpec(NamedTuple):
    module: str
    tables: tuple[str, ...]
    caption: str
    optional: tuple[str, ...] = ()
    """Those of its tables that it can do without."""


def _spec(module: str, tables: str, caption: str, *optional: str) -> FigureSpec:
    return FigureSpec(f"palrnn.study.figures.{module}", tuple(tables.split()), caption, optional)


_MARKS = "A cross marks a run that is not chaotic without noise; runs with no value are counted."

SHARED = ("palrnn.study.figures.gap", "palrnn.study.figures.toy")
"""Figures whose modules Figure 1 uses too."""

FIGURES = {
    "figure_1": _spec(
        "overview",
        "toy curvature dynamics finetuning",
        "(a) Information in the switching AR(1) against gate noise. (b) The curvature gap by "
        "forcing interval, then against gate entropy on each interval's own axes. (c) Each other "
        f"arm against the calibrated ITF model of their seed, over all noise regimes. {_MARKS}",
        "toy",
    ),
    "figure_1a": _spec(
        "toy",
        "toy",
        "Gate entropy, missing-information ratio and information in the switching AR(1) against "
        "gate noise. Faint lines are single seeds; bold ones are means with standard errors.",
    ),
    "figure_1b": _spec(
        "gap",
        "curvature dynamics",
        "The curvature gap against posterior gate entropy at the calibrated ITF weights: a column "
        "a forcing interval, a row a weighting, and last the part of the gap that is due to "
        f"switching. Each point is a model, with Monte Carlo standard errors. {_MARKS}",
    ),
    "figure_1c": _spec(
        "finetuning",
        "finetuning dynamics",
        "Held-out evidence and dynamics after each kind of fine-tuning, a column a noise regime. "
        f"Grey lines join the arms of one seed, bars are medians, dotted lines floors. {_MARKS}",
    ),
    "figure_2": _spec(
        "graphical_model",
        "",
        "The probabilistic AL-RNN. Shaded nodes are observed, and square ones are binary gates.",
    ),
    "figure_3": _spec(
        "filtering",
        "filter_states filter_steps filter_gates",
        "The particle filter on one test window: data with the filtered mean and two standard "
        "deviations, effective sample size, gate probabilities, and each step's log evidence.",
    ),
    "figure_4": _spec(
        "mismatch",
        "matrices spectra",
        "ITF curvature against observed information, projected on their leading directions: both "
        "spectra, the generalized eigenvalues γ, their summary, and the overlap of the leading "
        "eigenspaces beside chance. A line or point is a model, with Monte Carlo standard errors.",
    ),
    "figure_5": _spec(
        "attractors",
        "attractors dynamics",
        "Orbits of one model under each kind of fine-tuning, beside the truth, without noise (top) "
        "and with all noise on (bottom). A dot marks the end of an orbit that is not chaotic.",
    ),
    "convergence": _spec(
        "convergence",
        "traces",
        "Validation evidence during SAEM and guarded fine-tuning, a line a run, a panel a regime.",
    ),
    "louis_check": _spec(
        "louis_check",
        "louis_check",
        "Louis' identity against a direct Hessian, along random directions: the error against "
        "particles and against paths, and the estimator that samples the states as well. Points "
        "are repeats; lines are means with standard errors.",
    ),
    "gap_sweep": _spec(
        "gap_sweep",
        "gap_sweep",
        "The gap and its two parts at fixed weights, as gate noise or the observed units' process "
        "noise varies, and in a model trained without gates.",
    ),
    "filter_comparison": _spec(
        "filter_comparison",
        "filter_comparison",
        "Evidence by the gate-conditioned, utility and moment filters, relative to the utility "
        "filter with the most particles, with Monte Carlo standard errors.",
    ),
    "forecasts": _spec(
        "forecasts",
        "forecasts",
        "Forecast quality against horizon, a column a noise regime: CRPS, its ratio to the "
        "calibrated model's, and coverage. Faint lines are single runs; bold ones are medians.",
    ),
    "ablation": _spec(
        "ablation",
        "finetuning",
        "Each method with single ingredients changed, each run against the calibrated ITF "
        f"model of its seed. Bars are medians. {_MARKS}",
    ),
}
