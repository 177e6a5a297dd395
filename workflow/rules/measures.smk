rule evidence:
    """Estimate the evidence of the test data."""
    input:
        data=plan.data(),
        rows=of_every_arm(plan.rows, ablations=True),
        models=of_every_arm(plan.models, ablations=True),
    output:
        rows=plan.rows("evidence"),
    params:
        settings=SETTINGS["evidence"],
        tau=TAU,
        store=STORE,
        revisions=revisions("evidence"),
    log:
        log_of("evidence/{dataset}/{batch}"),
    benchmark:
        benchmark_of("evidence/{dataset}/{batch}")
    resources:
        **batch_resources("evidence"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/evidence.py"


rule curvature:
    """Estimate both curvatures and their gap."""
    input:
        data=plan.data(),
        rows=of_every_arm(plan.rows),
        models=of_every_arm(plan.models),
    output:
        rows=plan.rows("curvature"),
    params:
        settings=SETTINGS["curvature"],
        tau=TAU,
        store=STORE,
        revisions=revisions("curvature"),
    log:
        log_of("curvature/{dataset}/{batch}"),
    benchmark:
        benchmark_of("curvature/{dataset}/{batch}")
    resources:
        **batch_resources("curvature"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/curvature.py"


rule dynamics:
    """Score long free runs."""
    input:
        data=plan.data(),
        rows=of_every_arm(plan.rows, ablations=True),
        models=of_every_arm(plan.models, ablations=True),
    output:
        rows=plan.rows("dynamics"),
    params:
        settings=SETTINGS["dynamics"],
        tau=TAU,
        store=STORE,
        revisions=revisions("dynamics"),
    log:
        log_of("dynamics/{dataset}/{batch}"),
    benchmark:
        benchmark_of("dynamics/{dataset}/{batch}")
    resources:
        **batch_resources("dynamics"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/dynamics.py"


rule forecasts:
    """Score ensemble forecasts."""
    input:
        data=plan.data(),
        rows=of_every_arm(plan.rows),
        models=of_every_arm(plan.models),
    output:
        rows=plan.rows("forecasts"),
    params:
        settings=SETTINGS["forecasts"],
        tau=TAU,
        store=STORE,
        revisions=revisions("forecasts"),
    log:
        log_of("forecasts/{dataset}/{batch}"),
    benchmark:
        benchmark_of("forecasts/{dataset}/{batch}")
    resources:
        **batch_resources("forecasts"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/forecasts.py"


rule matrices:
    """Compare the two curvatures as matrices."""
    input:
        data=plan.data(),
        rows=rules.calibrate.output.rows,
        models=rules.calibrate.output.models,
    output:
        rows=plan.rows("matrices"),
    params:
        settings=SETTINGS["matrices"],
        tau=TAU,
        store=STORE,
        revisions=revisions("matrices"),
    log:
        log_of("matrices/{dataset}/{batch}"),
    benchmark:
        benchmark_of("matrices/{dataset}/{batch}")
    resources:
        **batch_resources("matrices"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/matrices.py"
