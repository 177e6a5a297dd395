# The study behind results/published: the paper's whole grid, with three seeds.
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
guarded: {hidden_noise: null}  # The published models keep the noise of their hidden units.
ablations:
  - {name: no_trap_penalty, guarded: {trap_penalty: 0}}
  - {name: no_penalty_no_guard, guarded: {trap_penalty: 0, guard: false}}
  - {name: no_trust_region, guarded: {trust: 1.0e+9}}
  - {name: no_preconditioning, guarded: {precondition: false}}
  - {name: no_averaging, guarded: {average: false}}
  - {name: same_gate_noise, guarded: {gate_noise: null}}
ablation_datasets: [p0.5_o0.1]
