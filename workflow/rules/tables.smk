rule tables:
    """Gather every job's rows into tidy tables."""
    input:
        rows=plan.grid_rows(),
        merged=MERGED_TABLES,
    output:
        tables=[reported_table(name) for name in plan.tables if name not in JUDGEMENTS],
    params:
        seeds=study.seeds,
        tau=TAU,
        varied={arm: ablation.varied for arm, ablation in plan.ablations.items()},
        revisions=revisions("tables"),
    log:
        log_of("tables"),
    benchmark:
        benchmark_of("tables")
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/tables.py"


rule verdicts:
    """Judge each claim and target by the criteria in the config."""
    input:
        tables=rules.tables.output.tables,
    output:
        tables=[reported_table(name) for name in plan.tables if name in JUDGEMENTS],
    params:
        criteria=SETTINGS["verdicts"],
        targets=SETTINGS["targets"],
        revisions=revisions("verdicts"),
    log:
        log_of("verdicts"),
    benchmark:
        benchmark_of("verdicts")
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/verdicts.py"


rule provenance:
    """Record the exact config, and the origin and cost of each result."""
    input:
        rows=plan.all_rows(),
        merged=[f"{folder}/provenance/computations.csv" for folder in plan.merged],
    output:
        config=f"{ROOT}/provenance/config.yaml",
        environments=f"{ROOT}/provenance/environments.json",
        computations=f"{ROOT}/provenance/computations.csv",
        costs=f"{ROOT}/provenance/costs.csv",
    params:
        study=SETTINGS,
    log:
        log_of("provenance"),
    benchmark:
        benchmark_of("provenance")
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/provenance.py"
