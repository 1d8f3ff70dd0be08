# Buyers come from a generator or the user's file; each method fits a menu to them.


use rule step as auctions_generate with:
    output:
        dag.record("auctions", "generate"),


# BundleFlow's first stage needs no bids, only the number of items.
use rule step as auctions_flow with:
    input:
        dag.made_by("generate"),
    output:
        dag.record("auctions", "flow"),


use rule step as auctions_train with:
    input:
        dag.made_by("generate", "flow"),
    output:
        dag.record("auctions", "train"),


use rule step as auctions_evaluate with:
    input:
        dag.made_by("generate", "train"),
    output:
        dag.record("auctions", "evaluate"),


use rule step as auctions_check_generators with:
    output:
        dag.record("auctions", "check_generators"),


# A benchmark ends in claims, and a case in the best menu.
use rule step as auctions_claims with:
    input:
        dag.needed,
    output:
        dag.record("auctions", "claims"),


use rule step as auctions_deliver with:
    input:
        dag.needed,
    output:
        dag.record("auctions", "deliver"),


use rule step as auctions_plot with:
    input:
        dag.needed,
    output:
        dag.record("auctions", "plot"),
