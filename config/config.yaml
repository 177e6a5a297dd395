# The default study: full-size models and full training on a small grid.
# config/README.md lists every key; what is left out here has its default.
# yaml-language-server: $schema=schema.json
name: default
device: auto
regimes: [[0.1, 0.1], [0.3, 0.3], [0.5, 0.5]]  # [process noise, observation noise]
taus: [4, 16, 64]
seeds: [0, 1]
showcase_dataset: p0.3_o0.3
also: [evidence_fit]
curvature_arms: [evidence_fit]
