# A benchmark finds each problem's optimum, and gives each method all of them. A case fits each
# candidate, and cross-validates a linear model, which comes first where it chooses l2.

GENERATE = "work/online_to_batch/{run}/generate/seed{seeds}"
SOLVE = "work/online_to_batch/{run}/solve/{method}/seed{seeds}"
PROBE = "work/online_to_batch/{run}/probe"
VALIDATE = "work/online_to_batch/{run}/validate/{problem}"
FIT = "work/online_to_batch/{run}/fit/{problem}/{method}/seed{seeds}"
CLAIMS = "work/online_to_batch/{run}/claims"
DELIVER = "work/online_to_batch/{run}/deliver"
PLOT = "work/online_to_batch/{run}/plot"
PLOT_CASE = "work/online_to_batch/{run}/plot_case"


use rule step as online_to_batch_generate with:
    input:
        jobs.tracked("online_to_batch", "generate"),
    output:
        optima=f"{GENERATE}/optima.json",
        record=f"{GENERATE}/job.json",
    log:
        f"{GENERATE}/job.log",


use rule step as online_to_batch_solve with:
    input:
        jobs.tracked("online_to_batch", "solve"),
        optima=rules.online_to_batch_generate.output,
    output:
        outcome=directory(f"{SOLVE}/outcome"),
        record=f"{SOLVE}/job.json",
    log:
        f"{SOLVE}/job.log",


use rule step as online_to_batch_probe with:
    input:
        jobs.tracked("online_to_batch", "probe"),
    output:
        path=f"{PROBE}/path.npy",
        record=f"{PROBE}/job.json",
    log:
        f"{PROBE}/job.log",


use rule step as online_to_batch_validate with:
    input:
        jobs.tracked("online_to_batch", "validate"),
    output:
        validation=f"{VALIDATE}/validation.json",
        record=f"{VALIDATE}/job.json",
    log:
        f"{VALIDATE}/job.log",


use rule step as online_to_batch_fit with:
    input:
        jobs.tracked("online_to_batch", "fit"),
        l2=jobs.linked("online_to_batch", "fit", rules.online_to_batch_validate.output),
    output:
        artefacts=directory(f"{FIT}/artefacts"),
        outcome=directory(f"{FIT}/outcome"),
        record=f"{FIT}/job.json",
    log:
        f"{FIT}/job.log",


use rule local_step as online_to_batch_claims with:
    input:
        jobs.tracked("online_to_batch", "claims"),
        files=jobs.each(rules.online_to_batch_solve.output),
        records=jobs.each(
            rules.online_to_batch_generate.output.record, rules.online_to_batch_probe.output.record
        ),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as online_to_batch_deliver with:
    input:
        jobs.tracked("online_to_batch", "deliver"),
        files=jobs.each(rules.online_to_batch_validate.output, rules.online_to_batch_fit.output),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
    localrule: True


use rule local_step as online_to_batch_plot with:
    input:
        jobs.tracked("online_to_batch", "plot"),
        files=jobs.each(rules.online_to_batch_probe.output),
        records=jobs.each(
            rules.online_to_batch_generate.output.record,
            rules.online_to_batch_solve.output.record,
            rules.online_to_batch_claims.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="online_to_batch",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True


use rule local_step as online_to_batch_plot_case with:
    input:
        jobs.tracked("online_to_batch", "plot_case"),
        files=jobs.each(rules.online_to_batch_fit.output),
        records=jobs.each(rules.online_to_batch_deliver.output.record),
    output:
        figures=report(
            directory(f"{PLOT_CASE}/public/figures"),
            patterns=["{name}.png"],
            category="online_to_batch",
            subcategory="{run}",
        ),
        captions=f"{PLOT_CASE}/public/captions.json",
        record=f"{PLOT_CASE}/job.json",
    log:
        f"{PLOT_CASE}/job.log",
    localrule: True
