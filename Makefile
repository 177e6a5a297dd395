PYTHON ?= python3
VENV ?= .venv
export BENCHMARK_VENV ?= .venv-benchmark
CORES ?= all
CONFIG ?=
ARGS ?=
GPU_PYTHON ?= 3.12
GPU_PACKAGES ?= pydantic pydantic-core annotated-types typing-inspection typing-extensions filelock

export PATH := $(abspath $(VENV))/bin:$(PATH)
# Each job starts a Python, which would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE
BIN := $(VENV)/bin
# Each finished job leaves a timer that wakes Snakemake once in each timespan.
SNAKEMAKE := $(BIN)/snakemake --max-jobs-per-timespan 1000/10s --cores $(CORES)
# One BLAS thread a process: the tests already run side by side.
PYTEST := env OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest

.PHONY: help install run test test-quick test-all lint docs test-studies test-slurm test-wheel test-conda gpu-check gpu-wheels benchmark chaos-benchmark measured-benchmark sensor-benchmark explanation-benchmark

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 17

install: $(VENV)/.run ## build .venv from the pins in envs/

run: $(VENV)/.run ## run the study; CONFIG=config/smoke.yaml picks another
	$(SNAKEMAKE) $(ARGS) $(if $(CONFIG),--configfile "$(CONFIG)")

# Side by side, since mypy and the manual use only one core.
test: $(VENV)/.test ## lint, the manual, and every quick test
	$(MAKE) --jobs 2 --no-print-directory test-quick lint docs

test-quick: $(VENV)/.test ## those tests alone
	$(PYTEST) -n auto --maxprocesses 4 --dist loadfile $(ARGS)

# Side by side, since the cluster's test mostly waits.
test-all: test ## that, then whole studies, Slurm (needs root) and the wheel
	$(MAKE) --jobs 3 --output-sync test-studies test-slurm test-wheel

lint: $(VENV)/.test ## style, types and the direction of imports
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/.test ## build the manual into site/; any warning is an error
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

test-studies: $(VENV)/.test ## whole studies at a tiny size, and the other slow tests
	$(PYTEST) -m "study or slow" $(ARGS)

test-slurm: $(VENV)/.test ## the smoke study on a throw-away Slurm cluster (needs root)
	bash tests/slurm/with-cluster.sh $(PYTEST) -m slurm tests/slurm $(ARGS)

test-wheel: $(VENV)/.test ## install a wheel outside the checkout and run the study from it
	$(PYTEST) -m wheel tests/release $(ARGS)

test-conda: $(VENV)/.test ## the smoke study with --sdm conda (needs conda, and downloads PyTorch)
	$(PYTEST) -m conda tests/release $(ARGS)

gpu-wheels: $(VENV)/.run ## what benchmarks/gpu-offline.sh needs on a machine without a network
	rm -rf .wheels
	$(BIN)/pip download --quiet --no-deps --only-binary=:all: --dest .wheels \
		--python-version $(GPU_PYTHON) --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 \
		--constraint envs/requirements.txt $(GPU_PACKAGES)

gpu-check: $(VENV)/.run ## all GPU checks and benchmarks, without Snakemake
	$(BIN)/python benchmarks/gpu.py $(ARGS)

benchmark: $(VENV)/.run $(BENCHMARK_VENV)/.peers ## palrnn and its peers on 100 attractors (over an hour)
	$(SNAKEMAKE) benchmark --snakefile benchmarks/Snakefile $(ARGS)
	$(BIN)/python -m benchmarks.attractors page results/benchmark docs/benchmark.md README.md

chaos-benchmark: $(VENV)/.run $(BENCHMARK_VENV)/.peers ## how often `palrnn lyapunov` is right (an hour)
	$(SNAKEMAKE) chaos_benchmark --snakefile benchmarks/Snakefile $(ARGS)
	$(BIN)/python -m benchmarks.attractors page results/benchmark docs/benchmark.md

measured-benchmark: $(VENV)/.benchmark ## palrnn and its peers on 16 measured recordings, which it downloads
	$(SNAKEMAKE) measured_benchmark --snakefile benchmarks/Snakefile $(ARGS)
	$(BIN)/python -m benchmarks.attractors page results/benchmark docs/benchmark.md README.md

sensor-benchmark: $(VENV)/.run $(BENCHMARK_VENV)/.peers ## flows under coloured noise, drift, hum and uneven times
	$(SNAKEMAKE) sensor_benchmark --snakefile benchmarks/Snakefile $(ARGS)
	$(BIN)/python -m benchmarks.attractors page results/benchmark docs/benchmark.md

explanation-benchmark: $(VENV)/.benchmark $(BENCHMARK_VENV)/.peers ## equations, attractors and smallest networks of known systems
	$(SNAKEMAKE) explanation_benchmark --snakefile benchmarks/Snakefile $(ARGS)
	$(BIN)/python -m benchmarks.attractors page results/benchmark docs/benchmark.md README.md

$(VENV)/.benchmark: envs/requirements-benchmark.txt $(VENV)/.run
	$(BIN)/python -m pip install --quiet -r $<
	@touch $@

$(BENCHMARK_VENV)/.peers: envs/requirements-attractors.txt
	$(PYTHON) -m venv $(BENCHMARK_VENV)
	$(BENCHMARK_VENV)/bin/python -m pip install --quiet -r $<
	@touch $@

$(VENV)/.run: envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "palrnn needs Python 3.11 or newer: try make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r $< --editable .
	@touch $@

$(VENV)/.test: envs/requirements-test.txt $(VENV)/.run
	$(BIN)/python -m pip install --quiet -r $<
	@touch $@
