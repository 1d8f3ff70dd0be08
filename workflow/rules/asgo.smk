# Each optimiser is tuned and trained on one tokenised corpus; then all are timed together.


use rule step as asgo_corpus with:
    output:
        dag.record("asgo", "corpus"),


# Where one job has all the seeds, it tunes for itself and this rule is not used.
use rule step as asgo_tune with:
    input:
        dag.made_by("corpus"),
    output:
        dag.record("asgo", "tune"),


use rule step as asgo_train with:
    input:
        dag.made_by("corpus", "tune"),
    output:
        dag.record("asgo", "train"),


use rule step as asgo_race with:
    input:
        dag.made_by("corpus", "train"),
    output:
        dag.record("asgo", "race"),


use rule step as asgo_convex with:
    output:
        dag.record("asgo", "convex"),


use rule step as asgo_claims with:
    input:
        dag.needed,
    output:
        dag.record("asgo", "claims"),


use rule step as asgo_deliver with:
    input:
        dag.needed,
    output:
        dag.record("asgo", "deliver"),


use rule step as asgo_plot with:
    input:
        dag.needed,
    output:
        dag.record("asgo", "plot"),
