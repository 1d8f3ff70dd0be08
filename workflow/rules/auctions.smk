# Buyers come from a generator or the user's file; each method fits a menu to them.

GENERATE = "work/auctions/{run}/generate/{problem}"
FLOW = "work/auctions/{run}/flow/{problem}"
TRAIN = "work/auctions/{run}/train/{problem}/{method}/seed{seeds}"
EVALUATE = "work/auctions/{run}/evaluate/{problem}/{method}/seed{seeds}"
CHECK_GENERATORS = "work/auctions/{run}/check_generators"
CLAIMS = "work/auctions/{run}/claims"
DELIVER = "work/auctions/{run}/deliver"
PLOT = "work/auctions/{run}/plot"


use rule step as auctions_generate with:
    input:
        jobs.tracked("auctions", "generate"),
    output:
        buyers=multiext(f"{GENERATE}/", "train.npz", "validation.npz", "test.npz"),
        about=f"{GENERATE}/about.json",
        record=f"{GENERATE}/job.json",
    log:
        f"{GENERATE}/job.log",


# BundleFlow's first stage needs only the number of items. It is shared by all runs, unless that
# number comes from a file.
use rule step as auctions_flow with:
    input:
        jobs.tracked("auctions", "flow"),
        buyers=jobs.each(rules.auctions_generate.output, by="problem"),
    output:
        flow=f"{FLOW}/flow.safetensors",
        pictures=directory(f"{FLOW}/pictures"),
        record=f"{FLOW}/job.json",
    log:
        f"{FLOW}/job.log",


# An ablation is a problem of its own on another's buyers, so its job links to them.
use rule step as auctions_train with:
    input:
        jobs.tracked("auctions", "train"),
        buyers=jobs.linked("auctions", "train", rules.auctions_generate.output),
        flow=jobs.linked("auctions", "train", rules.auctions_flow.output),
    output:
        menus=directory(f"{TRAIN}/menus"),
        record=f"{TRAIN}/job.json",
    log:
        f"{TRAIN}/job.log",


use rule step as auctions_evaluate with:
    input:
        jobs.tracked("auctions", "evaluate"),
        buyers=jobs.linked("auctions", "evaluate", rules.auctions_generate.output),
        menus=rules.auctions_train.output,
    output:
        payments=directory(f"{EVALUATE}/payments"),
        record=f"{EVALUATE}/job.json",
    log:
        f"{EVALUATE}/job.log",


use rule step as auctions_check_generators with:
    input:
        jobs.tracked("auctions", "check_generators"),
    output:
        misfits=f"{CHECK_GENERATORS}/misfits.json",
        record=f"{CHECK_GENERATORS}/job.json",
    log:
        f"{CHECK_GENERATORS}/job.log",


use rule local_step as auctions_claims with:
    input:
        jobs.tracked("auctions", "claims"),
        files=jobs.each(
            rules.auctions_generate.output,
            rules.auctions_evaluate.output,
            rules.auctions_check_generators.output,
        ),
        records=jobs.each(rules.auctions_flow.output.record, rules.auctions_train.output.record),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as auctions_deliver with:
    input:
        jobs.tracked("auctions", "deliver"),
        files=jobs.each(
            rules.auctions_generate.output,
            rules.auctions_train.output,
            rules.auctions_evaluate.output,
        ),
        records=jobs.each(rules.auctions_flow.output.record),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
    localrule: True


use rule local_step as auctions_plot with:
    input:
        jobs.tracked("auctions", "plot"),
        files=jobs.each(
            rules.auctions_generate.output,
            rules.auctions_flow.output,
            rules.auctions_train.output,
            rules.auctions_evaluate.output,
            rules.auctions_check_generators.output,
        ),
        records=jobs.each(rules.auctions_claims.output.record, rules.auctions_deliver.output.record),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="auctions",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
