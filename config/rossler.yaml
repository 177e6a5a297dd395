# The Rössler system, with the same model and fine-tuning defaults as Lorenz-63.
# yaml-language-server: $schema=schema.json
name: rossler
system: {name: rossler}
regimes: [[0.1, 0.1], [0.1, 0.3]]
taus: [16]
seeds: [0, 1, 2]
skip: [saem_calib, saem_full_calibrated, curvature, matrices, forecasts,
       toy, louis_check, gap_sweep, filter_comparison]
