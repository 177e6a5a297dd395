import re
from pathlib import Path

from snakemake.exceptions import WorkflowError

from palrnn.stages.cards import visible_cards
from palrnn.stages.costs import resources as study_resources
from palrnn.stages.launch import COMMAND, claim, freeze_study
from palrnn.stages.plan import JUDGEMENTS, Plan, order
from palrnn.support.errors import InputError
from palrnn.tables import TABLES

ON_CLUSTER = "slurm_partition" in dict(
    workflow.resource_settings.overwrite_resources.get("train", {}).items()
)
try:
    study = freeze_study(
        config,
        Path([*workflow.configfiles, *(workflow.overwrite_configfiles or [])][-1]),
        main=workflow.is_main_process,
        cluster=ON_CLUSTER,
    )
except InputError as error:
    raise WorkflowError(str(error)) from None

plan = Plan(study)
ROOT = plan.root
PUBLISHED = Path("results/published")
REDRAW = Path("results/_redraw")
TAU = study.tuned_tau
ENVIRONMENT = str(Path(workflow.basedir, "envs", "environment.yaml"))
REPORT = Path(workflow.basedir, "workflow", "report")

if not ON_CLUSTER and "gpu" not in workflow.global_resources and (cards := visible_cards()):
    workflow.register_resource("gpu", len(cards))


wildcard_constraints:
    dataset=r"[^/]+",
    batch=r"all|seed\d+",
    figure=r"\w+",


onstart:
    only_redraws = {job.name for job in workflow.dag.jobs} <= {"published_figure", "published_figures"}
    try:
        workflow.globals["RUN_LOCK"] = claim(REDRAW if only_redraws else ROOT)
    except InputError as error:
        raise WorkflowError(str(error)) from None


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def log_of(name):
    return f"{ROOT}/logs/{name}.log"


def benchmark_of(name):
    return f"{ROOT}/benchmarks/{name}.tsv"


def batch_resources(stage):
    return study_resources(study, stage, max(map(len, plan.batches.values())))


def models_of(*stages):
    return lambda w: plan.made_by(list(stages), w.dataset, [w.batch])


def every_arm(ablations):
    return lambda w: plan.made_by(plan.model_stages(w.dataset, ablations), w.dataset, [w.batch])


def first_calibrated_batch(_):
    return plan.made_by(["calibrate"], plan.showcase_dataset, list(plan.batches)[:1])


def figures_from(tables):
    from palrnn.figures.catalog import FIGURES

    return {name: spec for name, spec in FIGURES.items() if set(spec.tables) <= set(tables)}


def published_runs(_):
    """A table that every study has, so that an empty folder is an error and not a success."""
    if not (table := PUBLISHED / "tables/runs.csv").exists():
        raise WorkflowError(
            f"{PUBLISHED} has no tables. They come with the git repository, not with the package: "
            "use a clone, or publish a study of your own with `snakemake publish`."
        )
    return table


def figure_order(root, spec):
    return order(root, "figure", spec.module, module=spec.module)


def reported_figure(path):
    caption = str(REPORT / "figure.rst")
    return report(path, caption=caption, category="Figures", labels={"figure": "{figure}"})


def reported_table(name):
    labels = {"table": name, "content": TABLES[name].description}
    return report(f"{ROOT}/tables/{name}.csv", category="Tables", labels=labels)
