from importlib import import_module
from pathlib import Path

from palrnn.study.job_files import logged
from palrnn.study.tables import read_tables
from palrnn.support.plot_style import save

with logged(snakemake):
    tables = read_tables(snakemake.input.get("tables", []))
    figure = import_module(snakemake.params.module).draw(tables)
    save(figure, Path(snakemake.output.pdf))
    save(figure, Path(snakemake.output.png))
