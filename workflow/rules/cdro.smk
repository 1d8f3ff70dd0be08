# One job makes the triples and scores the untouched model; then each method repairs it.


use rule step as cdro_prepare with:
    output:
        dag.record("cdro", "prepare"),


use rule step as cdro_train with:
    input:
        dag.made_by("prepare"),
    output:
        dag.record("cdro", "train"),


use rule step as cdro_race with:
    input:
        dag.made_by("prepare"),
    output:
        dag.record("cdro", "race"),


use rule step as cdro_claims with:
    input:
        dag.needed,
    output:
        dag.record("cdro", "claims"),


use rule step as cdro_deliver with:
    input:
        dag.needed,
    output:
        dag.record("cdro", "deliver"),


use rule step as cdro_plot with:
    input:
        dag.needed,
    output:
        dag.record("cdro", "plot"),
