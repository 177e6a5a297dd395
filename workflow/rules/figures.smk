WANTED_FIGURES = [f for f in figures_from(plan.tables) if f != "ablation" or plan.has_ablations]


rule figure:
    """Draw one figure from tables alone."""
    input:
        tables=figure_tables(ROOT, plan.tables),
        code=figure_code,
    output:
        pdf=f"{ROOT}/figures/{{figure}}.pdf",
        png=reported_figure(f"{ROOT}/figures/{{figure}}.png"),
    wildcard_constraints:
        figure=one_of(figures_from(plan.tables)),
    params:
        module=lambda w: FIGURES[w.figure].module,
        caption=lambda w: FIGURES[w.figure].caption,
        revisions=revisions("figures"),
    log:
        log_of("figure/{figure}"),
    benchmark:
        benchmark_of("figure/{figure}")
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/figure.py"


rule figures:
    input:
        files=expand(f"{ROOT}/figures/{{name}}.{{kind}}", name=WANTED_FIGURES, kind=["pdf", "png"]),
