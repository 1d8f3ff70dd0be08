# A benchmark trains a model, calibrates its detectors, then samples. A case screens samples, then
# corrects them.

TRAIN = "work/rods/{run}/train/{problem}/seed{seeds}/"
DETECT = "work/rods/{run}/detect/{problem}/seed{seeds}/"
SWEEP = "work/rods/{run}/sweep/{problem}/seed{seeds}/"
SAMPLE = "work/rods/{run}/sample/{problem}/{method}/seed{seeds}/"
LEARN = "work/rods/{run}/learn/{problem}/seed{seeds}/"
SCREEN = "work/rods/{run}/screen/{problem}/seed{seeds}/"
CORRECT = "work/rods/{run}/correct/{problem}/{method}/seed{seeds}/"
CLAIMS = "work/rods/{run}/claims/"
DELIVER = "work/rods/{run}/deliver/{problem}/seed{seeds}/"
PLOT = "work/rods/{run}/plot/"


use rule step as rods_train with:
    input:
        jobs.tracked("rods", "train"),
    output:
        models=directory(TRAIN + "models"),
        record=TRAIN + "job.json",
    log:
        TRAIN + "job.log",


use rule step as rods_detect with:
    input:
        jobs.tracked("rods", "detect"),
        model=rules.rods_train.output,
    output:
        samples=directory(DETECT + "samples"),
        record=DETECT + "job.json",
    log:
        DETECT + "job.log",


use rule step as rods_sweep with:
    input:
        jobs.tracked("rods", "sweep"),
        model=rules.rods_train.output,
        detected=rules.rods_detect.output,
    output:
        record=SWEEP + "job.json",
    log:
        SWEEP + "job.log",


# The built-in samplers share one job, whose {method} is "-", so that they are timed together.
use rule step as rods_sample with:
    input:
        jobs.tracked("rods", "sample"),
        model=rules.rods_train.output,
        detected=rules.rods_detect.output,
    output:
        samples=directory(SAMPLE + "samples"),
        record=SAMPLE + "job.json",
    log:
        SAMPLE + "job.log",


# Only a case that brings data, and no model, learns one.
use rule step as rods_learn with:
    input:
        jobs.tracked("rods", "learn"),
    output:
        public=directory(LEARN + "public"),
        data=directory(LEARN + "data"),
        record=LEARN + "job.json",
    log:
        LEARN + "job.log",


use rule step as rods_screen with:
    input:
        jobs.tracked("rods", "screen"),
        model=jobs.each(rules.rods_learn.output),
    output:
        public=directory(SCREEN + "public"),
        samples=multiext(SCREEN, "plain.npz", "screened.npz"),
        about=SCREEN + "about.json",
        record=SCREEN + "job.json",
    log:
        SCREEN + "job.log",


use rule step as rods_correct with:
    input:
        jobs.tracked("rods", "correct"),
        model=jobs.each(rules.rods_learn.output),
        screened=rules.rods_screen.output,
    output:
        samples=multiext(CORRECT, "samples.npz", "corrected.npz"),
        record=CORRECT + "job.json",
    log:
        CORRECT + "job.log",


use rule local_step as rods_claims with:
    input:
        jobs.tracked("rods", "claims"),
        files=jobs.each(rules.rods_detect.output, rules.rods_sample.output),
        records=jobs.each(rules.rods_train.output.record, rules.rods_sweep.output.record),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule local_step as rods_deliver with:
    input:
        jobs.tracked("rods", "deliver"),
        files=jobs.each(rules.rods_screen.output, rules.rods_correct.output),
        records=jobs.each(rules.rods_learn.output.record),
    output:
        public=directory(DELIVER + "public"),
        pictures=directory(DELIVER + "pictures"),
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",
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
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="rods",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True
