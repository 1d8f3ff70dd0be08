# The benchmark draws exact sample paths once, and plays every rule on the same ones.


use rule step as gp_ucb_generate with:
    output:
        dag.record("gp_ucb", "generate"),


use rule step as gp_ucb_play with:
    input:
        dag.made_by("generate"),
    output:
        dag.record("gp_ucb", "play"),


# Test functions, searched with a fitted model.
use rule step as gp_ucb_search with:
    output:
        dag.record("gp_ucb", "search"),


use rule step as gp_ucb_claims with:
    input:
        dag.needed,
    output:
        dag.record("gp_ucb", "claims"),


use rule step as gp_ucb_plot with:
    input:
        dag.needed,
    output:
        dag.record("gp_ucb", "plot"),


# A case: each method suggests rows, and the best supported are delivered.
use rule step as gp_ucb_suggest with:
    output:
        dag.record("gp_ucb", "suggest"),


use rule step as gp_ucb_deliver with:
    input:
        dag.made_by("suggest"),
    output:
        dag.record("gp_ucb", "deliver"),


use rule step as gp_ucb_plot_case with:
    input:
        dag.needed,
    output:
        dag.record("gp_ucb", "plot_case"),
