# The benchmark checks that four kernels are one, and searches each problem with each method.


use rule step as heat_kernels_identities with:
    output:
        dag.record("heat_kernels", "identities"),


use rule step as heat_kernels_search with:
    output:
        dag.record("heat_kernels", "search"),


use rule step as heat_kernels_claims with:
    input:
        dag.needed,
    output:
        dag.record("heat_kernels", "claims"),


use rule step as heat_kernels_plot with:
    input:
        dag.needed,
    output:
        dag.record("heat_kernels", "plot"),


# A case: each method suggests rows, and the best supported are delivered.
use rule step as heat_kernels_suggest with:
    output:
        dag.record("heat_kernels", "suggest"),


use rule step as heat_kernels_deliver with:
    input:
        dag.made_by("suggest"),
    output:
        dag.record("heat_kernels", "deliver"),


use rule step as heat_kernels_plot_case with:
    input:
        dag.needed,
    output:
        dag.record("heat_kernels", "plot_case"),
