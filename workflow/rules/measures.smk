rule evidence:
    """Estimate held-out evidence."""
    input:
        every_arm(ablations=True),
    output:
        plan.rows("evidence"),
    params:
        order=lambda _: plan.order("evidence", settings=study.evidence, tau=TAU),
    log:
        log_of("evidence/{dataset}/{batch}"),
    benchmark:
        benchmark_of("evidence/{dataset}/{batch}")
    resources:
        **batch_resources("evidence"),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule curvature:
    """Estimate both curvatures and their gap."""
    input:
        every_arm(ablations=False),
    output:
        plan.rows("curvature"),
    params:
        order=lambda _: plan.order("curvature", settings=study.curvature, tau=TAU),
    log:
        log_of("curvature/{dataset}/{batch}"),
    benchmark:
        benchmark_of("curvature/{dataset}/{batch}")
    resources:
        **batch_resources("curvature"),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule dynamics:
    """Score long rollouts."""
    input:
        every_arm(ablations=True),
    output:
        plan.rows("dynamics"),
    params:
        order=lambda _: plan.order("dynamics", settings=study.dynamics, tau=TAU),
    log:
        log_of("dynamics/{dataset}/{batch}"),
    benchmark:
        benchmark_of("dynamics/{dataset}/{batch}")
    resources:
        **batch_resources("dynamics"),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule forecasts:
    """Score ensemble forecasts."""
    input:
        every_arm(ablations=False),
    output:
        plan.rows("forecasts"),
    params:
        order=lambda _: plan.order("forecasts", settings=study.forecasts, tau=TAU),
    log:
        log_of("forecasts/{dataset}/{batch}"),
    benchmark:
        benchmark_of("forecasts/{dataset}/{batch}")
    resources:
        **batch_resources("forecasts"),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule matrices:
    """Compare the two curvatures as matrices."""
    input:
        models_of("calibrate"),
    output:
        plan.rows("matrices"),
    params:
        order=lambda _: plan.order("matrices", settings=study.matrices, tau=TAU),
    log:
        log_of("matrices/{dataset}/{batch}"),
    benchmark:
        benchmark_of("matrices/{dataset}/{batch}")
    resources:
        **batch_resources("matrices"),
    conda:
        ENVIRONMENT
    shell:
        COMMAND
