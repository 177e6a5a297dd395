SHOWCASE_DATA = {
    seed: plan.data(plan.showcase_dataset, batch) for batch in plan.batches for seed in plan.batches[batch]
}


rule toy:
    """Run the switching AR(1)."""
    output:
        rows=f"{ROOT}/rows/toy.json",
    params:
        settings=SETTINGS["toy"],
        store=STORE,
        revisions=revisions("toy"),
    log:
        log_of("toy"),
    benchmark:
        benchmark_of("toy")
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/toy.py"


rule showcase:
    """Filter one window and draw orbits with the median model."""
    input:
        data=plan.data(plan.showcase_dataset, next(iter(plan.batches))),
        every_data=SHOWCASE_DATA.values(),
        rows=of_showcase(plan.rows, [*plan.model_stages(plan.showcase_dataset), "dynamics"]),
        models=of_showcase(plan.models, plan.model_stages(plan.showcase_dataset)),
    output:
        rows=f"{ROOT}/rows/showcase.json",
    params:
        settings=SETTINGS["showcase"],
        tau=TAU,
        rollout_steps=study.dynamics.steps,
        data=SHOWCASE_DATA,
        store=STORE,
        revisions=revisions("showcase"),
    log:
        log_of("showcase"),
    benchmark:
        benchmark_of("showcase")
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/showcase.py"


rule louis_check:
    """Check Louis' identity against a direct Hessian."""
    input:
        data=plan.data(plan.showcase_dataset, next(iter(plan.batches))),
        rows=of_showcase(plan.rows, ["calibrate"], batches=1),
        models=of_showcase(plan.models, ["calibrate"], batches=1),
    output:
        rows=f"{ROOT}/rows/louis_check.json",
    params:
        settings=SETTINGS["louis_check"],
        tau=TAU,
        seed=study.seeds[0],
        store=STORE,
        revisions=revisions("exact_check", "louis_check"),
    log:
        log_of("louis_check"),
    benchmark:
        benchmark_of("louis_check")
    resources:
        **costs.resources(study, "louis_check", seeds=1),
    conda:
        ENVIRONMENT
    script:
        "../scripts/louis_check.py"


rule gap_sweep:
    """Sweep the gate noise and Q at fixed weights, with a control that has no gates."""
    input:
        data=plan.data(plan.showcase_dataset, next(iter(plan.batches))),
        rows=of_showcase(plan.rows, ["calibrate"], batches=1),
        models=of_showcase(plan.models, ["calibrate"], batches=1),
    output:
        rows=f"{ROOT}/rows/gap_sweep.json",
    params:
        settings=SETTINGS["gap_sweep"],
        training=SETTINGS["training"],
        calibration=SETTINGS["calibration"],
        evidence=SETTINGS["evidence"],
        curvature=SETTINGS["curvature"],
        tau=TAU,
        seed=study.seeds[0],
        store=STORE,
        revisions=revisions("training", "calibration", "evidence", "curvature"),
    log:
        log_of("gap_sweep"),
    benchmark:
        benchmark_of("gap_sweep")
    resources:
        **costs.resources(study, "gap_sweep", seeds=1),
    conda:
        ENVIRONMENT
    script:
        "../scripts/gap_sweep.py"


rule filter_comparison:
    """Compare the gate-conditioned filter with the exact one."""
    input:
        data=plan.data(plan.showcase_dataset, next(iter(plan.batches))),
        rows=of_showcase(plan.rows, ["calibrate"], batches=1),
        models=of_showcase(plan.models, ["calibrate"], batches=1),
    output:
        rows=f"{ROOT}/rows/filter_comparison.json",
    params:
        settings=SETTINGS["filter_comparison"],
        tau=TAU,
        seed=study.seeds[0],
        store=STORE,
        revisions=revisions("filter_comparison"),
    log:
        log_of("filter_comparison"),
    benchmark:
        benchmark_of("filter_comparison")
    resources:
        **costs.resources(study, "filter_comparison", seeds=1),
    conda:
        ENVIRONMENT
    script:
        "../scripts/filter_comparison.py"
