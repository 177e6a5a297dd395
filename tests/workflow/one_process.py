"""The `snakemake` command, with the rules' scripts run inside it one at a time.

A tiny job spends most of its time on starting Python. The tests of the wheel, of Slurm and of
`verify` run each script in a process of its own, as users do.
"""

import logging
import os
import subprocess
import sys
from pathlib import Path

from snakemake.benchmark import benchmarked
from snakemake.cli import main
from snakemake.script import PythonScript


def execute_script(script, file, edit=False):
    streams, path = {number: os.dup(number) for number in (1, 2)}, list(sys.path)
    try:
        with benchmarked(benchmark_record=script.bench_record):
            exec(compile(Path(file).read_bytes(), file, "exec"), {"__file__": file})
    except SystemExit as stop:
        print(stop, file=sys.stderr)
        raise subprocess.CalledProcessError(1, file) from None
    finally:
        sys.path[:] = path
        logging.root.handlers.clear()
        sys.stdout.flush()
        for number, copy in streams.items():
            os.dup2(copy, number)
            os.close(copy)


if __name__ == "__main__":
    PythonScript.execute_script = execute_script
    sys.argv[0] = "snakemake"
    main()
