# Trajectories come from a built-in solver or the user's file; each method learns to step them.


use rule step as emulators_generate with:
    output:
        dag.record("emulators", "generate"),


# Checks and splits the user's file, and pairs it with the reference.
use rule step as emulators_prepare with:
    output:
        dag.record("emulators", "prepare"),


# Training sees no reference. It ends by rolling out from the held-out states.
use rule step as emulators_train with:
    input:
        dag.made_by("generate", "prepare"),
    output:
        dag.record("emulators", "train"),


use rule step as emulators_evaluate with:
    input:
        dag.made_by("generate", "prepare", "train"),
    output:
        dag.record("emulators", "evaluate"),


# A benchmark ends in claims, and a case in the best model.
use rule step as emulators_claims with:
    input:
        dag.needed,
    output:
        dag.record("emulators", "claims"),


use rule step as emulators_deliver with:
    input:
        dag.needed,
    output:
        dag.record("emulators", "deliver"),


use rule step as emulators_plot with:
    input:
        dag.needed,
    output:
        dag.record("emulators", "plot"),
