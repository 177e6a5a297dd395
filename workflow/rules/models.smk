TRAINING = "train/{dataset}/all" if plan.trains_together else "train/{dataset}/{batch}"
TRAINED = list(plan.batches) if plan.trains_together else ["{batch}"]


rule train:
    """Train a batch of models by identity teacher forcing."""
    input:
        data=lambda w: [plan.data(w.dataset, batch) for batch in trained_batches(w)],
    output:
        rows=[plan.rows("train", batch=batch) for batch in TRAINED],
        models=[directory(plan.models("train", batch=batch)) for batch in TRAINED],
    params:
        settings=SETTINGS["training"],
        taus=study.taus,
        seeds=lambda w: [plan.batches[batch] for batch in trained_batches(w)],
        device=study.device,
        store=STORE,
        revisions=revisions("training"),
    log:
        log_of(TRAINING),
    benchmark:
        benchmark_of(TRAINING)
    resources:
        **batch_resources("train", len(TRAINED)),
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"


rule calibrate:
    """Fit each model's noise by gradient ascent on the evidence."""
    input:
        data=batch_data,
        rows=plan.rows("train"),
        models=plan.models("train"),
    output:
        rows=plan.rows("calibrate"),
        models=directory(plan.models("calibrate")),
    params:
        settings=SETTINGS["calibration"],
        store=STORE,
        revisions=revisions("calibration"),
    log:
        log_of("calibrate/{dataset}/{batch}"),
    benchmark:
        benchmark_of("calibrate/{dataset}/{batch}")
    resources:
        **batch_resources("calibrate"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/calibrate.py"


# One rule for each kind of method in palrnn.study.arms: `saem` and `guarded`.
for kind in sorted({tuning.kind for tuning in plan.tunings.values()} - {"evidence_fit"}):

    rule:
        """Fine-tune the models of one forcing interval, for each arm that uses this method."""
        name:
            kind
        input:
            data=batch_data,
            rows=of_parents(plan.rows),
            models=of_parents(plan.models),
        output:
            rows=plan.rows("{stage}"),
            models=directory(plan.models("{stage}")),
        wildcard_constraints:
            stage=one_of(plan.stages_of(kind)),
        params:
            settings=lambda w: plan.tunings[w.stage].settings.model_dump(mode="json"),
            arms=lambda w: {name: [a.parent, a.method] for name, a in plan.tunings[w.stage].arms.items()},
            tau=TAU,
            store=STORE,
            revisions=revisions(kind),
        log:
            log_of("{stage}/{dataset}/{batch}"),
        benchmark:
            benchmark_of("{stage}/{dataset}/{batch}")
        resources:
            **batch_resources(kind),
        conda:
            ENVIRONMENT
        script:
            "../scripts/finetune.py"


rule evidence_fit:
    """Fit models with rounded gates by the evidence alone."""
    input:
        data=batch_data,
    output:
        rows=plan.rows("{stage}"),
        models=directory(plan.models("{stage}")),
    wildcard_constraints:
        stage=one_of(plan.stages_of("evidence_fit")),
    params:
        settings=lambda w: plan.tunings[w.stage].settings.model_dump(mode="json"),
        seeds=lambda w: plan.batches[w.batch],
        tau=TAU,
        store=STORE,
        revisions=revisions("evidence-fit"),
    log:
        log_of("{stage}/{dataset}/{batch}"),
    benchmark:
        benchmark_of("{stage}/{dataset}/{batch}")
    resources:
        **batch_resources("evidence_fit"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/evidence_fit.py"


rule trained:
    input:
        rows=expand(plan.rows("train"), dataset=plan.datasets, batch=plan.batches),
