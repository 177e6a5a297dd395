rule evidence:
    """Estimate the evidence of the test data."""
    input:
        data=batch_data,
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
        data=batch_data,
        rows=of_every_arm(plan.rows),
        models=of_every_arm(plan.models),
    output:
        rows=plan.rows("curvature"),
    params:
        settings=SETTINGS["curvature"],
        arms=study.curvature_arms,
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
        data=batch_data,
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
        data=batch_data,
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
        data=batch_data,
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


rule control:
    """Train models without gates, and measure their curvature gap."""
    input:
        data=batch_data,
    output:
        rows=plan.rows("control"),
    params:
        training=SETTINGS["training"] | study.control.model_dump(exclude_none=True),
        calibration=SETTINGS["calibration"],
        evidence=SETTINGS["evidence"],
        curvature=SETTINGS["curvature"],
        tau=TAU,
        seeds=lambda w: plan.batches[w.batch],
        store=STORE,
        revisions=revisions("training", "calibration", "evidence", "curvature"),
    log:
        log_of("control/{dataset}/{batch}"),
    benchmark:
        benchmark_of("control/{dataset}/{batch}")
    resources:
        **batch_resources("control"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/control.py"
