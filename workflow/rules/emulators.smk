# Trajectories come from a solver or the user's file; each network is trained and rolled out on
# them.

GENERATE = "work/emulators/{run}/generate/{problem}/"
PREPARE = "work/emulators/{run}/prepare/{problem}/"
TRAIN = "work/emulators/{run}/train/{problem}/{method}/seed{seeds}/"
EVALUATE = "work/emulators/{run}/evaluate/{problem}/"
CLAIMS = "work/emulators/{run}/claims/"
DELIVER = "work/emulators/{run}/deliver/"
PLOT = "work/emulators/{run}/plot/"


use rule step as emulators_generate with:
    input:
        jobs.tracked("emulators", "generate"),
    output:
        about=GENERATE + "about.json",
        sets=directory(GENERATE + "sets"),
        record=GENERATE + "job.json",
    log:
        GENERATE + "job.log",


use rule step as emulators_prepare with:
    input:
        jobs.tracked("emulators", "prepare"),
    output:
        about=PREPARE + "about.json",
        sets=directory(PREPARE + "sets"),
        record=PREPARE + "job.json",
    log:
        PREPARE + "job.log",


use rule step as emulators_train with:
    input:
        jobs.tracked("emulators", "train"),
        data=jobs.each(
            rules.emulators_generate.output, rules.emulators_prepare.output, by="problem"
        ),
    output:
        models=directory(TRAIN + "models"),
        rollouts=directory(TRAIN + "rollouts"),
        record=TRAIN + "job.json",
    log:
        TRAIN + "job.log",


use rule local_step as emulators_evaluate with:
    input:
        jobs.tracked("emulators", "evaluate"),
        data=jobs.each(
            rules.emulators_generate.output, rules.emulators_prepare.output, by="problem"
        ),
        trained=jobs.each(rules.emulators_train.output, by="problem"),
    output:
        record=EVALUATE + "job.json",
    log:
        EVALUATE + "job.log",
    localrule: True


use rule local_step as emulators_claims with:
    input:
        jobs.tracked("emulators", "claims"),
        files=jobs.each(rules.emulators_generate.output, rules.emulators_train.output),
        records=jobs.each(rules.emulators_evaluate.output.record),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule local_step as emulators_deliver with:
    input:
        jobs.tracked("emulators", "deliver"),
        files=jobs.each(rules.emulators_prepare.output, rules.emulators_train.output),
        records=jobs.each(rules.emulators_evaluate.output.record),
    output:
        public=directory(DELIVER + "public"),
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",
    localrule: True


use rule local_step as emulators_plot with:
    input:
        jobs.tracked("emulators", "plot"),
        files=jobs.each(
            rules.emulators_generate.output,
            rules.emulators_prepare.output,
            rules.emulators_train.output,
        ),
        records=jobs.each(
            rules.emulators_evaluate.output.record,
            rules.emulators_claims.output.record,
            rules.emulators_deliver.output.record,
        ),
    output:
        figures=report(
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="emulators",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True
