# Publishing each result, making its files targets, and the index of them all.


# It renames a complete folder into results/, and declares none of it: Snakemake deletes a rule's
# outputs before running it again, and the old result must stay until there is a new one.
use rule local_step as publish with:
    input:
        jobs.tracked("{study}", "publish"),
        jobs.to_publish(rules),
    output:
        record="work/{study}/{run}/publish/job.json",
    log:
        "work/{study}/{run}/publish/job.log",
    localrule: True


use rule local_step as compare_results with:
    input:
        jobs.tracked("{study}", "compare_results"),
        jobs.to_compare,
    output:
        record="work/{study}/{run}/compare_results/job.json",
    log:
        "work/{study}/{run}/compare_results/job.log",
    localrule: True


rule result:
    """Any published file. update() keeps Snakemake from deleting it."""
    input:
        jobs.publisher,
    output:
        update("results/{file}"),
    log:
        "work/results/{file}.log",
    wildcard_constraints:
        file=r"(benchmarks|cases|sweeps|comparisons)/[^/]+/[^/]+/.+|report\.html",
    localrule: True
    conda:
        "../../envs/environment.yaml"
    params:
        lacking=jobs.lacking,
    shell:
        "test -e {output:q} || (echo {params.lacking:q} | tee {log:q} >&2; exit 1)"


onstart:
    jobs.session.open(share_imports=workflow.local_exec)


onsuccess:
    jobs.session.finish()


onerror:
    jobs.session.finish()
