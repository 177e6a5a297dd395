# `snakemake --sdm conda` builds this for the jobs. To work in it yourself:
# conda env create -f envs/environment.yaml && conda activate palrnn && pip install --no-deps -e .
# conda-forge has no Snakemake, so conda gives Python and pip gives the pinned rest.
name: palrnn
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - make
  - graphviz
  - pip:
      - -r requirements.txt
