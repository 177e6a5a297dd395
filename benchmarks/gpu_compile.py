"""Compile the Triton kernel for an H100 and print what it needs. Takes no GPU, and runs nothing.

python benchmarks/gpu_compile.py [LATENT ...]
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import triton
from triton.backends.compiler import GPUTarget

from palrnn.paper.forcing import triton_backend
from palrnn.paper.forcing.state import Problem

H100 = SimpleNamespace(
    get_current_device=lambda: 0,
    get_current_stream=lambda device: 0,
    get_current_target=lambda: GPUTarget("cuda", 90, 32),
)


def compile_kernel(problem, launch=None):
    """The kernel as `radam` would launch it, so that its real arguments are checked too."""
    triton.runtime.driver.set_active(H100)
    kernel, compiled = triton_backend.run_updates, []

    def compile_only(*arguments, **options):
        compiled.append(kernel.warmup(*arguments, grid=(1,), **options))

    floats, whole = np.zeros((1, 1), np.float32), np.ones((1, 1, 1), np.int64)
    state = dict.fromkeys(("weights", "first_moment", "second_moment"), floats)
    with patch.object(triton_backend, "run_updates", defaultdict(lambda: compile_only)):
        triton_backend.radam(state, floats, whole, whole, floats, problem, launch)
    return compiled[0]


def resources(kernel):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as binary:
        binary.write(kernel.asm["cubin"])
        binary.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", binary.name]
        usage = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    registers, stack = re.search(r"REG:(\d+) STACK:(\d+)", usage).groups()
    return {
        "warps": kernel.metadata.num_warps,
        "registers": int(registers),
        "spilled_bytes": int(stack),
        "shared_bytes": kernel.metadata.shared,
    }


if __name__ == "__main__":
    for latent in map(int, sys.argv[1:] or [30, triton_backend.MOST_LATENT]):
        problem = Problem(latent, gated=latent // 3, channels=3, batch=16, steps=200, clip=10.0)
        print(json.dumps({"latent": latent, **resources(compile_kernel(problem))}))
