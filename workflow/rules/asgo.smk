# Each optimiser is tuned on a corpus, trained on fresh seeds, then timed beside the others.

CORPUS = "work/asgo/{run}/corpus/{problem}/"
TUNE = "work/asgo/{run}/tune/{problem}/{method}/"
TRAIN = "work/asgo/{run}/train/{problem}/{method}/seed{seeds}/"
RACE = "work/asgo/{run}/race/{problem}/"
CONVEX = "work/asgo/{run}/convex/seed{seeds}/"
CLAIMS = "work/asgo/{run}/claims/"
DELIVER = "work/asgo/{run}/deliver/"
PLOT = "work/asgo/{run}/plot/"


use rule step as asgo_corpus with:
    input:
        jobs.tracked("asgo", "corpus"),
    output:
        tokens=directory(CORPUS + "tokens"),
        record=CORPUS + "job.json",
    log:
        CORPUS + "job.log",


use rule step as asgo_tune with:
    input:
        jobs.tracked("asgo", "tune"),
        corpus=rules.asgo_corpus.output,
    output:
        runs=directory(TUNE + "runs"),
        record=TUNE + "job.json",
    log:
        TUNE + "job.log",


# Where all seeds share one job there is no tune job, and that one tunes for itself.
use rule step as asgo_train with:
    input:
        jobs.tracked("asgo", "train"),
        corpus=rules.asgo_corpus.output,
        tuned=jobs.each(rules.asgo_tune.output, by="problem method"),
    output:
        best=TRAIN + "best.json",
        runs=directory(TRAIN + "runs"),
        record=TRAIN + "job.json",
    log:
        TRAIN + "job.log",


use rule step as asgo_race with:
    input:
        jobs.tracked("asgo", "race"),
        corpus=rules.asgo_corpus.output,
        trained=jobs.each(rules.asgo_train.output, by="problem"),
    output:
        times=directory(RACE + "times"),
        record=RACE + "job.json",
    log:
        RACE + "job.log",


use rule step as asgo_convex with:
    input:
        jobs.tracked("asgo", "convex"),
    output:
        record=CONVEX + "job.json",
    log:
        CONVEX + "job.log",


use rule local_step as asgo_claims with:
    input:
        jobs.tracked("asgo", "claims"),
        files=jobs.each(
            rules.asgo_corpus.output,
            rules.asgo_tune.output,
            rules.asgo_train.output,
            rules.asgo_race.output,
        ),
        records=jobs.each(rules.asgo_convex.output.record),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule local_step as asgo_deliver with:
    input:
        jobs.tracked("asgo", "deliver"),
        files=jobs.each(rules.asgo_corpus.output, rules.asgo_train.output),
        records=jobs.each(rules.asgo_race.output.record),
    output:
        public=directory(DELIVER + "public"),
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",
    localrule: True


use rule local_step as asgo_plot with:
    input:
        jobs.tracked("asgo", "plot"),
        records=jobs.each(
            rules.asgo_corpus.output.record,
            rules.asgo_tune.output.record,
            rules.asgo_train.output.record,
            rules.asgo_race.output.record,
            rules.asgo_convex.output.record,
            rules.asgo_claims.output.record,
            rules.asgo_deliver.output.record,
        ),
    output:
        figures=report(
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="asgo",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True
