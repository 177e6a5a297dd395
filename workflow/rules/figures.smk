FIGURES = figures_from(plan.tables)
WANTED_FIGURES = [name for name in FIGURES if name != "ablation" or plan.has_ablations]


rule figure:
    """Draw one figure from tables alone."""
    input:
        lambda w: [f"{ROOT}/tables/{name}.csv" for name in FIGURES[w.figure].tables],
    output:
        f"{ROOT}/figures/{{figure}}.pdf",
        reported_figure(f"{ROOT}/figures/{{figure}}.png"),
    params:
        order=lambda w: figure_order(ROOT, FIGURES[w.figure]),
        caption=lambda w: FIGURES[w.figure].caption,
    log:
        log_of("figure/{figure}"),
    benchmark:
        benchmark_of("figure/{figure}")
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule figures:
    input:
        [f"{ROOT}/figures/{name}.{kind}" for name in WANTED_FIGURES for kind in ("pdf", "png")],
