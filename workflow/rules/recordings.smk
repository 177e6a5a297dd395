BEST_MODEL = report(
    directory(f"{ROOT}/recordings/{{dataset}}"),
    patterns=["{page}.html"],
    category="Recordings",
    labels={"recording": "{dataset}"},
)

if study.grid:

    rule best:
        """Choose a recording's best model on validation data, then score it and write its report."""
        input:
            files=recording_files,
            data=plan.data(),
            rows=lambda w: [f for batch in plan.batches for f in plan.batch_rows(w.dataset, batch)],
            models=lambda w: [
                plan.models(stage, w.dataset, batch)
                for batch in plan.batches
                for stage in plan.model_stages(w.dataset, ablations=True)
            ],
        output:
            rows=plan.outcome(),
            folder=BEST_MODEL,
        params:
            recording=lambda w: RECORDINGS[w.dataset],
            store=STORE,
            revisions=revisions("evidence", "dynamics"),
        log:
            log_of("best/{dataset}"),
        benchmark:
            benchmark_of("best/{dataset}")
        resources:
            **costs.resources(study, "best", seeds=len(study.seeds)),
        conda:
            ENVIRONMENT
        script:
            "../scripts/best.py"

else:

    rule fit:
        """Search for a recording's model as `palrnn fit` does, then score it and write its report."""
        input:
            files=recording_files,
        output:
            rows=plan.outcome(),
            folder=BEST_MODEL,
        params:
            recording=lambda w: RECORDINGS[w.dataset],
            settings=SETTINGS["fit"],
            store=STORE,
            fitting=revisions("reading", "evidence-fit", "forecast-fit", "training", "calibration"),
            revisions=revisions("evidence", "dynamics"),
        log:
            log_of("fit/{dataset}"),
        benchmark:
            benchmark_of("fit/{dataset}")
        resources:
            **costs.resources(study, "fit", seeds=1),
        conda:
            ENVIRONMENT
        script:
            "../scripts/fit.py"


rule recordings:
    """Gather the recordings' best models in one table."""
    input:
        rows=[plan.outcome(name) for name in RECORDINGS],
        folders=expand(f"{ROOT}/recordings/{{name}}", name=RECORDINGS),
    output:
        table=reported_table("recordings"),
    log:
        log_of("recordings"),
    benchmark:
        benchmark_of("recordings")
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/recordings.py"
