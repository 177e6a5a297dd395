# No rule declares the published tables as its output, so redrawing can never start a training.
PUBLISHED_FIGURES = figures_from([path.stem for path in PUBLISHED.glob("tables/*.csv")])


# Without their flags both targets act every time, whatever the files' dates are.
onsuccess:
    for flag in [ROOT / "published.flag", *REDRAW.glob("*.flag")]:
        flag.unlink(missing_ok=True)


rule copy_to_published:
    """Replace results/published with this study's tables, figures, provenance and a few models."""
    input:
        rules.figures.input,
        rules.tables.output,
        rules.verdicts.output,
        rules.provenance.output,
        [
            plan.models(stage, dataset, next(iter(plan.batches)))
            for dataset in study.datasets
            for stage in ("calibrate", "guarded")
            if plan.has(stage)
        ],
    output:
        f"{ROOT}/published.flag",
    params:
        order=lambda _: plan.order("publish", destination=PUBLISHED, tau=TAU, seed=study.seeds[0]),
    log:
        log_of("publish"),
    benchmark:
        benchmark_of("publish")
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule publish:
    input:
        rules.copy_to_published.output,


rule published_figure:
    """Redraw one published figure from the committed tables."""
    input:
        lambda w: [f"{PUBLISHED}/tables/{name}.csv" for name in PUBLISHED_FIGURES[w.figure].tables],
    output:
        f"{PUBLISHED}/figures/{{figure}}.pdf",
        reported_figure(f"{PUBLISHED}/figures/{{figure}}.png"),
        touch(f"{REDRAW}/{{figure}}.flag"),
    params:
        order=lambda w: figure_order(REDRAW, PUBLISHED_FIGURES[w.figure]),
        caption=lambda w: PUBLISHED_FIGURES[w.figure].caption,
    log:
        f"{REDRAW}/logs/{{figure}}.log",
    benchmark:
        f"{REDRAW}/benchmarks/{{figure}}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule published_figures:
    input:
        published_runs,
        [f"{REDRAW}/{name}.flag" for name in PUBLISHED_FIGURES],
