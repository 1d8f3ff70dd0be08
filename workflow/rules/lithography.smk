# Layouts come from a generator or the user's file; each method makes masks for them.


# Kernels come from the optics or a file. They and the networks are shared by all runs.
use rule step as lithography_kernels with:
    output:
        dag.record("lithography", "kernels"),


# A network trains on layouts that it generates, with no labels.
use rule step as lithography_train with:
    input:
        dag.made_by("kernels"),
    output:
        dag.record("lithography", "train"),


use rule step as lithography_generate with:
    input:
        dag.made_by("kernels"),
    output:
        dag.record("lithography", "generate"),


use rule step as lithography_solve with:
    input:
        dag.made_by("kernels", "generate", "train"),
    output:
        dag.record("lithography", "solve"),


# A user's mask enters here in place of a solved one.
use rule step as lithography_adopt with:
    input:
        dag.made_by("generate"),
    output:
        dag.record("lithography", "adopt"),


# Masks are scored as they are read back from GDSII.
use rule step as lithography_evaluate with:
    input:
        dag.made_by("kernels", "generate", "solve", "adopt"),
    output:
        dag.record("lithography", "evaluate"),


use rule step as lithography_ablate with:
    input:
        dag.made_by("kernels", "generate", "train"),
    output:
        dag.record("lithography", "ablate"),


# A benchmark ends in claims, and a case in the best mask.
use rule step as lithography_claims with:
    input:
        dag.needed,
    output:
        dag.record("lithography", "claims"),


use rule step as lithography_deliver with:
    input:
        dag.needed,
    output:
        dag.record("lithography", "deliver"),


use rule step as lithography_plot with:
    input:
        dag.needed,
    output:
        dag.record("lithography", "plot"),
