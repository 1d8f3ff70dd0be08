# A benchmark trains a model, calibrates its detectors, then samples. A case screens samples, then
# corrects them.

TRAIN = "work/rods/{run}/train/{problem}/seed{seeds}"
DETECT = "work/rods/{run}/detect/{problem}/seed{seeds}"
SWEEP = "work/rods/{run}/sweep/{problem}/seed{seeds}"
SAMPLE = "work/rods/{run}/sample/{problem}/{method}/seed{seeds}"
LEARN = "work/rods/{run}/learn/{problem}/seed{seeds}"
SCREEN = "work/rods/{run}/screen/{problem}/seed{seeds}"
CORRECT = "work/rods/{run}/correct/{problem}/{method}/seed{seeds}"
CLAIMS = "work/rods/{run}/claims"
DELIVER = "work/rods/{run}/deliver/{problem}/seed{seeds}"
PLOT = "work/rods/{run}/plot"


use rule step as rods_train with:
    input:
        jobs.tracked("rods", "train"),
    output:
        models=directory(f"{TRAIN}/models"),
        record=f"{TRAIN}/job.json",
    log:
        f"{TRAIN}/job.log",


use rule step as rods_detect with:
    input:
        jobs.tracked("rods", "detect"),
        model=rules.rods_train.output,
    output:
        samples=directory(f"{DETECT}/samples"),
        record=f"{DETECT}/job.json",
    log:
        f"{DETECT}/job.log",


use rule step as rods_sweep with:
    input:
        jobs.tracked("rods", "sweep"),
        model=rules.rods_train.output,
        detected=rules.rods_detect.output,
    output:
        record=f"{SWEEP}/job.json",
    log:
        f"{SWEEP}/job.log",


# The built-in samplers share one job, whose {method} is "-", so that they are timed together.
use rule step as rods_sample with:
    input:
        jobs.tracked("rods", "sample"),
        model=rules.rods_train.output,
        detected=rules.rods_detect.output,
    output:
        samples=directory(f"{SAMPLE}/samples"),
        record=f"{SAMPLE}/job.json",
    log:
        f"{SAMPLE}/job.log",


# Only a case that brings data, and no model, learns one.
use rule step as rods_learn with:
    input:
        jobs.tracked("rods", "learn"),
    output:
        public=directory(f"{LEARN}/public"),
        data=directory(f"{LEARN}/data"),
        record=f"{LEARN}/job.json",
    log:
        f"{LEARN}/job.log",


use rule step as rods_screen with:
    input:
        jobs.tracked("rods", "screen"),
        model=jobs.each(rules.rods_learn.output),
    output:
        public=directory(f"{SCREEN}/public"),
        samples=multiext(f"{SCREEN}/", "plain.npz", "screened.npz"),
        about=f"{SCREEN}/about.json",
        record=f"{SCREEN}/job.json",
    log:
        f"{SCREEN}/job.log",


use rule step as rods_correct with:
    input:
        jobs.tracked("rods", "correct"),
        model=jobs.each(rules.rods_learn.output),
        screened=rules.rods_screen.output,
    output:
        samples=multiext(f"{CORRECT}/", "samples.npz", "corrected.npz"),
        record=f"{CORRECT}/job.json",
    log:
        f"{CORRECT}/job.log",


use rule local_step as rods_claims with:
    input:
        jobs.tracked("rods", "claims"),
        files=jobs.each(rules.rods_detect.output, rules.rods_sample.output),
        records=jobs.each(rules.rods_train.output.record, rules.rods_sweep.output.record),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as rods_deliver with:
    input:
        jobs.tracked("rods", "deliver"),
        files=jobs.each(rules.rods_screen.output, rules.rods_correct.output),
        records=jobs.each(rules.rods_learn.output.record),
    output:
        public=directory(f"{DELIVER}/public"),
        pictures=directory(f"{DELIVER}/pictures"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
    localrule: True


use rule local_step as rods_plot with:
    input:
        jobs.tracked("rods", "plot"),
        files=jobs.each(
            rules.rods_detect.output,
            rules.rods_sample.output,
            rules.rods_screen.output,
            rules.rods_deliver.output,
        ),
        records=jobs.each(
            rules.rods_train.output.record,
            rules.rods_sweep.output.record,
            rules.rods_learn.output.record,
            rules.rods_correct.output.record,
            rules.rods_claims.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="rods",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
