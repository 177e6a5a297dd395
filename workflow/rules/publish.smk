# No rule declares the published tables as its output, so redrawing can never start a training.
PUBLISHED_TABLES = [path.stem for path in PUBLISHED.glob("tables/*.csv")]
PUBLISHED_FIGURES = figures_from(PUBLISHED_TABLES)


rule copy_to_published:
    """Copy this study's tables, figures, provenance and a few models to results/published."""
    input:
        figures=rules.figures.input.files,
        tables=rules.tables.output.tables,
        verdicts=rules.verdicts.output.tables,
        provenance=list(rules.provenance.output),
        models=[
            plan.models(stage, dataset, next(iter(plan.batches)))
            for dataset in plan.datasets
            for stage in ("calibrate", "guarded", "evidence_fit")
            if plan.has(stage)
        ],
    output:
        flag=touch(f"{LAUNCH.folder}/published.flag"),
    params:
        destination=allowed_destination,
        tau=TAU,
        seed=study.seeds[0],
    log:
        log_of("publish"),
    benchmark:
        benchmark_of("publish")
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/publish.py"


rule publish:
    input:
        flag=rules.copy_to_published.output.flag,


rule published_figure:
    """Redraw one published figure from the committed tables."""
    input:
        tables=figure_tables(PUBLISHED, PUBLISHED_TABLES),
    output:
        pdf=f"{PUBLISHED}/figures/{{figure}}.pdf",
        png=reported_figure(f"{PUBLISHED}/figures/{{figure}}.png"),
        flag=touch(f"{LAUNCH.folder}/{{figure}}.drawn"),
    wildcard_constraints:
        figure=one_of(PUBLISHED_FIGURES),
    params:
        module=lambda w: FIGURES[w.figure].module,
        caption=lambda w: FIGURES[w.figure].caption,
    log:
        f"{REDRAW}/logs/{{figure}}.log",
    benchmark:
        f"{REDRAW}/benchmarks/{{figure}}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/figure.py"


rule published_figures:
    input:
        runs=published_runs,
        flags=[f"{LAUNCH.folder}/{name}.drawn" for name in PUBLISHED_FIGURES],


rule verify:
    """Recompute one regime and seed of the published study from nothing, and compare every row."""
    input:
        runs=published_runs,
    output:
        flag=touch(f"{LAUNCH.folder}/verified.flag"),
    params:
        published=str(PUBLISHED),
        folder="results/_verify/study",
        choice=study.verify.model_dump(mode="json"),
    log:
        "results/_verify/verify.log",
    threads: lambda w: workflow.cores
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/verify.py"
