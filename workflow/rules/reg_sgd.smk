# The benchmark finds each problem's solution of least norm, then runs each method on them all.
use rule step as reg_sgd_generate with:
    output:
        dag.record("reg_sgd", "generate"),


use rule step as reg_sgd_solve with:
    input:
        dag.made_by("generate"),
    output:
        dag.record("reg_sgd", "solve"),


# The rates, by the exact recursion and by sampling.
use rule step as reg_sgd_probe with:
    output:
        dag.record("reg_sgd", "probe"),


use rule step as reg_sgd_claims with:
    input:
        dag.needed,
    output:
        dag.record("reg_sgd", "claims"),


use rule step as reg_sgd_plot with:
    input:
        dag.needed,
    output:
        dag.record("reg_sgd", "plot"),


# A case: each candidate solves the user's problem, and the best is delivered.
use rule step as reg_sgd_fit with:
    output:
        dag.record("reg_sgd", "fit"),


use rule step as reg_sgd_deliver with:
    input:
        dag.made_by("fit"),
    output:
        dag.record("reg_sgd", "deliver"),


use rule step as reg_sgd_plot_case with:
    input:
        dag.needed,
    output:
        dag.record("reg_sgd", "plot_case"),
