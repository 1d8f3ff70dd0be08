# A benchmark races the methods on generated functionals; a case minimises the user's.


use rule step as pwgf_race with:
    output:
        dag.record("pwgf", "race"),


# Escape times, the rate in eps, the counter-examples and the spectra.
use rule step as pwgf_probe with:
    output:
        dag.record("pwgf", "probe"),


use rule step as pwgf_claims with:
    input:
        dag.needed,
    output:
        dag.record("pwgf", "claims"),


use rule step as pwgf_solve with:
    output:
        dag.record("pwgf", "solve"),


use rule step as pwgf_deliver with:
    input:
        dag.needed,
    output:
        dag.record("pwgf", "deliver"),


use rule step as pwgf_plot with:
    input:
        dag.needed,
    output:
        dag.record("pwgf", "plot"),
