"""The study's tables and what each column means. workflow/tables.md is generated from this.

Values are in model units (standardised by the training data), and a cell with no value is empty.
"""

from collections.abc import Iterable
from typing import NamedTuple

from palrnn.study.arms import ABLATION_PREFIX

WEIGHTINGS = ("process", "observation", "residual")


class Table(NamedTuple):
    description: str
    columns: dict[str, str]


def _standard_errors(names: Iterable[str]) -> dict[str, str]:
    return {f"{name}_se": f"Monte Carlo standard error of `{name}`." for name in names}


RUN_COLUMNS = {
    "dataset": "A noise regime such as `p0.1_o0.3`, or a recording's name.",
    "system": "The simulated system, or `recording`.",
    "process_noise": "σ_proc; empty for a recording.",
    "observation_noise": "σ_obs; empty for a recording.",
    "tau": "Forcing interval τ of ITF training.",
    "seed": "Training seed.",
    "arm": f"One of the arms, or `{ABLATION_PREFIX}NAME`.",
}
_STATUS = "`ok`, or why there is no value, such as `diverged`."
_ESTIMATES = {
    "gap": "log10(tr I_ITF / tr I_obs), in decades; empty unless both traces are positive.",
    "switching_gap": "The gap's switching part, −log10(1 − MIR).",
    "trace_path": "tr I_path per step.",
    "trace_switch": "tr I_switch per step.",
    "trace_observed": "tr I_obs per step.",
    "mir": "Missing-information ratio, tr I_switch / tr I_path.",
    "gate_entropy": "Mean posterior entropy of a gate, in bits.",
}
_CURVATURE = {
    "weighting": "Λ of the ITF curvature: `process`, `observation` or `residual`.",
    "status": _STATUS,
    "trace_itf": "tr I_ITF per step.",
    "conditional_gap": "The gap's conditional part, log10(tr I_ITF / tr I_path).",
    **_ESTIMATES,
    **_standard_errors(_ESTIMATES),
    "observed_q": "Geometric mean of Q on the observed units, which sets the `process` weighting.",
    "effective_paths": "Mean effective number of gate paths in a window.",
}
_STEP = {"step": "Time step within the window, from 0."}
_ROLLOUT = {"rollout": "`core` for the noise-free model, or `stochastic` with all noise on."}
_EVIDENCE = {"log_evidence_per_step": "Held-out log evidence, in nats per step."}
_INTERVAL = {
    "ci_low": "Lower end of the confidence interval over seeds.",
    "ci_high": "Its upper end.",
    "seeds": "Seeds that the value rests on.",
}

