# A benchmark finds each problem's answer, and gives each method all of them. A case fits each
# candidate.

GENERATE = "work/reg_sgd/{run}/generate/seed{seeds}/"
SOLVE = "work/reg_sgd/{run}/solve/{method}/seed{seeds}/"
PROBE = "work/reg_sgd/{run}/probe/"
FIT = "work/reg_sgd/{run}/fit/{problem}/{method}/seed{seeds}/"
CLAIMS = "work/reg_sgd/{run}/claims/"
DELIVER = "work/reg_sgd/{run}/deliver/"
PLOT = "work/reg_sgd/{run}/plot/"
PLOT_CASE = "work/reg_sgd/{run}/plot_case/"


use rule step as reg_sgd_generate with:
    input:
        jobs.tracked("reg_sgd", "generate"),
    output:
        solutions=directory(GENERATE + "solutions"),
        record=GENERATE + "job.json",
    log:
        GENERATE + "job.log",


use rule step as reg_sgd_solve with:
    input:
        jobs.tracked("reg_sgd", "solve"),
        answers=rules.reg_sgd_generate.output,
    output:
        solutions=directory(SOLVE + "solutions"),
        outcome=directory(SOLVE + "outcome"),
        record=SOLVE + "job.json",
    log:
        SOLVE + "job.log",


use rule step as reg_sgd_probe with:
    input:
        jobs.tracked("reg_sgd", "probe"),
    output:
        probe=PROBE + "probe.npz",
        record=PROBE + "job.json",
    log:
        PROBE + "job.log",


use rule step as reg_sgd_fit with:
    input:
        jobs.tracked("reg_sgd", "fit"),
    output:
        artefacts=directory(FIT + "artefacts"),
        outcome=directory(FIT + "outcome"),
        record=FIT + "job.json",
    log:
        FIT + "job.log",


use rule local_step as reg_sgd_claims with:
    input:
        jobs.tracked("reg_sgd", "claims"),
        files=jobs.each(rules.reg_sgd_solve.output, rules.reg_sgd_probe.output),
        records=jobs.each(rules.reg_sgd_generate.output.record),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule local_step as reg_sgd_deliver with:
    input:
        jobs.tracked("reg_sgd", "deliver"),
        files=jobs.each(rules.reg_sgd_fit.output),
    output:
        public=directory(DELIVER + "public"),
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",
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
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="reg_sgd",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True


use rule local_step as reg_sgd_plot_case with:
    input:
        jobs.tracked("reg_sgd", "plot_case"),
        files=jobs.each(rules.reg_sgd_fit.output),
        records=jobs.each(rules.reg_sgd_deliver.output.record),
    output:
        figures=report(
            directory(PLOT_CASE + "public/figures"),
            patterns=["{name}.png"],
            category="reg_sgd",
            subcategory="{run}",
        ),
        captions=PLOT_CASE + "public/captions.json",
        record=PLOT_CASE + "job.json",
    log:
        PLOT_CASE + "job.log",
    localrule: True
