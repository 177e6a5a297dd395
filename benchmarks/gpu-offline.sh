#!/usr/bin/env bash
# The GPU check on a machine that has PyTorch, Triton, Numba and SciPy, but no network and no palrnn.
# Run `make gpu-wheels` elsewhere first, and bring .wheels with the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=$(mktemp -d)
trap 'rm -rf "$packages"' EXIT
python3 -m pip install --quiet --no-index --no-deps --no-compile --target "$packages" .wheels/*.whl
PYTHONPATH=src:$packages PYTHONUNBUFFERED=1 python3 benchmarks/gpu.py "$@"
