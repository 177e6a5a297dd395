# The study behind results/published: the paper's whole grid, each seed with its own data.
# yaml-language-server: $schema=schema.json
name: reproduction
regimes:  # [process noise, observation noise]
  - [0.1, 0.1]
  - [0.1, 0.3]
  - [0.1, 0.5]
  - [0.3, 0.1]
  - [0.3, 0.3]
  - [0.3, 0.5]
  - [0.5, 0.1]
  - [0.5, 0.3]
  - [0.5, 0.5]
taus: [4, 8, 16, 32, 64]
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
system: {per_seed: true}
showcase_dataset: p0.3_o0.3
showcase: {orbit_steps: 2500}  # keeps the published tables small
also: [evidence_fit, control]
# Models differ far more than the estimates for one model, so the effort goes into seeds.
curvature_arms: [evidence_fit]
curvature: {windows: 6}
evidence: {windows: 16, repeats: 2}
matrices: {windows: 1}
forecasts: {origins: 16}
control: {updates: 10000}
ablations:
  - {name: exact_smoother, saem: {smoother: exact, particles: 16}}
  - {name: exact_smoother_calibrated, arm: saem_full_calibrated, saem: {smoother: exact, particles: 16}}
  - {name: sharp_gates, evidence_fit: {sharpness: 100}}
  - {name: double_rank, evidence_fit: {hidden: 3}}
  - {name: first_order, evidence_fit: {second_order: false, iterations: 100}}
  - {name: no_repairs, evidence_fit: {repair: false}}
ablation_datasets: [p0.1_o0.1, p0.3_o0.3, p0.5_o0.5]
