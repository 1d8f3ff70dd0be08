# Each optimiser is tuned on a corpus or a workload, trained on fresh seeds, then timed beside the others.

CORPUS = "work/asgo/{run}/corpus/{problem}"
TUNE = "work/asgo/{run}/tune/{problem}/{method}"
TRAIN = "work/asgo/{run}/train/{problem}/{method}/seed{seeds}"
RACE = "work/asgo/{run}/race/{problem}"
CONVEX = "work/asgo/{run}/convex/seed{seeds}"
CLAIMS = "work/asgo/{run}/claims"
DELIVER = "work/asgo/{run}/deliver"
PLOT = "work/asgo/{run}/plot"


use rule step as asgo_corpus with:
    input:
        jobs.tracked("asgo", "corpus"),
    output:
        tokens=directory(f"{CORPUS}/tokens"),
        record=f"{CORPUS}/job.json",
    log:
        f"{CORPUS}/job.log",


use rule step as asgo_tune with:
    input:
        jobs.tracked("asgo", "tune"),
        corpus=rules.asgo_corpus.output,
    output:
        runs=directory(f"{TUNE}/runs"),
        record=f"{TUNE}/job.json",
    log:
        f"{TUNE}/job.log",


# Where all seeds share one job there is no tune job, and that one tunes for itself.
use rule step as asgo_train with:
    input:
        jobs.tracked("asgo", "train"),
        corpus=jobs.each(rules.asgo_corpus.output),
        tuned=jobs.each(rules.asgo_tune.output, by="problem method"),
    output:
        best=f"{TRAIN}/best.json",
        runs=directory(f"{TRAIN}/runs"),
        record=f"{TRAIN}/job.json",
    log:
        f"{TRAIN}/job.log",


use rule step as asgo_race with:
    input:
        jobs.tracked("asgo", "race"),
        corpus=jobs.each(rules.asgo_corpus.output),
        trained=jobs.each(rules.asgo_train.output, by="problem"),
    output:
        times=directory(f"{RACE}/times"),
        record=f"{RACE}/job.json",
    log:
        f"{RACE}/job.log",


use rule step as asgo_convex with:
    input:
        jobs.tracked("asgo", "convex"),
    output:
        record=f"{CONVEX}/job.json",
    log:
        f"{CONVEX}/job.log",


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
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as asgo_deliver with:
    input:
        jobs.tracked("asgo", "deliver"),
        files=jobs.each(rules.asgo_corpus.output, rules.asgo_train.output),
        records=jobs.each(rules.asgo_race.output.record),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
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
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="asgo",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
