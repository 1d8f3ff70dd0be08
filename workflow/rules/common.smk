# What all rules share. A study's rules inherit from these two, and name their files and edges.
# Its spec (src/optatlas/studies/<study>/spec.py) lists the jobs of each rule, with their settings.


rule local_step:
    """Runs scripts/<study>/<step>.py. A template, which nothing asks for."""
    output:
        record="work/template/job.json",
    log:
        "work/template/job.log",
    wildcard_constraints:
        run=r"shared|(smoke|quick|standard|paper|case|sweep|comparison)(-[\w-]+)?",
        study=r"\w+",
        problem=r"[\w-]+",
        method=r"[\w-]+",
        seeds=r"[\w-]+",
    conda:
        "../../envs/environment.yaml"
    threads: jobs.threads
    resources:
        mem_mb=jobs.mem_mb,
        runtime=jobs.runtime,
        gpu=jobs.gpu,
    params:
        # A param that does not take `output` is stored, for which Snakemake imports pandas.
        python=lambda wildcards, output: sys.executable,
        start=lambda wildcards, output: str(PACKAGE / "pipeline" / "start.py"),
        job=jobs.arguments,
    shell:
        "{params.python:q} -P {params.start:q} {params.job:q} --outputs {output:q}"
        " --gpus {resources.gpu} --terminal 3 3>&1 > {log:q} 2>&1"


# The same for a step that a cluster runs. A rule with a group is never local, hence two templates.
use rule local_step as step with:
    output:
        record="work/template/cluster/job.json",
    group:
        jobs.group
