# The benchmark runs each procedure on all its problems.
use rule step as generalized_smoothness_solve with:
    output:
        dag.record("generalized_smoothness", "solve"),


# The rhos, the certificate and the largest workable step, each on its own.
use rule step as generalized_smoothness_probe with:
    output:
        dag.record("generalized_smoothness", "probe"),


use rule step as generalized_smoothness_network with:
    output:
        dag.record("generalized_smoothness", "network"),


use rule step as generalized_smoothness_claims with:
    input:
        dag.needed,
    output:
        dag.record("generalized_smoothness", "claims"),


use rule step as generalized_smoothness_plot with:
    input:
        dag.needed,
    output:
        dag.record("generalized_smoothness", "plot"),


# A case: each candidate solves the user's problem, and the best is delivered.
use rule step as generalized_smoothness_fit with:
    output:
        dag.record("generalized_smoothness", "fit"),


use rule step as generalized_smoothness_deliver with:
    input:
        dag.made_by("fit"),
    output:
        dag.record("generalized_smoothness", "deliver"),


use rule step as generalized_smoothness_plot_case with:
    input:
        dag.needed,
    output:
        dag.record("generalized_smoothness", "plot_case"),
