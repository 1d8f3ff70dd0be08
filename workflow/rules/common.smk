# What all rules share. A study's rules inherit from `step` and say only what feeds them.
# Its spec (src/optatlas/pipeline/specs) lists the jobs of each rule, with their settings.


rule step:
    """A template, which matches no file itself."""
    output:
        dag.record("template", "step"),
    log:
        "work/{job}/job.log",
    group:
        dag.group
    conda:
        "../../envs/environment.yaml"
    threads: dag.threads
    resources:
        mem_mb=dag.mem_mb,
        runtime=dag.runtime,
        gpu=dag.gpu,
    params:
        python=lambda wildcards: sys.executable,
        launch=lambda wildcards: str(HERE / "scripts" / "launch.py"),
        ticket=dag.ticket,
    shell:
        "{params.python:q} -P {params.launch:q} --ticket {params.ticket:q}"
        " --record {output:q} --inputs {input:q} --terminal 3 3>&1 > {log:q} 2>&1"
