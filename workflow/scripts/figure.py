from importlib import import_module
from pathlib import Path

from palrnn.figures.style import save
from palrnn.study.logs import logged
from palrnn.study.tables import read_tables

with logged(snakemake):
    tables = read_tables(snakemake.input.get("tables", []))
    figure = import_module(snakemake.params.module).draw(tables)
    save(figure, Path(snakemake.output.pdf))
    save(figure, Path(snakemake.output.png))
