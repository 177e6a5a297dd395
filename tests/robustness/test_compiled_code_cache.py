import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import palrnn

# z' = z / 2 + 1 from 0, in the type given, which numba keeps as one more entry of the same index.
JOB = """
import json, resource, sys
import numpy as np
from palrnn.kernels import rollout as module

one = np.ones((1, 1), sys.argv[1])
if len(sys.argv) > 2:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
no_noise = np.empty(0), 0.0, np.random.default_rng(0)
states, _ = module.run(np.full(1, 0.5), np.zeros((1, 1)), one, 0, np.zeros(1), 60, 1, *no_noise)
last, compiled = states[-1, 0], len(module.run.stats.cache_misses)
print(json.dumps({"last": last, "compiled": compiled, "file": module.__file__}))
"""


def start(*arguments, **variables):
    command = [sys.executable, "-B", "-c", JOB, *arguments]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, text=True, **pipes)


def finish(job):
    output, log = job.communicate()
    assert job.returncode == 0, log
    result = json.loads(output)
    assert result["last"] == 2
    return result | {"log": log}


@pytest.mark.slow
def test_jobs_that_start_together_compile_once_and_leave_a_sound_cache(tmp_path):
    types = ["float64", "float32"]
    jobs = [start(name, PALRNN_CACHE_DIR=tmp_path) for name in 2 * types]
    assert sum(finish(job)["compiled"] > 0 for job in jobs) == len(types)
    for name in types:
        assert finish(start(name, PALRNN_CACHE_DIR=tmp_path))["compiled"] == 0


@pytest.mark.slow
def test_a_disk_that_fills_during_compilation_does_not_spoil_the_cache(tmp_path):
    _, log = start("float64", "4000", PALRNN_CACHE_DIR=tmp_path).communicate()
    assert "File too large" in log
    assert finish(start("float64", PALRNN_CACHE_DIR=tmp_path))["compiled"] > 0


@pytest.mark.slow
def test_an_edit_to_a_module_that_a_kernel_imports_compiles_it_again(tmp_path):
    package, places = tmp_path / "palrnn", {"PYTHONPATH": tmp_path, "PALRNN_CACHE_DIR": tmp_path}
    shutil.copytree(Path(palrnn.__file__).parent, package)
    assert [finish(start("float64", **places))["compiled"] for _ in range(2)] == [1, 0]
    with (package / "kernels/jit.py").open("a") as imported:
        imported.write("EDITED = True\n")
    assert finish(start("float64", **places))["compiled"] == 1


@pytest.mark.slow
def test_a_read_only_install_works_even_with_nowhere_to_cache(tmp_path):
    site = tmp_path / "site"
    package = Path(palrnn.__file__).parent
    shutil.copytree(package, site / "palrnn", ignore=shutil.ignore_patterns("__pycache__"))
    installed = set(site.rglob("*"))
    # Root ignores permissions, but even root cannot make a folder inside a file.
    (tmp_path / "file").touch()
    for path in installed:
        path.chmod(0o555)
    result = finish(start("float64", PYTHONPATH=site, PALRNN_CACHE_DIR=tmp_path / "file" / "cache"))
    assert Path(result["file"]).is_relative_to(site)
    assert "Set PALRNN_CACHE_DIR" in result["log"]
    assert set(site.rglob("*")) == installed
