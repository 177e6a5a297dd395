RECORDINGS = {name: entry.model_dump(mode="json") for name, entry in plan.recordings.items()}
SIMULATION = "simulate/{dataset}/{batch}" if study.system.per_seed else "simulate/{dataset}"


rule simulate:
    """Simulate one noise regime, with its reference orbits."""
    output:
        data=plan.simulation(),
    wildcard_constraints:
        dataset=one_of(plan.regimes),
    params:
        system=lambda w: plan.system(w.get("batch")).model_dump(mode="json"),
        regime=lambda w: plan.regimes[w.dataset],
        reference_steps=study.dynamics.steps,
        revisions=revisions("simulation"),
    log:
        log_of(SIMULATION),
    benchmark:
        benchmark_of(SIMULATION)
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/simulate.py"


rule read_recording:
    """Read, split and standardise a recording."""
    input:
        files=recording_files,
    output:
        data=plan.data(),
    wildcard_constraints:
        dataset=one_of(RECORDINGS),
    params:
        settings=lambda w: RECORDINGS[w.dataset],
        units=study.training.latent,
        revisions=revisions("reading"),
    log:
        log_of("read_recording/{dataset}"),
    benchmark:
        benchmark_of("read_recording/{dataset}")
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/read_recording.py"
