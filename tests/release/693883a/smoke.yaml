# Every rule at a tiny size, to check the plumbing. The numbers mean nothing.
# yaml-language-server: $schema=schema.json
name: smoke
regimes: [[0.1, 0.1]]
taus: [4, 16]
seeds: [0, 1]
also: [evidence_fit, control]
system: {train_steps: 4000, validation_steps: 1000, test_steps: 1000}
training: {latent: 8, gated: 2, updates: 1500, batch: 8, steps: 50, first_rate: 0.01}
calibration: {window: 50, windows: 2, validation_windows: 4, max_steps: 20}
saem: {iterations: 3, window: 50, windows: 2, particles: 4, validation_windows: 2}
guarded: {steps: 40, window: 50, windows: 2, validation_windows: 4, checkpoints: 2, starts: 2, rollout: 2000}
evidence_fit: {gates: 8, added_gates: 0, iterations: 6, repair: false}
ablations:
  - {name: no_guard, guarded: {guard: false}}
evidence: {window: 50, windows: 4, particles: 8, repeats: 2}
curvature: {window: 50, windows: 2, paths: 4, particles: 4}
matrices: {window: 50, windows: 2, paths: 4, particles: 4, directions: 4}
dynamics: {steps: 2000, burn_in: 100, starts: 2, bins: 8}
forecasts: {history: 20, horizon: 20, origins: 4, members: 10}
toy: {gate_noises: [0.03, 0.3, 1.0], seeds: 4, steps: 500}
showcase: {window: 50, particles: 16, orbit_steps: 500}
louis_check: {window: 20, particles: [2, 8], paths: [4, 16], repeats: 2, tiny_repeats: 2, directions: 2}
gap_sweep: {gate_noises: [0.02, 0.2], q_scales: [0.1, 1.0]}
filter_comparison: {window: 50, windows: 2, particles: [4, 16], repeats: 2}
targets: {resamples: 100}
