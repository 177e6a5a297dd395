import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")
BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def run(script, *arguments, **variables):
    environment = os.environ | {"TRITON_INTERPRET": "0"} | variables
    command = [sys.executable, BENCHMARKS / script, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_all_gpu_checks_pass_at_toy_size(tmp_path):
    result = run("gpu.py", "--tiny", "--out", tmp_path / "gpu.json")
    assert result.returncode == 0, result.stdout + result.stderr
    checks = json.loads((tmp_path / "gpu.json").read_text())["checks"]
    assert sum(check.get("passed", False) for check in checks.values()) == 2
    assert "passed" not in checks["trained_models_against_cpu"]  # Two models could not fail it.
    assert checks["training_speed"]["backend"] == "triton"


@pytest.mark.slow
def test_full_size_checks_refuse_to_run_without_a_gpu():
    result = run("gpu.py", CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 2
    assert "no GPU" in result.stderr


@pytest.mark.slow
def test_the_kernel_compiles_for_an_h100_and_stays_in_registers(tmp_path):
    result = run("gpu_compile.py", "30", TRITON_CACHE_DIR=str(tmp_path))
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["spilled_bytes"] < 256
