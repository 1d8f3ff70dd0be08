# A benchmark trains networks on generated clouds. A case reads its file once, then finds each
# method's kernel.

TRAIN = "work/extent/{run}/train/{problem}/seed{seeds}/"
EVALUATE = "work/extent/{run}/evaluate/{problem}/{method}/seed{seeds}/"
SHAPES = "work/extent/{run}/shapes/seed{seeds}/"
TRANSFER = "work/extent/{run}/transfer/seed{seeds}/"
READ = "work/extent/{run}/read/{problem}/"
SOLVE = "work/extent/{run}/solve/{problem}/{method}/seed{seeds}/"
CLAIMS = "work/extent/{run}/claims/"
DELIVER = "work/extent/{run}/deliver/"
PLOT = "work/extent/{run}/plot/"


use rule step as extent_train with:
    input:
        jobs.tracked("extent", "train"),
    output:
        networks=directory(TRAIN + "networks"),
        record=TRAIN + "job.json",
    log:
        TRAIN + "job.log",


# Several methods share one network, and some need none.
use rule step as extent_evaluate with:
    input:
        jobs.tracked("extent", "evaluate"),
        network=jobs.linked("extent", "evaluate", rules.extent_train.output),
    output:
        pictures=directory(EVALUATE + "pictures"),
        record=EVALUATE + "job.json",
    log:
        EVALUATE + "job.log",


use rule step as extent_shapes with:
    input:
        jobs.tracked("extent", "shapes"),
    output:
        pictures=directory(SHAPES + "pictures"),
        record=SHAPES + "job.json",
    log:
        SHAPES + "job.log",


use rule step as extent_transfer with:
    input:
        jobs.tracked("extent", "transfer"),
    output:
        record=TRANSFER + "job.json",
    log:
        TRANSFER + "job.log",


use rule step as extent_read with:
    input:
        jobs.tracked("extent", "read"),
    output:
        reading=READ + "reading.json",
        clouds=directory(READ + "clouds"),
        record=READ + "job.json",
    log:
        READ + "job.log",


use rule step as extent_solve with:
    input:
        jobs.tracked("extent", "solve"),
        clouds=rules.extent_read.output,
    output:
        kernels=SOLVE + "kernels.npz",
        network=directory(SOLVE + "network"),
        record=SOLVE + "job.json",
    log:
        SOLVE + "job.log",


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
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule step as extent_deliver with:
    input:
        jobs.tracked("extent", "deliver"),
        files=jobs.each(rules.extent_read.output, rules.extent_solve.output),
    output:
        public=directory(DELIVER + "public"),
        picture=DELIVER + "picture.npz",
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",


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
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="extent",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True
