# A benchmark trains networks on generated clouds. A case reads its file once, then finds each
# method's kernel.

TRAIN = "work/extent/{run}/train/{problem}/seed{seeds}"
EVALUATE = "work/extent/{run}/evaluate/{problem}/{method}/seed{seeds}"
SHAPES = "work/extent/{run}/shapes/seed{seeds}"
TRANSFER = "work/extent/{run}/transfer/seed{seeds}"
READ = "work/extent/{run}/read/{problem}"
SOLVE = "work/extent/{run}/solve/{problem}/{method}/seed{seeds}"
CLAIMS = "work/extent/{run}/claims"
DELIVER = "work/extent/{run}/deliver"
PLOT = "work/extent/{run}/plot"


use rule step as extent_train with:
    input:
        jobs.tracked("extent", "train"),
    output:
        networks=directory(f"{TRAIN}/networks"),
        record=f"{TRAIN}/job.json",
    log:
        f"{TRAIN}/job.log",


# Several methods share one network, and some need none.
use rule step as extent_evaluate with:
    input:
        jobs.tracked("extent", "evaluate"),
        network=jobs.linked("extent", "evaluate", rules.extent_train.output),
    output:
        pictures=directory(f"{EVALUATE}/pictures"),
        record=f"{EVALUATE}/job.json",
    log:
        f"{EVALUATE}/job.log",


use rule step as extent_shapes with:
    input:
        jobs.tracked("extent", "shapes"),
    output:
        pictures=directory(f"{SHAPES}/pictures"),
        record=f"{SHAPES}/job.json",
    log:
        f"{SHAPES}/job.log",


use rule step as extent_transfer with:
    input:
        jobs.tracked("extent", "transfer"),
    output:
        record=f"{TRANSFER}/job.json",
    log:
        f"{TRANSFER}/job.log",


use rule step as extent_read with:
    input:
        jobs.tracked("extent", "read"),
    output:
        reading=f"{READ}/reading.json",
        clouds=directory(f"{READ}/clouds"),
        record=f"{READ}/job.json",
    log:
        f"{READ}/job.log",


use rule step as extent_solve with:
    input:
        jobs.tracked("extent", "solve"),
        clouds=rules.extent_read.output,
    output:
        kernels=f"{SOLVE}/kernels.npz",
        network=directory(f"{SOLVE}/network"),
        record=f"{SOLVE}/job.json",
    log:
        f"{SOLVE}/job.log",


use rule local_step as extent_claims with:
    input:
        jobs.tracked("extent", "claims"),
        records=jobs.each(
            rules.extent_train.output.record,
            rules.extent_evaluate.output.record,
            rules.extent_shapes.output.record,
            rules.extent_transfer.output.record,
        ),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule step as extent_deliver with:
    input:
        jobs.tracked("extent", "deliver"),
        files=jobs.each(rules.extent_read.output, rules.extent_solve.output),
    output:
        public=directory(f"{DELIVER}/public"),
        picture=f"{DELIVER}/picture.npz",
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",


use rule local_step as extent_plot with:
    input:
        jobs.tracked("extent", "plot"),
        files=jobs.each(
            rules.extent_evaluate.output, rules.extent_shapes.output, rules.extent_deliver.output
        ),
        records=jobs.each(
            rules.extent_train.output.record,
            rules.extent_transfer.output.record,
            rules.extent_read.output.record,
            rules.extent_solve.output.record,
            rules.extent_claims.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="extent",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
