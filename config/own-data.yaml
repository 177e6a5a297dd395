# The study on your own recording. Name your files, then:
#   snakemake --cores all --configfile config/own-data.yaml
# yaml-language-server: $schema=schema.json
name: own-data
regimes: []  # no simulated data
recordings:
  - name: recording
    files: [data/recording.csv]  # several files are separate trials
    delays: 1  # for a scalar series: auto, or a number with `lag`
    validation: 0.15
    test: 0.2
taus: [4, 16, 64]
seeds: [0, 1, 2]
training: {latent: 30, gated: 10}
