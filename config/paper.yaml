# The paper's whole grid: 9 regimes × 5 forcing intervals × 20 seeds. Meant for a GPU or a cluster.
# yaml-language-server: $schema=schema.json
name: paper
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
batching: regime  # a GPU trains all seeds at once; without GPUs, use `seed`
showcase_dataset: p0.3_o0.3
also: [evidence_fit, control]
ablations:
  - {name: no_trap_penalty, guarded: {trap_penalty: 0}, datasets: [p0.5_o0.1]}
  - {name: no_penalty_no_guard, guarded: {trap_penalty: 0, guard: false}, datasets: [p0.5_o0.1]}
  - {name: no_trust_region, guarded: {trust: 1.0e+9}, datasets: [p0.5_o0.1]}
  - {name: no_preconditioning, guarded: {precondition: false}, datasets: [p0.5_o0.1]}
  - {name: no_averaging, guarded: {average: false}, datasets: [p0.5_o0.1]}
  - {name: same_gate_noise, guarded: {gate_noise: null}, datasets: [p0.5_o0.1]}
  - {name: exact_smoother, saem: {smoother: exact, particles: 16}}
  - {name: exact_smoother_calibrated, arm: saem_full_calibrated, saem: {smoother: exact, particles: 16}}
  - {name: sharp_gates, evidence_fit: {sharpness: 100}}
  - {name: double_rank, evidence_fit: {hidden: 3}}
  - {name: first_order, evidence_fit: {second_order: false, iterations: 100}}
  - {name: no_repairs, evidence_fit: {repair: false}}
