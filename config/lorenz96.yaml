# Lorenz-96 with 20 variables. The filters' cost grows with the cube of `latent`.
# yaml-language-server: $schema=schema.json
name: lorenz96
system: {name: lorenz96, dt: 0.04}
regimes: [[0.1, 0.1]]
taus: [20]
seeds: [0]
training: {latent: 100, gated: 50}
skip: [toy, louis_check, gap_sweep, filter_comparison]
