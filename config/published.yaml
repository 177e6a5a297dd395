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
