# A benchmark races the methods under a simulated teacher; a case learns from the user's.


use rule step as bilevel_rl_race with:
    output:
        dag.record("bilevel_rl", "race"),


# The PL problem and the regulator, whose hypergradients are known.
use rule step as bilevel_rl_theory with:
    output:
        dag.record("bilevel_rl", "theory"),


use rule step as bilevel_rl_claims with:
    input:
        dag.needed,
    output:
        dag.record("bilevel_rl", "claims"),


# A case with a teacher trains each candidate, then delivers the better.
use rule step as bilevel_rl_train with:
    output:
        dag.record("bilevel_rl", "train"),


use rule step as bilevel_rl_deliver with:
    input:
        dag.needed,
    output:
        dag.record("bilevel_rl", "deliver"),


# A case with a table needs one fit.
use rule step as bilevel_rl_fit with:
    output:
        dag.record("bilevel_rl", "fit"),


use rule step as bilevel_rl_plot with:
    input:
        dag.needed,
    output:
        dag.record("bilevel_rl", "plot"),
