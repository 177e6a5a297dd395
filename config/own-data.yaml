# The best model of each of your recordings, its report, and one table. Name your files, then:
#   snakemake --cores all --configfile config/own-data.yaml
# yaml-language-server: $schema=schema.json
name: own-data
grid: false  # search for each model as `palrnn fit` does
recordings:
  - name: recording
    files: [data/recording.csv]  # several files are separate trials
    test: 0.2  # the share at the end that scores the model
  # - each: data/cells/*.csv  # every file is a recording of its own
  #   columns: [voltage]  # any reading option of the commands
  #   inputs: [current]

# With these keys in place of `grid`, the recordings go through the paper's whole study:
# regimes: []
# taus: [4, 16, 64]
# seeds: [0, 1, 2]
# training: {latent: 30, gated: 10}
