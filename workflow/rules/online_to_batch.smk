# The benchmark finds reference optima, then runs each method on all its problems.
use rule step as online_to_batch_generate with:
    output:
        dag.record("online_to_batch", "generate"),


use rule step as online_to_batch_solve with:
    input:
        dag.made_by("generate"),
    output:
        dag.record("online_to_batch", "solve"),


# The conversion's own identities.
use rule step as online_to_batch_probe with:
    output:
        dag.record("online_to_batch", "probe"),


use rule step as online_to_batch_claims with:
    input:
        dag.needed,
    output:
        dag.record("online_to_batch", "claims"),


use rule step as online_to_batch_plot with:
    input:
        dag.needed,
    output:
        dag.record("online_to_batch", "plot"),


# A case: each candidate fits the user's problem, and the best is delivered.
use rule step as online_to_batch_fit with:
    output:
        dag.record("online_to_batch", "fit"),


use rule step as online_to_batch_deliver with:
    input:
        dag.made_by("fit"),
    output:
        dag.record("online_to_batch", "deliver"),


use rule step as online_to_batch_plot_case with:
    input:
        dag.needed,
    output:
        dag.record("online_to_batch", "plot_case"),
