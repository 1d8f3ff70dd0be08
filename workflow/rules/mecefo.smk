# Each policy trains on real ranks that fail. A benchmark also times blocks, and emulates a larger
# job.

CORPUS = "work/mecefo/{run}/corpus/{problem}/"
PARTS = "work/mecefo/{run}/parts/seed{seeds}/"
TRAIN = "work/mecefo/{run}/train/{problem}/{method}/seed{seeds}/"
DRILL = "work/mecefo/{run}/drill/seed{seeds}/"
EMULATE = "work/mecefo/{run}/emulate/{method}/seed{seeds}/"
CLAIMS = "work/mecefo/{run}/claims/"
DELIVER = "work/mecefo/{run}/deliver/"
PLOT = "work/mecefo/{run}/plot/"


use rule step as mecefo_corpus with:
    input:
        jobs.tracked("mecefo", "corpus"),
    output:
        tokens=directory(CORPUS + "tokens"),
        record=CORPUS + "job.json",
    log:
        CORPUS + "job.log",


use rule step as mecefo_parts with:
    input:
        jobs.tracked("mecefo", "parts"),
    output:
        cost=PARTS + "cost.json",
        times=directory(PARTS + "times"),
        record=PARTS + "job.json",
    log:
        PARTS + "job.log",


use rule step as mecefo_train with:
    input:
        jobs.tracked("mecefo", "train"),
        corpus=jobs.each(rules.mecefo_corpus.output),
        costs=jobs.each(rules.mecefo_parts.output),
    output:
        runs=TRAIN + "runs.json",
        losses=TRAIN + "test.npy",
        model=directory(TRAIN + "model"),
        record=TRAIN + "job.json",
    log:
        TRAIN + "job.log",


# Ranks are killed and frozen at random moments.
use rule step as mecefo_drill with:
    input:
        jobs.tracked("mecefo", "drill"),
        corpus=jobs.each(rules.mecefo_corpus.output),
    output:
        faults=DRILL + "faults.json",
        record=DRILL + "job.json",
    log:
        DRILL + "job.log",


use rule step as mecefo_emulate with:
    input:
        jobs.tracked("mecefo", "emulate"),
        corpus=jobs.each(rules.mecefo_corpus.output),
    output:
        record=EMULATE + "job.json",
    log:
        EMULATE + "job.log",


use rule local_step as mecefo_claims with:
    input:
        jobs.tracked("mecefo", "claims"),
        files=jobs.each(
            rules.mecefo_corpus.output,
            rules.mecefo_parts.output,
            rules.mecefo_train.output,
            rules.mecefo_drill.output,
        ),
        records=jobs.each(rules.mecefo_emulate.output.record),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule local_step as mecefo_deliver with:
    input:
        jobs.tracked("mecefo", "deliver"),
        files=jobs.each(rules.mecefo_corpus.output, rules.mecefo_train.output),
    output:
        public=directory(DELIVER + "public"),
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",
    localrule: True


use rule local_step as mecefo_plot with:
    input:
        jobs.tracked("mecefo", "plot"),
        files=jobs.each(rules.mecefo_train.output),
        records=jobs.each(
            rules.mecefo_corpus.output.record,
            rules.mecefo_parts.output.record,
            rules.mecefo_drill.output.record,
            rules.mecefo_emulate.output.record,
            rules.mecefo_claims.output.record,
            rules.mecefo_deliver.output.record,
        ),
    output:
        figures=report(
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="mecefo",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True
