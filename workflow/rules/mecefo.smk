# The train and drill jobs each start ranks of their own; the emulate jobs use one process.


use rule step as mecefo_corpus with:
    output:
        dag.record("mecefo", "corpus"),


use rule step as mecefo_parts with:
    output:
        dag.record("mecefo", "parts"),


use rule step as mecefo_train with:
    input:
        dag.made_by("corpus", "parts"),
    output:
        dag.record("mecefo", "train"),


use rule step as mecefo_drill with:
    input:
        dag.made_by("corpus"),
    output:
        dag.record("mecefo", "drill"),


use rule step as mecefo_emulate with:
    input:
        dag.made_by("corpus"),
    output:
        dag.record("mecefo", "emulate"),


use rule step as mecefo_claims with:
    input:
        dag.needed,
    output:
        dag.record("mecefo", "claims"),


use rule step as mecefo_deliver with:
    input:
        dag.needed,
    output:
        dag.record("mecefo", "deliver"),


use rule step as mecefo_plot with:
    input:
        dag.needed,
    output:
        dag.record("mecefo", "plot"),
