# The benchmark runs each method on all its problems.
use rule step as dc_frank_wolfe_solve with:
    output:
        dag.record("dc_frank_wolfe", "solve"),


# The method's own bounds.
use rule step as dc_frank_wolfe_probe with:
    output:
        dag.record("dc_frank_wolfe", "probe"),


use rule step as dc_frank_wolfe_claims with:
    input:
        dag.needed,
    output:
        dag.record("dc_frank_wolfe", "claims"),


use rule step as dc_frank_wolfe_plot with:
    input:
        dag.needed,
    output:
        dag.record("dc_frank_wolfe", "plot"),


# A case: each candidate solves an assignment, or a problem on a convex set.
use rule step as dc_frank_wolfe_assign with:
    output:
        dag.record("dc_frank_wolfe", "assign"),


use rule step as dc_frank_wolfe_fit with:
    output:
        dag.record("dc_frank_wolfe", "fit"),


use rule step as dc_frank_wolfe_deliver with:
    input:
        dag.made_by("assign", "fit"),
    output:
        dag.record("dc_frank_wolfe", "deliver"),


use rule step as dc_frank_wolfe_plot_case with:
    input:
        dag.needed,
    output:
        dag.record("dc_frank_wolfe", "plot_case"),
