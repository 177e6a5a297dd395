# The study behind results/published: the paper's grid with three seeds.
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
seeds: [0, 1, 2]
showcase_dataset: p0.3_o0.3
ablations:
  - {name: no_guard, guarded: {guard: false}}
  - {name: no_preconditioning, guarded: {precondition: false}}
  - {name: no_averaging, guarded: {average: false}}
  - {name: same_gate_noise, guarded: {gate_noise: null}}
ablation_datasets: [p0.5_o0.5]
