# Trajectories come from a solver or the user's file; each network is trained and rolled out on
# them.

GENERATE = "work/emulators/{run}/generate/{problem}"
PREPARE = "work/emulators/{run}/prepare/{problem}"
TRAIN = "work/emulators/{run}/train/{problem}/{method}/seed{seeds}"
EVALUATE = "work/emulators/{run}/evaluate/{problem}"
CLAIMS = "work/emulators/{run}/claims"
DELIVER = "work/emulators/{run}/deliver"
PLOT = "work/emulators/{run}/plot"


use rule step as emulators_generate with:
    input:
        jobs.tracked("emulators", "generate"),
    output:
        about=f"{GENERATE}/about.json",
        sets=directory(f"{GENERATE}/sets"),
        record=f"{GENERATE}/job.json",
    log:
        f"{GENERATE}/job.log",


use rule step as emulators_prepare with:
    input:
        jobs.tracked("emulators", "prepare"),
    output:
        about=f"{PREPARE}/about.json",
        sets=directory(f"{PREPARE}/sets"),
        record=f"{PREPARE}/job.json",
    log:
        f"{PREPARE}/job.log",


use rule step as emulators_train with:
    input:
        jobs.tracked("emulators", "train"),
        data=jobs.each(
            rules.emulators_generate.output, rules.emulators_prepare.output, by="problem"
        ),
    output:
        models=directory(f"{TRAIN}/models"),
        rollouts=directory(f"{TRAIN}/rollouts"),
        record=f"{TRAIN}/job.json",
    log:
        f"{TRAIN}/job.log",


use rule local_step as emulators_evaluate with:
    input:
        jobs.tracked("emulators", "evaluate"),
        data=jobs.each(
            rules.emulators_generate.output, rules.emulators_prepare.output, by="problem"
        ),
        trained=jobs.each(rules.emulators_train.output, by="problem"),
    output:
        record=f"{EVALUATE}/job.json",
    log:
        f"{EVALUATE}/job.log",
    localrule: True


use rule local_step as emulators_claims with:
    input:
        jobs.tracked("emulators", "claims"),
        files=jobs.each(rules.emulators_generate.output, rules.emulators_train.output),
        records=jobs.each(rules.emulators_evaluate.output.record),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as emulators_deliver with:
    input:
        jobs.tracked("emulators", "deliver"),
        files=jobs.each(rules.emulators_prepare.output, rules.emulators_train.output),
        records=jobs.each(rules.emulators_evaluate.output.record),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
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
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="emulators",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
