"""Draw one figure from tables."""

import importlib

from palrnn.figures.style import save
from palrnn.stages.job import Job
from palrnn.stages.table_files import read_tables


def run(job: Job, module: str) -> None:
    figure = importlib.import_module(module).draw(read_tables(job.inputs))
    for path in job.outputs:
        if path.suffix in (".pdf", ".png"):
            save(figure, path)
