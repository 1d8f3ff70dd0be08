# Each policy trains on real ranks that fail. A benchmark also times blocks, and emulates a larger
# job.

CORPUS = "work/mecefo/{run}/corpus/{problem}"
PARTS = "work/mecefo/{run}/parts/seed{seeds}"
TRAIN = "work/mecefo/{run}/train/{problem}/{method}/seed{seeds}"
DRILL = "work/mecefo/{run}/drill/seed{seeds}"
PACE = "work/mecefo/{run}/pace/{method}/seed{seeds}"
EMULATE = "work/mecefo/{run}/emulate/{method}/seed{seeds}"
CLAIMS = "work/mecefo/{run}/claims"
DELIVER = "work/mecefo/{run}/deliver"
PLOT = "work/mecefo/{run}/plot"


use rule step as mecefo_corpus with:
    input:
        jobs.tracked("mecefo", "corpus"),
    output:
        tokens=directory(f"{CORPUS}/tokens"),
        record=f"{CORPUS}/job.json",
    log:
        f"{CORPUS}/job.log",


use rule step as mecefo_parts with:
    input:
        jobs.tracked("mecefo", "parts"),
    output:
        cost=f"{PARTS}/cost.json",
        times=directory(f"{PARTS}/times"),
        record=f"{PARTS}/job.json",
    log:
        f"{PARTS}/job.log",


use rule step as mecefo_train with:
    input:
        jobs.tracked("mecefo", "train"),
        corpus=jobs.each(rules.mecefo_corpus.output),
        costs=jobs.each(rules.mecefo_parts.output),
    output:
        runs=f"{TRAIN}/runs.json",
        losses=f"{TRAIN}/test.npy",
        model=directory(f"{TRAIN}/model"),
        record=f"{TRAIN}/job.json",
    log:
        f"{TRAIN}/job.log",


# Ranks are killed and frozen at random moments.
use rule step as mecefo_drill with:
    input:
        jobs.tracked("mecefo", "drill"),
        corpus=jobs.each(rules.mecefo_corpus.output),
    output:
        faults=f"{DRILL}/faults.json",
        record=f"{DRILL}/job.json",
    log:
        f"{DRILL}/job.log",


use rule step as mecefo_pace with:
    input:
        jobs.tracked("mecefo", "pace"),
        corpus=jobs.each(rules.mecefo_corpus.output),
    output:
        record=f"{PACE}/job.json",
    log:
        f"{PACE}/job.log",


use rule step as mecefo_emulate with:
    input:
        jobs.tracked("mecefo", "emulate"),
        corpus=jobs.each(rules.mecefo_corpus.output),
    output:
        record=f"{EMULATE}/job.json",
    log:
        f"{EMULATE}/job.log",


use rule local_step as mecefo_claims with:
    input:
        jobs.tracked("mecefo", "claims"),
        files=jobs.each(
            rules.mecefo_corpus.output,
            rules.mecefo_parts.output,
            rules.mecefo_train.output,
            rules.mecefo_drill.output,
        ),
        records=jobs.each(rules.mecefo_pace.output.record, rules.mecefo_emulate.output.record),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as mecefo_deliver with:
    input:
        jobs.tracked("mecefo", "deliver"),
        files=jobs.each(rules.mecefo_corpus.output, rules.mecefo_train.output),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
    localrule: True


use rule local_step as mecefo_plot with:
    input:
        jobs.tracked("mecefo", "plot"),
        files=jobs.each(rules.mecefo_train.output),
        records=jobs.each(
            rules.mecefo_corpus.output.record,
            rules.mecefo_parts.output.record,
            rules.mecefo_drill.output.record,
            rules.mecefo_pace.output.record,
            rules.mecefo_emulate.output.record,
            rules.mecefo_claims.output.record,
            rules.mecefo_deliver.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="mecefo",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
