rule toy:
    """Run the switching AR(1)."""
    output:
        f"{ROOT}/rows/toy.json",
    params:
        order=lambda _: plan.order("toy", settings=study.toy),
    log:
        log_of("toy"),
    benchmark:
        benchmark_of("toy")
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule showcase:
    """Filter one window and roll out orbits with the median model."""
    input:
        plan.made_by(
            plan.model_stages(plan.showcase_dataset), plan.showcase_dataset, list(plan.batches)
        ),
        [plan.rows("dynamics", plan.showcase_dataset, batch) for batch in plan.batches],
    output:
        f"{ROOT}/rows/showcase.json",
    params:
        order=lambda _: plan.order(
            "showcase", settings=study.showcase, tau=TAU, rollout_steps=study.dynamics.steps
        ),
    log:
        log_of("showcase"),
    benchmark:
        benchmark_of("showcase")
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule louis_check:
    """Check Louis' identity against a direct Hessian."""
    input:
        first_calibrated_batch,
    output:
        f"{ROOT}/rows/louis_check.json",
    params:
        order=lambda _: plan.order(
            "louis_check", settings=study.louis_check, tau=TAU, seed=study.seeds[0]
        ),
    log:
        log_of("louis_check"),
    benchmark:
        benchmark_of("louis_check")
    resources:
        **study_resources(study, "louis_check", seeds=1),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule gap_sweep:
    """Sweep the gate noise and Q at fixed weights, with a control that has no gates."""
    input:
        first_calibrated_batch,
    output:
        f"{ROOT}/rows/gap_sweep.json",
    params:
        order=lambda _: plan.order(
            "gap_sweep",
            settings=study.gap_sweep,
            training=study.training,
            calibration=study.calibration,
            evidence=study.evidence,
            curvature=study.curvature,
            tau=TAU,
            seed=study.seeds[0],
        ),
    log:
        log_of("gap_sweep"),
    benchmark:
        benchmark_of("gap_sweep")
    resources:
        **study_resources(study, "gap_sweep", seeds=1),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule filter_comparison:
    """Compare the gate-conditioned filter with the exact one."""
    input:
        first_calibrated_batch,
    output:
        f"{ROOT}/rows/filter_comparison.json",
    params:
        order=lambda _: plan.order(
            "filter_comparison", settings=study.filter_comparison, tau=TAU, seed=study.seeds[0]
        ),
    log:
        log_of("filter_comparison"),
    benchmark:
        benchmark_of("filter_comparison")
    resources:
        **study_resources(study, "filter_comparison", seeds=1),
    conda:
        ENVIRONMENT
    shell:
        COMMAND
