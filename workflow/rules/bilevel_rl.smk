# A benchmark races the methods in each environment. A case trains them, or fits one reward to a
# table.

RACE = "work/bilevel_rl/{run}/race/{problem}/{method}/seed{seeds}"
THEORY = "work/bilevel_rl/{run}/theory"
SHAPE = "work/bilevel_rl/{run}/shape/seed{seeds}"
TRAIN = "work/bilevel_rl/{run}/train/{problem}/{method}/seed{seeds}"
FIT = "work/bilevel_rl/{run}/fit/{problem}/{method}/seed{seeds}"
CLAIMS = "work/bilevel_rl/{run}/claims"
DELIVER = "work/bilevel_rl/{run}/deliver/{problem}/seed{seeds}"
PLOT = "work/bilevel_rl/{run}/plot"


use rule step as bilevel_rl_race with:
    input:
        jobs.tracked("bilevel_rl", "race"),
    output:
        pictures=directory(f"{RACE}/pictures"),
        record=f"{RACE}/job.json",
    log:
        f"{RACE}/job.log",


use rule step as bilevel_rl_theory with:
    input:
        jobs.tracked("bilevel_rl", "theory"),
    output:
        record=f"{THEORY}/job.json",
    log:
        f"{THEORY}/job.log",


use rule step as bilevel_rl_shape with:
    input:
        jobs.tracked("bilevel_rl", "shape"),
    output:
        record=f"{SHAPE}/job.json",
    log:
        f"{SHAPE}/job.log",


use rule step as bilevel_rl_train with:
    input:
        jobs.tracked("bilevel_rl", "train"),
    output:
        artefacts=directory(f"{TRAIN}/artefacts"),
        run=f"{TRAIN}/run.json",
        record=f"{TRAIN}/job.json",
    log:
        f"{TRAIN}/job.log",


# A table of preferences is fitted once, and that job delivers the result.
use rule step as bilevel_rl_fit with:
    input:
        jobs.tracked("bilevel_rl", "fit"),
    output:
        public=directory(f"{FIT}/public"),
        pictures=directory(f"{FIT}/pictures"),
        record=f"{FIT}/job.json",
    log:
        f"{FIT}/job.log",


use rule local_step as bilevel_rl_claims with:
    input:
        jobs.tracked("bilevel_rl", "claims"),
        records=jobs.each(
            rules.bilevel_rl_race.output.record,
            rules.bilevel_rl_theory.output.record,
            rules.bilevel_rl_shape.output.record,
        ),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule step as bilevel_rl_deliver with:
    input:
        jobs.tracked("bilevel_rl", "deliver"),
        files=jobs.each(rules.bilevel_rl_train.output),
    output:
        public=directory(f"{DELIVER}/public"),
        pictures=directory(f"{DELIVER}/pictures"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",


use rule local_step as bilevel_rl_plot with:
    input:
        jobs.tracked("bilevel_rl", "plot"),
        files=jobs.each(
            rules.bilevel_rl_race.output,
            rules.bilevel_rl_fit.output,
            rules.bilevel_rl_deliver.output,
        ),
        records=jobs.each(
            rules.bilevel_rl_theory.output.record,
            rules.bilevel_rl_shape.output.record,
            rules.bilevel_rl_train.output.record,
            rules.bilevel_rl_claims.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="bilevel_rl",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
