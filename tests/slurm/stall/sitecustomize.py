"""On PYTHONPATH, this holds the first training job at its first checkpoint until it is cancelled.

Otherwise the test would need a training that lasts long enough on the fastest machine.
"""

import os
import sys
import time
from pathlib import Path

STALLED = Path("stalled-job")

if (
    sys.orig_argv[-1].endswith(".train.py")
    and "SLURM_JOB_ID" in os.environ
    and not STALLED.exists()
):
    from palrnn.support import checkpoint, files

    def write_and_stall(path, state):
        files.write_arrays(path, state)
        files.write_text(STALLED, os.environ["SLURM_JOB_ID"])
        time.sleep(600)

    checkpoint.SECONDS_BETWEEN_SAVES = 0
    checkpoint.write_arrays = write_and_stall
