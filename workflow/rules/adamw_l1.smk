# A benchmark measures rates and probes models; a case probes a corpus or reads saved gradients.


use rule step as adamw_l1_corpus with:
    output:
        dag.record("adamw_l1", "corpus"),


use rule step as adamw_l1_rates with:
    output:
        dag.record("adamw_l1", "rates"),


use rule step as adamw_l1_widths with:
    input:
        dag.made_by("corpus"),
    output:
        dag.record("adamw_l1", "widths"),


use rule step as adamw_l1_finetune with:
    output:
        dag.record("adamw_l1", "finetune"),


# The run with everyday AdamW estimates the constants that the other methods need.
use rule step as adamw_l1_probe with:
    input:
        dag.made_by("corpus", "probe"),
    output:
        dag.record("adamw_l1", "probe"),


use rule step as adamw_l1_saved with:
    output:
        dag.record("adamw_l1", "saved"),


use rule step as adamw_l1_claims with:
    input:
        dag.needed,
    output:
        dag.record("adamw_l1", "claims"),


use rule step as adamw_l1_deliver with:
    input:
        dag.needed,
    output:
        dag.record("adamw_l1", "deliver"),


use rule step as adamw_l1_plot with:
    input:
        dag.needed,
    output:
        dag.record("adamw_l1", "plot"),
