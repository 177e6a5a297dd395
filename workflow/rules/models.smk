rule train:
    """Train a batch of models by identity teacher forcing."""
    input:
        plan.data(),
    output:
        plan.rows("train"),
        directory(plan.models("train")),
    params:
        order=lambda w: plan.order(
            "train", settings=study.training, taus=study.taus, seeds=plan.batches[w.batch]
        ),
    log:
        log_of("train/{dataset}/{batch}"),
    benchmark:
        benchmark_of("train/{dataset}/{batch}")
    resources:
        **batch_resources("train"),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule calibrate:
    """Calibrate their noise by gradient ascent on the evidence."""
    input:
        models_of("train"),
    output:
        plan.rows("calibrate"),
        directory(plan.models("calibrate")),
    params:
        order=lambda _: plan.order("calibrate", settings=study.calibration),
    log:
        log_of("calibrate/{dataset}/{batch}"),
    benchmark:
        benchmark_of("calibrate/{dataset}/{batch}")
    resources:
        **batch_resources("calibrate"),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule saem:
    """Fine-tune by particle SAEM."""
    input:
        models_of("train", "calibrate"),
    output:
        plan.rows("saem"),
        directory(plan.models("saem")),
    params:
        order=lambda _: plan.order("saem", settings=study.saem, tau=TAU, arms=plan.saem_arms),
    log:
        log_of("saem/{dataset}/{batch}"),
    benchmark:
        benchmark_of("saem/{dataset}/{batch}")
    resources:
        **batch_resources("saem"),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule guarded:
    """Fine-tune by our method, or by one of its ablations."""
    input:
        models_of("calibrate"),
    output:
        plan.rows("{arm}"),
        directory(plan.models("{arm}")),
    wildcard_constraints:
        arm=r"guarded|ablation_[^/]+",
    params:
        order=lambda w: plan.order("guarded", settings=plan.guarded_settings(w.arm), tau=TAU, arm=w.arm),
    log:
        log_of("{arm}/{dataset}/{batch}"),
    benchmark:
        benchmark_of("{arm}/{dataset}/{batch}")
    resources:
        **batch_resources("guarded"),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule trained:
    input:
        plan.every("train"),
