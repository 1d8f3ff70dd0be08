# A benchmark races the solvers on problems with known answers; a case solves the user's sites.


use rule step as semidiscrete_ot_generate with:
    output:
        dag.record("semidiscrete_ot", "generate"),


use rule step as semidiscrete_ot_race with:
    input:
        dag.made_by("generate"),
    output:
        dag.record("semidiscrete_ot", "race"),


# The published method alone, over many runs.
use rule step as semidiscrete_ot_rates with:
    output:
        dag.record("semidiscrete_ot", "rates"),


use rule step as semidiscrete_ot_claims with:
    input:
        dag.needed,
    output:
        dag.record("semidiscrete_ot", "claims"),


# A case checks its files once, before any solver starts.
use rule step as semidiscrete_ot_read with:
    output:
        dag.record("semidiscrete_ot", "read"),


use rule step as semidiscrete_ot_solve with:
    input:
        dag.made_by("read"),
    output:
        dag.record("semidiscrete_ot", "solve"),


use rule step as semidiscrete_ot_deliver with:
    input:
        dag.needed,
    output:
        dag.record("semidiscrete_ot", "deliver"),


use rule step as semidiscrete_ot_plot with:
    input:
        dag.needed,
    output:
        dag.record("semidiscrete_ot", "plot"),