TABLES = {
    "recordings": Table(
        "Each recording has one row on its best model, even if it could not be fitted. Values are "
        "in the recording's own units.",
        {
            "dataset": "The recording's name.",
            "status": "`fitted`, or `failed` with the reason in `warnings`.",
            "quality": "Whether free runs are the attractor: `good`, `doubtful` or `poor`.",
            "dynamics": "What the noise-free model does in the long run, such as `chaotic`.",
            "lambda_1": "Largest Lyapunov exponent.",
            "lambda_1_se": "Its standard error over free runs, without the error of the fit.",
            "lambda_2": "Second exponent.",
            "lambda_3": "Third exponent.",
            "lyapunov_unit": "`per unit time`, or `per step` without a `dt`.",
            "log_evidence_per_step": "Log evidence of the test part, in nats per step.",
            "log_evidence_se": "Its standard error over windows.",
            "d_stsp": "State-space divergence of runs with noise from the test part.",
            "d_stsp_se": "Its standard error.",
            "d_stsp_floor": "The same between the halves of the test part.",
            "d_h": "Hellinger distance between their power spectra.",
            "d_h_se": "Its standard error.",
            "d_h_floor": "The same between the halves of the test part.",
            "validation_evidence": "Log evidence of the validation part, in nats per step.",
            "method": "`evidence` or `itf` after a search, and the chosen arm after a grid.",
            "tau": "The model's forcing interval.",
            "seed": "Its seed.",
            "states": "Its states, or for teacher forcing the units that are forced.",
            "rows": "Time steps in the recording.",
            "channels": "Channels in the recording.",
            "dt": "Time between its rows.",
            "model": "The model file, within the study's folder.",
            "report": "The page on the model and the test part.",
            "files": "The recording's files.",
            "warnings": "What is wrong, and what to try.",
        },
    ),
    "runs": Table(
        "Each model has one row, even if it failed.",
        {
            **RUN_COLUMNS,
            "status": "How its step ended, such as `diverged` or `not calibrated`.",
            "backend": "What computed it.",
            "loss": "Last ITF training loss (`baseline` rows).",
            "q_observed": "Mean of Q over the observed units.",
            "q_hidden": "Mean of Q over the other units.",
            "r": "Mean of R.",
        },
    ),
    "evidence": Table(
        "Each model's evidence is estimated on the same test windows, by the gate-conditioned RBPF "
        "or, for rounded gates, the extended Kalman filter.",
        {
            **RUN_COLUMNS,
            "status": _STATUS,
            **_EVIDENCE,
            "standard_error": "Its Monte Carlo standard error.",
            "window_standard_error": "Its standard error over windows.",
            "window": "Steps in a window.",
            "windows": "Windows used.",
        },
    ),
    "curvature": Table(
        "The curvatures and their gap on test windows have one row per model and weighting.",
        {**RUN_COLUMNS, **_CURVATURE},
    ),
    "dynamics": Table(
        "Each model has one row for its free runs without noise, and one for those with noise. "
        "For a recording, the first has no distances.",
        {
            **RUN_COLUMNS,
            **_ROLLOUT,
            "status": "`chaotic`, `periodic`, `fixed point` or `diverged`.",
            "d_stsp": "State-space divergence from the reference.",
            "d_stsp_se": "Its standard error.",
            "d_stsp_floor": "The same for truth against independent truth.",
            "d_h": "Hellinger distance between power spectra.",
            "d_h_se": "Its standard error.",
            "d_h_floor": "The same for truth against independent truth.",
            "lambda_1": "Largest Lyapunov exponent, per unit time, or per step without a `dt`.",
            "lambda_1_se": "Its standard error.",
            "lambda_2": "Second exponent.",
            "lambda_3": "Third exponent.",
            "lambda_1_true": "The system's largest exponent, where known.",
            "lambda_1_error": "Absolute error of `lambda_1`.",
            "positive_sum_error": "Absolute error of the sum of the positive exponents.",
        },
    ),
    "finetuning": Table(
        "Each arm at the fine-tuning interval is paired with the `calibrated` model of its seed.",
        {
            **RUN_COLUMNS,
            **_EVIDENCE,
            "evidence_gain": "Evidence minus that of `calibrated`.",
            "d_stsp": "D_stsp of the noise-free model, or of runs with noise for a recording.",
            "d_stsp_ratio": "`d_stsp` over that of `calibrated`.",
            "lambda_1_error": "Absolute error of the noise-free model's largest exponent.",
            "lambda_1_error_change": "`lambda_1_error` minus that of `calibrated`.",
            "status": "Status of the noise-free model.",
            "status_before": "The same status for `calibrated`.",
            "varies": "For an ablation, the arm whose settings it changes.",
        },
    ),
    "traces": Table(
        "These rows trace the convergence of each fine-tuning run.",
        {
            **RUN_COLUMNS,
            "step": "SAEM iteration or gradient step.",
            "validation_evidence": "Log evidence per step on validation windows.",
            "status": "Status of the noise-free model, at the checkpoints that the guard examined.",
            "chosen": "Whether guarded fine-tuning kept this checkpoint; empty for SAEM.",
        },
    ),
    "forecasts": Table(
        "Ensemble forecasts of the test data are scored at horizons spaced about logarithmically.",
        {
            **RUN_COLUMNS,
            "horizon": "Steps ahead, from 1.",
            "crps": "Continuous ranked probability score, averaged over channels.",
            "crps_se": "Its standard error over forecast origins.",
            "coverage": "Share of observations inside the interval.",
            "coverage_se": "Its standard error over forecast origins.",
            "level": "Nominal coverage of the interval.",
            "rmse": "Root mean squared error of the ensemble mean.",
        },
    ),
    "matrices": Table(
        "The curvatures of each `calibrated` model at the fine-tuning interval are compared as "
        "matrices.",
        {
            **RUN_COLUMNS,
            "epsilon": "The ridge ε added to I_ITF.",
            "mean_log_mismatch": "Mean of −log10 γ over the positive generalized eigenvalues γ.",
            "share_not_positive": "Share of γ that is not positive.",
            "overlap": "Overlap of the two leading eigenspaces, 0 to 1.",
            "chance_overlap": "The overlap expected by chance.",
            "rank": "Rank of the projected I_obs.",
            "negative_eigenvalues": "Its negative eigenvalues, counted.",
            **_standard_errors(["mean_log_mismatch", "share_not_positive", "overlap"]),
        },
    ),
    "spectra": Table(
        "These are the projected spectra behind `matrices`, each in descending order.",
        {
            **RUN_COLUMNS,
            "index": "Place in the spectrum, from 1.",
            "itf": "Eigenvalue of I_ITF.",
            "observed": "Eigenvalue of I_obs; may be negative.",
            "generalized": "γ in I_obs v = γ (I_ITF + εI) v; may be negative.",
        },
    ),
    "toy": Table(
        "The switching AR(1) has one row per gate noise and seed.",
        {
            "gate_noise": "σ_g.",
            "seed": "Seed of the simulated series.",
            **{n: _ESTIMATES[n] for n in ("gate_entropy", "mir", "trace_path", "trace_observed")},
        },
    ),
    "filter_states": Table(
        "These are the data and the RBPF's states on the first test window, for Figure 3.",
        {
            **RUN_COLUMNS,
            **_STEP,
            "channel": "Channel, from 1.",
            "observed": "The observation.",
            "mean": "Filtered mean.",
            "sd": "Filtered standard deviation.",
        },
    ),
    "filter_steps": Table(
        "These rows show the particles' health in the same window.",
        {
            **RUN_COLUMNS,
            **_STEP,
            "ess": "Effective sample size.",
            "particles": "Particles in the filter.",
            "resampled": "Whether the filter resampled.",
            "increment": "The step's log evidence.",
        },
    ),
    "filter_gates": Table(
        "These rows show the gates in the same window.",
        {**RUN_COLUMNS, **_STEP, "gate": "Gate, from 1.", "probability": "That it is open."},
    ),
    "attractors": Table(
        "These are the orbits of Figure 5, for each arm. The arm `truth` holds the reference "
        "orbit (`core`) and test data (`stochastic`). With under 3 channels, delayed copies "
        "fill in.",
        {
            "dataset": RUN_COLUMNS["dataset"],
            "seed": RUN_COLUMNS["seed"],
            "arm": "One of the arms, or `truth`.",
            **_ROLLOUT,
            "step": "Time step, from 0.",
            "x1": "First channel; empty after divergence.",
            "x2": "Second channel.",
            "x3": "Third channel.",
        },
    ),
    "louis_check": Table(
        "Louis' identity is compared with a direct Hessian, along random directions v.",
        {
            "case": "`tiny` (a built-in model, exact) or `full` (a trained one).",
            "estimator": "`louis`, `exact_hessian`, `moment_hessian`, or with the states sampled "
            "too, `sampled_states` (matched moments) and `exact_states` (`tiny` only).",
            "particles": "Particles in each path's filter; 0 for a Hessian.",
            "paths": "Gate paths per window; 0 for a Hessian.",
            "repeat": "Independent repeat, from 0.",
            "direction": "Which v, from 0.",
            "value": "vᵀ I_obs v.",
        },
    ),
    "gap_sweep": Table(
        "The gap is measured at fixed weights as σ_g or Q varies, and in a model without gates.",
        {
            **RUN_COLUMNS,
            "sweep": "`gate_noise`, `q_scale` or `no_gates` (the P = 0 control).",
            "value": "σ_g, or the factor on the observed units' Q; empty for `no_gates`.",
            **_CURVATURE,
            **_EVIDENCE,
        },
    ),
    "control": Table(
        "Models without gates, trained and calibrated like the others at the fine-tuning interval, "
        "have one row per weighting.",
        {**RUN_COLUMNS, "arm": "Always `no_gates`.", **_CURVATURE, **_EVIDENCE},
    ),
    "filter_comparison": Table(
        "Each filter estimates the evidence on the same test windows.",
        {
            **RUN_COLUMNS,
            "filter": "`gate_conditioned`, `utility` (exact) or `moment`.",
            "particles": "Particles in the filter; 0 for `moment`.",
            **_EVIDENCE,
            "standard_error": "Its Monte Carlo standard error.",
        },
    ),
    "verdicts": Table(
        "Each claim is judged by Student's t interval of a statistic computed once per seed.",
        {
            "claim": "`toy`, `gap` or `finetuning` (the paper's three), `guarded` or "
            "`evidence_fit` (ours), or `ablation`.",
            "test": "Name of this part of the claim.",
            "statistic": "What was computed, in words.",
            "value": "Its mean over seeds.",
            **_INTERVAL,
            "left_out": "Runs with no value of their own. Each counts as a failure in `value`.",
            "criterion": "Where the whole interval must lie for `reproduced`.",
            "verdict": "`reproduced`, `not reproduced` or `inconclusive`.",
            "collapsed": "Runs whose calibrated model rests, diverges or lacks its system's chaos.",
            "sound_value": "`value` without those runs.",
            "sound_ci_low": "`ci_low` without them.",
            "sound_ci_high": "`ci_high` without them.",
            "sound_verdict": "`verdict` without them.",
            "cause": "Why `verdict` is `inconclusive` whatever the interval: most runs collapsed.",
        },
    ),
    "targets": Table(
        "The targets of guarded fine-tuning have percentile bootstrap intervals over seeds.",
        {
            "target": "Name of the target.",
            "dataset": "The regime, or `all`.",
            "statistic": "What was computed, in words.",
            "value": "Its value.",
            **_INTERVAL,
            "criterion": "What `value` must satisfy.",
            "met": "Whether it does.",
        },
    ),
    "literature": Table(
        "Noise-free scores on Lorenz-63 at (0.1, 0.1) and τ = 16 stand beside arXiv 2605.31547.",
        {
            "source": "`this study` or the publication.",
            "method": "An arm, or the published method.",
            "seeds": "Seeds behind each median.",
            "d_stsp": "Median D_stsp.",
            "d_h": "Median D_H.",
            "positive_sum_error": "Median error of the summed positive exponents.",
            "protocol": "How the model was chosen and scored.",
        },
    ),
}
