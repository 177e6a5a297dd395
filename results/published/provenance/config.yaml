calibration:
  window: 200
  windows: 8
  validation_windows: 32
  max_steps: 200
  rate: 0.2
  floor: 1.0e-06
saem:
  iterations: 40
  window: 200
  windows: 8
  particles: 8
  blend: 1.0
  calibrated_blend: 0.15
  ridge: 1.0e-05
  averaged: 0.5
  validation_windows: 16
  floor: 1.0e-06
guarded:
  steps: 1000
  window: 200
  windows: 8
  validation_windows: 64
  rate: 0.01
  noise_rate: 0.03
  trust: 0.002
  gate_noise: 0.01
  hidden_noise: 1.0e-06
  trap_penalty: 0.1
  floor: 1.0e-06
  precondition: true
  average: true
  guard: true
  checkpoints: 16
  starts: 8
  rollout: 100000
name: reproduction
device: auto
batching: seed
grid: true
regimes:
- - 0.1
  - 0.1
- - 0.1
  - 0.3
- - 0.1
  - 0.5
- - 0.3
  - 0.1
- - 0.3
  - 0.3
- - 0.3
  - 0.5
- - 0.5
  - 0.1
- - 0.5
  - 0.3
- - 0.5
  - 0.5
taus:
- 4
- 8
- 16
- 32
- 64
seeds:
- 0
finetune_tau: null
showcase_dataset: p0.3_o0.3
ablation_datasets:
- p0.1_o0.1
- p0.3_o0.3
- p0.5_o0.5
skip: []
also:
- evidence_fit
- control
curvature_arms:
- evidence_fit
merge:
- results/earlier
- results/unmerged/seed5
- results/unmerged/seed6
- results/unmerged/seed7
- results/unmerged/seed8
- results/unmerged/seed9
- results/unmerged/seed10
- results/unmerged/seed11
- results/unmerged/seed12
- results/unmerged/seed13
- results/unmerged/seed14
- results/unmerged/seed15
- results/unmerged/seed16
- results/unmerged/seed17
- results/unmerged/seed18
- results/unmerged/seed19
recordings: []
ablations:
- name: exact_smoother
  saem:
    smoother: exact
    particles: 16
- name: exact_smoother_calibrated
  saem:
    smoother: exact
    particles: 16
  arm: saem_full_calibrated
- name: sharp_gates
  evidence_fit:
    sharpness: 100
- name: double_rank
  evidence_fit:
    hidden: 3
- name: first_order
  evidence_fit:
    second_order: false
    iterations: 100
- name: no_repairs
  evidence_fit:
    repair: false
fit:
  method: auto
  budget: null
  seed: 0
  sensor: null
system:
  name: lorenz63
  dt: null
  train_steps: 80000
  validation_steps: 20000
  test_steps: 20000
  seed: 0
  per_seed: true
training:
  latent: 30
  gated: 10
  updates: 100000
  batch: 16
  steps: 200
  first_rate: 0.001
  last_rate: 1.0e-05
  clip: 10.0
  gate_noise: 0.05
evidence_fit:
  gates: 16
  added_gates: 24
  hidden: 0
  sharpness: 1.0
  span: 1.5
  iterations: 30
  second_order: true
  least_noise: 0.0001
  most_drift: null
  repair: true
evidence:
  window: 200
  windows: 16
  particles: 32
  repeats: 2
curvature:
  window: 200
  windows: 6
  paths: 32
  particles: 16
  probes: 2
matrices:
  window: 200
  windows: 1
  paths: 16
  particles: 16
  directions: 20
  ridge: 1.0e-06
dynamics:
  steps: 50000
  burn_in: 1000
  starts: 4
  estimator: auto
  bins: 30
  smoothing: null
  exponents: null
forecasts:
  history: 100
  horizon: 200
  origins: 16
  members: 100
  level: 0.9
control:
  updates: 10000
toy:
  gate_noises:
  - 0.03
  - 0.05
  - 0.1
  - 0.2
  - 0.3
  - 0.5
  - 1.0
  seeds: 20
  steps: 2000
  coefficients:
  - 0.9
  - 0.6
  noise: 0.15
showcase:
  window: 200
  particles: 128
  orbit_steps: 2500
louis_check:
  window: 200
  windows: 1
  particles:
  - 1
  - 4
  - 16
  paths:
  - 8
  - 32
  - 128
  repeats: 6
  tiny_repeats: 40
  directions: 3
gap_sweep:
  gate_noises:
  - 0.005
  - 0.02
  - 0.05
  - 0.1
  - 0.2
  q_scales:
  - 0.01
  - 0.1
  - 1.0
  - 10.0
filter_comparison:
  window: 200
  windows: 8
  particles:
  - 8
  - 32
  - 128
  repeats: 4
verdicts:
  confidence: 0.95
  least_toy_change: 0.0
  least_gap: 0.0
  least_switching_gap: 0.01
  least_evidence_gain: 0.0
  d_stsp_margin: 1.1
  lambda_1_margin: 0.02
targets:
  noisy_from: 0.3
  noisy_d_stsp_ratio: 0.5
  quiet_up_to: 0.1
  quiet_d_stsp: 0.25
  quiet_lambda_1_error: 0.1
  lost_chaos_share: 0.05
  seconds: 60.0
  resamples: 2000
