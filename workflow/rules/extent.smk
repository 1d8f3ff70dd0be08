# A benchmark trains networks, and scores kernels and predicted shapes; a case measures a cloud.


use rule step as extent_train with:
    output:
        dag.record("extent", "train"),


# A classical kernel needs no network.
use rule step as extent_evaluate with:
    input:
        dag.made_by("train"),
    output:
        dag.record("extent", "evaluate"),


# Encode-process-decode and its rivals, and kernel-then-solve.
use rule step as extent_shapes with:
    output:
        dag.record("extent", "shapes"),


# One network for each training family, tested on the others.
use rule step as extent_transfer with:
    output:
        dag.record("extent", "transfer"),


use rule step as extent_claims with:
    input:
        dag.needed,
    output:
        dag.record("extent", "claims"),


# A case parses its file once.
use rule step as extent_read with:
    output:
        dag.record("extent", "read"),


use rule step as extent_solve with:
    input:
        dag.made_by("read"),
    output:
        dag.record("extent", "solve"),


use rule step as extent_deliver with:
    input:
        dag.needed,
    output:
        dag.record("extent", "deliver"),


use rule step as extent_plot with:
    input:
        dag.needed,
    output:
        dag.record("extent", "plot"),
