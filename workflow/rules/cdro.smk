# A starting model and its triples are prepared once for each seed; each method repairs that model.

PREPARE = "work/cdro/{run}/prepare/{problem}/seed{seeds}"
TRAIN = "work/cdro/{run}/train/{problem}/{method}/seed{seeds}"
RACE = "work/cdro/{run}/race/{problem}"
CLAIMS = "work/cdro/{run}/claims"
DELIVER = "work/cdro/{run}/deliver"
PLOT = "work/cdro/{run}/plot"


use rule step as cdro_prepare with:
    input:
        jobs.tracked("cdro", "prepare"),
    output:
        starts=directory(f"{PREPARE}/starts"),
        scores=directory(f"{PREPARE}/scores"),
        public=directory(f"{PREPARE}/public"),
        record=f"{PREPARE}/job.json",
    log:
        f"{PREPARE}/job.log",


use rule step as cdro_train with:
    input:
        jobs.tracked("cdro", "train"),
        start=rules.cdro_prepare.output,
    output:
        model=directory(f"{TRAIN}/model"),
        scores=directory(f"{TRAIN}/scores"),
        public=directory(f"{TRAIN}/public"),
        record=f"{TRAIN}/job.json",
    log:
        f"{TRAIN}/job.log",


# CdRO and full fine-tuning are timed in turns, from the first start.
use rule step as cdro_race with:
    input:
        jobs.tracked("cdro", "race"),
        start=jobs.linked("cdro", "race", rules.cdro_prepare.output),
    output:
        seconds=f"{RACE}/seconds.npy",
        record=f"{RACE}/job.json",
    log:
        f"{RACE}/job.log",


use rule local_step as cdro_claims with:
    input:
        jobs.tracked("cdro", "claims"),
        files=jobs.each(rules.cdro_race.output),
        records=jobs.each(rules.cdro_prepare.output.record, rules.cdro_train.output.record),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as cdro_deliver with:
    input:
        jobs.tracked("cdro", "deliver"),
        files=jobs.each(rules.cdro_prepare.output, rules.cdro_train.output),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
    localrule: True


use rule local_step as cdro_plot with:
    input:
        jobs.tracked("cdro", "plot"),
        files=jobs.each(rules.cdro_prepare.output, rules.cdro_train.output),
        records=jobs.each(
            rules.cdro_race.output.record,
            rules.cdro_claims.output.record,
            rules.cdro_deliver.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="cdro",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
