RECORDINGS = {recording.name: recording for recording in study.recordings}


rule simulate:
    """Simulate one noise regime, with its reference orbits."""
    output:
        plan.data(),
    wildcard_constraints:
        dataset=one_of(plan.regimes),
    params:
        order=lambda w: plan.order(
            "simulate",
            system=study.system,
            regime=plan.regimes[w.dataset],
            reference_steps=study.dynamics.steps,
        ),
    log:
        log_of("simulate/{dataset}"),
    benchmark:
        benchmark_of("simulate/{dataset}")
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND


rule read_recording:
    """Read, split and standardise a recording."""
    input:
        lambda w: RECORDINGS[w.dataset].files,
    output:
        plan.data(),
    wildcard_constraints:
        dataset=one_of(RECORDINGS),
    params:
        order=lambda w: plan.order("read_recording", settings=RECORDINGS[w.dataset]),
    log:
        log_of("read_recording/{dataset}"),
    benchmark:
        benchmark_of("read_recording/{dataset}")
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND
