# A benchmark races the methods in each environment. A case trains them, or fits one reward to a
# table.

RACE = "work/bilevel_rl/{run}/race/{problem}/{method}/seed{seeds}/"
THEORY = "work/bilevel_rl/{run}/theory/"
TRAIN = "work/bilevel_rl/{run}/train/{problem}/{method}/seed{seeds}/"
FIT = "work/bilevel_rl/{run}/fit/{problem}/{method}/seed{seeds}/"
CLAIMS = "work/bilevel_rl/{run}/claims/"
DELIVER = "work/bilevel_rl/{run}/deliver/{problem}/seed{seeds}/"
PLOT = "work/bilevel_rl/{run}/plot/"


use rule step as bilevel_rl_race with:
    input:
        jobs.tracked("bilevel_rl", "race"),
    output:
        pictures=directory(RACE + "pictures"),
        record=RACE + "job.json",
    log:
        RACE + "job.log",


use rule step as bilevel_rl_theory with:
    input:
        jobs.tracked("bilevel_rl", "theory"),
    output:
        record=THEORY + "job.json",
    log:
        THEORY + "job.log",


use rule step as bilevel_rl_train with:
    input:
        jobs.tracked("bilevel_rl", "train"),
    output:
        artefacts=directory(TRAIN + "artefacts"),
        run=TRAIN + "run.json",
        record=TRAIN + "job.json",
    log:
        TRAIN + "job.log",


# A table of preferences is fitted once, and that job delivers the result.
use rule step as bilevel_rl_fit with:
    input:
        jobs.tracked("bilevel_rl", "fit"),
    output:
        public=directory(FIT + "public"),
        pictures=directory(FIT + "pictures"),
        record=FIT + "job.json",
    log:
        FIT + "job.log",


use rule local_step as bilevel_rl_claims with:
    input:
        jobs.tracked("bilevel_rl", "claims"),
        records=jobs.each(
            rules.bilevel_rl_race.output.record, rules.bilevel_rl_theory.output.record
        ),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule step as bilevel_rl_deliver with:
    input:
        jobs.tracked("bilevel_rl", "deliver"),
        files=jobs.each(rules.bilevel_rl_train.output),
    output:
        public=directory(DELIVER + "public"),
        pictures=directory(DELIVER + "pictures"),
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",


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
            rules.bilevel_rl_train.output.record,
            rules.bilevel_rl_claims.output.record,
        ),
    output:
        figures=report(
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="bilevel_rl",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True
