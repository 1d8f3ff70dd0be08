# A benchmark gives each method all its problems in one job. A case is an assignment, or a fit.

SOLVE = "work/dc_frank_wolfe/{run}/solve/{method}/seed{seeds}"
PROBE = "work/dc_frank_wolfe/{run}/probe"
ASSIGN = "work/dc_frank_wolfe/{run}/assign/{problem}/{method}/seed{seeds}"
FIT = "work/dc_frank_wolfe/{run}/fit/{problem}/{method}/seed{seeds}"
CLAIMS = "work/dc_frank_wolfe/{run}/claims"
DELIVER = "work/dc_frank_wolfe/{run}/deliver"
PLOT = "work/dc_frank_wolfe/{run}/plot"
PLOT_CASE = "work/dc_frank_wolfe/{run}/plot_case"


use rule step as dc_frank_wolfe_solve with:
    input:
        jobs.tracked("dc_frank_wolfe", "solve"),
    output:
        outcome=directory(f"{SOLVE}/outcome"),
        record=f"{SOLVE}/job.json",
    log:
        f"{SOLVE}/job.log",


use rule step as dc_frank_wolfe_probe with:
    input:
        jobs.tracked("dc_frank_wolfe", "probe"),
    output:
        record=f"{PROBE}/job.json",
    log:
        f"{PROBE}/job.log",


use rule step as dc_frank_wolfe_assign with:
    input:
        jobs.tracked("dc_frank_wolfe", "assign"),
    output:
        artefacts=directory(f"{ASSIGN}/artefacts"),
        outcome=directory(f"{ASSIGN}/outcome"),
        record=f"{ASSIGN}/job.json",
    log:
        f"{ASSIGN}/job.log",


use rule step as dc_frank_wolfe_fit with:
    input:
        jobs.tracked("dc_frank_wolfe", "fit"),
    output:
        artefacts=directory(f"{FIT}/artefacts"),
        outcome=directory(f"{FIT}/outcome"),
        record=f"{FIT}/job.json",
    log:
        f"{FIT}/job.log",


use rule local_step as dc_frank_wolfe_claims with:
    input:
        jobs.tracked("dc_frank_wolfe", "claims"),
        files=jobs.each(rules.dc_frank_wolfe_solve.output),
        records=jobs.each(rules.dc_frank_wolfe_probe.output.record),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as dc_frank_wolfe_deliver with:
    input:
        jobs.tracked("dc_frank_wolfe", "deliver"),
        files=jobs.each(rules.dc_frank_wolfe_assign.output, rules.dc_frank_wolfe_fit.output),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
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
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="dc_frank_wolfe",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True


use rule local_step as dc_frank_wolfe_plot_case with:
    input:
        jobs.tracked("dc_frank_wolfe", "plot_case"),
        files=jobs.each(rules.dc_frank_wolfe_assign.output, rules.dc_frank_wolfe_fit.output),
        records=jobs.each(rules.dc_frank_wolfe_deliver.output.record),
    output:
        figures=report(
            directory(f"{PLOT_CASE}/public/figures"),
            patterns=["{name}.png"],
            category="dc_frank_wolfe",
            subcategory="{run}",
        ),
        captions=f"{PLOT_CASE}/public/captions.json",
        record=f"{PLOT_CASE}/job.json",
    log:
        f"{PLOT_CASE}/job.log",
    localrule: True
