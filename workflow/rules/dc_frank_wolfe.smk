# A benchmark gives each method all its problems in one job. A case is an assignment, or a fit.

SOLVE = "work/dc_frank_wolfe/{run}/solve/{method}/seed{seeds}/"
PROBE = "work/dc_frank_wolfe/{run}/probe/"
ASSIGN = "work/dc_frank_wolfe/{run}/assign/{problem}/{method}/seed{seeds}/"
FIT = "work/dc_frank_wolfe/{run}/fit/{problem}/{method}/seed{seeds}/"
CLAIMS = "work/dc_frank_wolfe/{run}/claims/"
DELIVER = "work/dc_frank_wolfe/{run}/deliver/"
PLOT = "work/dc_frank_wolfe/{run}/plot/"
PLOT_CASE = "work/dc_frank_wolfe/{run}/plot_case/"


use rule step as dc_frank_wolfe_solve with:
    input:
        jobs.tracked("dc_frank_wolfe", "solve"),
    output:
        outcome=directory(SOLVE + "outcome"),
        record=SOLVE + "job.json",
    log:
        SOLVE + "job.log",


use rule step as dc_frank_wolfe_probe with:
    input:
        jobs.tracked("dc_frank_wolfe", "probe"),
    output:
        record=PROBE + "job.json",
    log:
        PROBE + "job.log",


use rule step as dc_frank_wolfe_assign with:
    input:
        jobs.tracked("dc_frank_wolfe", "assign"),
    output:
        artefacts=directory(ASSIGN + "artefacts"),
        outcome=directory(ASSIGN + "outcome"),
        record=ASSIGN + "job.json",
    log:
        ASSIGN + "job.log",


use rule step as dc_frank_wolfe_fit with:
    input:
        jobs.tracked("dc_frank_wolfe", "fit"),
    output:
        artefacts=directory(FIT + "artefacts"),
        outcome=directory(FIT + "outcome"),
        record=FIT + "job.json",
    log:
        FIT + "job.log",


use rule local_step as dc_frank_wolfe_claims with:
    input:
        jobs.tracked("dc_frank_wolfe", "claims"),
        files=jobs.each(rules.dc_frank_wolfe_solve.output),
        records=jobs.each(rules.dc_frank_wolfe_probe.output.record),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule local_step as dc_frank_wolfe_deliver with:
    input:
        jobs.tracked("dc_frank_wolfe", "deliver"),
        files=jobs.each(rules.dc_frank_wolfe_assign.output, rules.dc_frank_wolfe_fit.output),
    output:
        public=directory(DELIVER + "public"),
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",
    localrule: True


use rule local_step as dc_frank_wolfe_plot with:
    input:
        jobs.tracked("dc_frank_wolfe", "plot"),
        files=jobs.each(rules.dc_frank_wolfe_solve.output),
        records=jobs.each(
            rules.dc_frank_wolfe_probe.output.record, rules.dc_frank_wolfe_claims.output.record
        ),
    output:
        figures=report(
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="dc_frank_wolfe",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True


use rule local_step as dc_frank_wolfe_plot_case with:
    input:
        jobs.tracked("dc_frank_wolfe", "plot_case"),
        files=jobs.each(rules.dc_frank_wolfe_assign.output, rules.dc_frank_wolfe_fit.output),
        records=jobs.each(rules.dc_frank_wolfe_deliver.output.record),
    output:
        figures=report(
            directory(PLOT_CASE + "public/figures"),
            patterns=["{name}.png"],
            category="dc_frank_wolfe",
            subcategory="{run}",
        ),
        captions=PLOT_CASE + "public/captions.json",
        record=PLOT_CASE + "job.json",
    log:
        PLOT_CASE + "job.log",
    localrule: True
