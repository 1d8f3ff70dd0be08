# A benchmark gives each method all its problems in one job. A case fits each candidate.

SOLVE = "work/generalized_smoothness/{run}/solve/{method}/seed{seeds}"
PROBE = "work/generalized_smoothness/{run}/probe"
NETWORK = "work/generalized_smoothness/{run}/network"
FIT = "work/generalized_smoothness/{run}/fit/{problem}/{method}/seed{seeds}"
CLAIMS = "work/generalized_smoothness/{run}/claims"
DELIVER = "work/generalized_smoothness/{run}/deliver"
PLOT = "work/generalized_smoothness/{run}/plot"
PLOT_CASE = "work/generalized_smoothness/{run}/plot_case"


use rule step as generalized_smoothness_solve with:
    input:
        jobs.tracked("generalized_smoothness", "solve"),
    output:
        outcome=directory(f"{SOLVE}/outcome"),
        record=f"{SOLVE}/job.json",
    log:
        f"{SOLVE}/job.log",


use rule step as generalized_smoothness_probe with:
    input:
        jobs.tracked("generalized_smoothness", "probe"),
    output:
        probe=f"{PROBE}/probe.npz",
        record=f"{PROBE}/job.json",
    log:
        f"{PROBE}/job.log",


use rule step as generalized_smoothness_network with:
    input:
        jobs.tracked("generalized_smoothness", "network"),
    output:
        record=f"{NETWORK}/job.json",
    log:
        f"{NETWORK}/job.log",


use rule step as generalized_smoothness_fit with:
    input:
        jobs.tracked("generalized_smoothness", "fit"),
    output:
        artefacts=directory(f"{FIT}/artefacts"),
        outcome=directory(f"{FIT}/outcome"),
        record=f"{FIT}/job.json",
    log:
        f"{FIT}/job.log",


use rule local_step as generalized_smoothness_claims with:
    input:
        jobs.tracked("generalized_smoothness", "claims"),
        files=jobs.each(rules.generalized_smoothness_solve.output),
        records=jobs.each(
            rules.generalized_smoothness_probe.output.record,
            rules.generalized_smoothness_network.output.record,
        ),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as generalized_smoothness_deliver with:
    input:
        jobs.tracked("generalized_smoothness", "deliver"),
        files=jobs.each(rules.generalized_smoothness_fit.output),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
    localrule: True


use rule local_step as generalized_smoothness_plot with:
    input:
        jobs.tracked("generalized_smoothness", "plot"),
        files=jobs.each(rules.generalized_smoothness_probe.output),
        records=jobs.each(
            rules.generalized_smoothness_solve.output.record,
            rules.generalized_smoothness_network.output.record,
            rules.generalized_smoothness_claims.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="generalized_smoothness",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True


use rule local_step as generalized_smoothness_plot_case with:
    input:
        jobs.tracked("generalized_smoothness", "plot_case"),
        files=jobs.each(rules.generalized_smoothness_fit.output),
        records=jobs.each(rules.generalized_smoothness_deliver.output.record),
    output:
        figures=report(
            directory(f"{PLOT_CASE}/public/figures"),
            patterns=["{name}.png"],
            category="generalized_smoothness",
            subcategory="{run}",
        ),
        captions=f"{PLOT_CASE}/public/captions.json",
        record=f"{PLOT_CASE}/job.json",
    log:
        f"{PLOT_CASE}/job.log",
    localrule: True
