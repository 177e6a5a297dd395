import re
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

import palrnn.study.figures
from palrnn.study.figures.catalog import FIGURES, SHARED
from palrnn.study import costs, launch
from palrnn.study.plan import JUDGEMENTS, Plan
from palrnn.study.publish import check_publishable
from palrnn.support.errors import InputError
from palrnn.support.revisions import revision
from palrnn.study.columns import TABLES


def plainly(function, *arguments):
    """Let Snakemake print an error's message without a traceback."""
    try:
        return function(*arguments)
    except InputError as error:
        raise WorkflowError(str(error)) from None


LAUNCH = plainly(launch.start, config, workflow.configfiles)
study = LAUNCH.study
plan = plainly(Plan, study)
MERGED_TABLES = plainly(plan.merged_tables)
config["name"] = study.name  # For the report.
SETTINGS = study.model_dump(mode="json")
TAU = study.tuned_tau
ROOT = study.root
# Snakemake deletes a job's outputs before it runs again. What the job had finished waits here.
STORE = f"{ROOT}/store"
PUBLISHED = Path("results/published")
REDRAW = Path("results/_redraw")
ENVIRONMENT = launch.conda_environment(
    workflow.source_path("../../envs/environment.yaml"),
    workflow.source_path("../../envs/requirements.txt"),
)


envvars:
    launch.LAUNCH_VARIABLE,


if plan.recordings and launch.command_line().dry_run:
    from palrnn.study.dataset import unusable_recordings

    for line in plainly(unusable_recordings, plan):
        print(line, file=sys.stderr)


wildcard_constraints:
    dataset=r"[^/]+",
    batch=r"all|seed\d+",
    figure=r"\w+",


onstart:
    for note in launch.upgrade_notes(Path(STORE)):
        print(note, file=sys.stderr)
        launch.record_revisions(Path(STORE))


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def log_of(name):
    return f"{ROOT}/logs/{name}.log"


def benchmark_of(name):
    return f"{ROOT}/benchmarks/{name}.tsv"


def revisions(*kinds):
    """As a parameter, this reruns a job when palrnn's way of computing it has changed."""
    return {kind: revision(kind).number for kind in kinds}


def batch_resources(stage, batches=1):
    return costs.resources(study, stage, batches * max(map(len, plan.batches.values())))


def batch_data(w):
    return plan.data(w.dataset, w.batch)


def of_parents(files):
    """The `files` of the stages that a fine-tuning starts from."""
    return lambda w: [files(stage, w.dataset, w.batch) for stage in plan.parent_stages(w.stage)]


def of_every_arm(files, ablations=False):
    return lambda w: [files(s, w.dataset, w.batch) for s in plan.model_stages(w.dataset, ablations)]


def recording_files(w):
    recording = plan.recordings[w.dataset]
    if not recording.inputs:
        return recording.files
    from palrnn.io.inputs import input_files  # The readers are slow to import.

    return [*recording.files, *plainly(input_files, recording.inputs)]


def of_showcase(files, stages, batches=None):
    chosen = list(plan.batches)[:batches]
    return [files(stage, plan.showcase_dataset, batch) for batch in chosen for stage in stages]


def figures_from(tables):
    return [name for name, figure in FIGURES.items() if set(figure.tables) <= {*tables, *figure.optional}]


def figure_tables(root, tables):
    return lambda w: [f"{root}/tables/{t}.csv" for t in FIGURES[w.figure].tables if t in tables]


def figure_code(w):
    """A figure's own module, and those that several figures use."""
    alone = {figure.module for figure in FIGURES.values()} - {FIGURES[w.figure].module, *SHARED}
    files = sorted(Path(palrnn.study.figures.__file__).parent.glob("*.py"))
    own = [file for file in files if f"palrnn.study.figures.{file.stem}" not in alone]
    package = Path(palrnn.__file__).parent
    return [*own, package / "support/plot_style.py", package / "report/filter_plot.py"]


def allowed_destination(_):
    plainly(check_publishable, study, PUBLISHED)
    return str(PUBLISHED)


def published_runs(_):
    """A table that every study has, so that an empty folder is an error and not a success."""
    if not (table := PUBLISHED / "tables/runs.csv").exists():
        raise WorkflowError(
            f"{PUBLISHED} has no tables. They come with the git repository, not with the package: "
            "use a clone, or publish a study of your own with `snakemake publish`."
        )
    return table


def reported_figure(path):
    caption = "../report/figure.rst"
    return report(path, caption=caption, category="Figures", labels={"figure": "{figure}"})


def reported_table(name):
    labels = {"table": name, "content": TABLES[name].description}
    return report(f"{ROOT}/tables/{name}.csv", category="Tables", labels=labels)


def trained_batches(wildcards):
    return list(plan.batches) if plan.trains_together else [wildcards.batch]
