"""Processors without AVX-512 get narrower vectors and other tiles, so those run here too."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from palrnn.kernels.jit import CPU_FEATURES

TESTS = Path(__file__).parents[1]


@pytest.mark.skipif("+avx512f" not in CPU_FEATURES, reason="all tests take the narrow path here")
@pytest.mark.slow
def test_the_products_and_the_trainer_are_right_with_avx2():
    narrow = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    files = TESTS / "kernels/test_simd.py", TESTS / "paper/test_backends.py"
    command = [sys.executable, "-m", "pytest", "-q", *files, "-k", "products or numba"]
    done = subprocess.run(command, env=os.environ | narrow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
