rule tables:
    """Gather every job's rows into tidy tables."""
    input:
        plan.all_rows(),
    output:
        [reported_table(name) for name in plan.tables if name not in JUDGEMENTS],
    params:
        order=lambda _: plan.order("tables", tau=TAU),
    log:
        log_of("tables"),
    benchmark:
        benchmark_of("tables")
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule verdicts:
    """Judge each claim and target by the criteria in the config."""
    input:
        rules.tables.output,
    output:
        [reported_table(name) for name in plan.tables if name in JUDGEMENTS],
    params:
        order=lambda _: plan.order("verdicts", criteria=study.verdicts, targets=study.targets),
    log:
        log_of("verdicts"),
    benchmark:
        benchmark_of("verdicts")
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule provenance:
    """Record the exact config, and the origin and cost of each result."""
    input:
        plan.all_rows(),
    output:
        expand(
            f"{ROOT}/provenance/{{file}}",
            file=["config.yaml", "environments.json", "computations.csv", "costs.csv"],
        ),
    params:
        order=lambda _: plan.order("provenance", study=study),
    log:
        log_of("provenance"),
    benchmark:
        benchmark_of("provenance")
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND
