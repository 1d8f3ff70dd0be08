# A benchmark finds each problem's answer, and gives each method all of them. A case fits each
# candidate on one slice, and the best of them on the other slices.

GENERATE = "work/reg_sgd/{run}/generate/seed{seeds}"
SOLVE = "work/reg_sgd/{run}/solve/{method}/seed{seeds}"
PROBE = "work/reg_sgd/{run}/probe"
FIT = "work/reg_sgd/{run}/fit/{problem}/{method}/seed{seeds}"
SLICE = "work/reg_sgd/{run}/slice/{problem}"
CLAIMS = "work/reg_sgd/{run}/claims"
DELIVER = "work/reg_sgd/{run}/deliver"
PLOT = "work/reg_sgd/{run}/plot"
PLOT_CASE = "work/reg_sgd/{run}/plot_case"


use rule step as reg_sgd_generate with:
    input:
        jobs.tracked("reg_sgd", "generate"),
    output:
        solutions=directory(f"{GENERATE}/solutions"),
        record=f"{GENERATE}/job.json",
    log:
        f"{GENERATE}/job.log",


use rule step as reg_sgd_solve with:
    input:
        jobs.tracked("reg_sgd", "solve"),
        answers=rules.reg_sgd_generate.output,
    output:
        solutions=directory(f"{SOLVE}/solutions"),
        outcome=directory(f"{SOLVE}/outcome"),
        record=f"{SOLVE}/job.json",
    log:
        f"{SOLVE}/job.log",


use rule step as reg_sgd_probe with:
    input:
        jobs.tracked("reg_sgd", "probe"),
    output:
        probe=f"{PROBE}/probe.npz",
        record=f"{PROBE}/job.json",
    log:
        f"{PROBE}/job.log",


use rule step as reg_sgd_fit with:
    input:
        jobs.tracked("reg_sgd", "fit"),
    output:
        artefacts=directory(f"{FIT}/artefacts"),
        outcome=directory(f"{FIT}/outcome"),
        record=f"{FIT}/job.json",
    log:
        f"{FIT}/job.log",


use rule step as reg_sgd_slice with:
    input:
        jobs.tracked("reg_sgd", "slice"),
        fits=jobs.each(rules.reg_sgd_fit.output),
    output:
        slices=directory(f"{SLICE}/slices"),
        record=f"{SLICE}/job.json",
    log:
        f"{SLICE}/job.log",


use rule local_step as reg_sgd_claims with:
    input:
        jobs.tracked("reg_sgd", "claims"),
        files=jobs.each(rules.reg_sgd_solve.output, rules.reg_sgd_probe.output),
        records=jobs.each(rules.reg_sgd_generate.output.record),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as reg_sgd_deliver with:
    input:
        jobs.tracked("reg_sgd", "deliver"),
        files=jobs.each(rules.reg_sgd_fit.output, rules.reg_sgd_slice.output),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
    localrule: True


use rule local_step as reg_sgd_plot with:
    input:
        jobs.tracked("reg_sgd", "plot"),
        files=jobs.each(
            rules.reg_sgd_generate.output, rules.reg_sgd_solve.output, rules.reg_sgd_probe.output
        ),
        records=jobs.each(rules.reg_sgd_claims.output.record),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="reg_sgd",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True


use rule local_step as reg_sgd_plot_case with:
    input:
        jobs.tracked("reg_sgd", "plot_case"),
        files=jobs.each(rules.reg_sgd_fit.output, rules.reg_sgd_slice.output),
        records=jobs.each(rules.reg_sgd_deliver.output.record),
    output:
        figures=report(
            directory(f"{PLOT_CASE}/public/figures"),
            patterns=["{name}.png"],
            category="reg_sgd",
            subcategory="{run}",
        ),
        captions=f"{PLOT_CASE}/public/captions.json",
        record=f"{PLOT_CASE}/job.json",
    log:
        f"{PLOT_CASE}/job.log",
    localrule: True
