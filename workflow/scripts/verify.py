import sys
from pathlib import Path

from palrnn.study.verification import verify
from palrnn.support.errors import InputError

params = snakemake.params
try:
    verify(params.published, params.folder, params.choice, snakemake.threads)
except InputError as error:
    Path(snakemake.log[0]).write_text(f"error: {error}\n", encoding="utf-8")
    sys.exit(f"error: {error}")
