# snakemake --cores all [--configfile config/smoke.yaml]
# The other targets: trained, recordings, figures, publish, published_figures and verify.
# config/README.md lists the settings.

from snakemake.utils import min_version

min_version("9.27")


# A file given with --configfile stands alone, so that edits to the default do not leak into it.
if not workflow.configfiles:

    configfile: "config/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/measures.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/recordings.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/publish.smk"


# For --sdm conda apptainer. The pinned packages are then installed inside it.
container: "docker://condaforge/miniforge3"


report: "workflow/report/study.rst"


rule all:
    default_target: True
    input:
        figures=rules.figures.input if study.grid else [],
        tables=rules.tables.output if study.grid else [],
        verdicts=rules.verdicts.output if study.grid else [],
        recordings=rules.recordings.output if plan.recordings else [],
        provenance=rules.provenance.output,
