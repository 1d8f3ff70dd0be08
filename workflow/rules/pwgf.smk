# A benchmark races the flows on each functional. A case runs and certifies each candidate.

RACE = "work/pwgf/{run}/race/{problem}/{method}/seed{seeds}"
PROBE = "work/pwgf/{run}/probe"
SOLVE = "work/pwgf/{run}/solve/{problem}/{method}/seed{seeds}"
CLAIMS = "work/pwgf/{run}/claims"
DELIVER = "work/pwgf/{run}/deliver"
PLOT = "work/pwgf/{run}/plot"


use rule step as pwgf_race with:
    input:
        jobs.tracked("pwgf", "race"),
    output:
        record=f"{RACE}/job.json",
    log:
        f"{RACE}/job.log",


use rule step as pwgf_probe with:
    input:
        jobs.tracked("pwgf", "probe"),
    output:
        probes=f"{PROBE}/probes.npz",
        record=f"{PROBE}/job.json",
    log:
        f"{PROBE}/job.log",


use rule step as pwgf_solve with:
    input:
        jobs.tracked("pwgf", "solve"),
    output:
        artefacts=directory(f"{SOLVE}/artefacts"),
        run=f"{SOLVE}/run.json",
        paths=f"{SOLVE}/paths.npz",
        record=f"{SOLVE}/job.json",
    log:
        f"{SOLVE}/job.log",


use rule local_step as pwgf_claims with:
    input:
        jobs.tracked("pwgf", "claims"),
        records=jobs.each(rules.pwgf_race.output.record, rules.pwgf_probe.output.record),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as pwgf_deliver with:
    input:
        jobs.tracked("pwgf", "deliver"),
        files=jobs.each(rules.pwgf_solve.output),
    output:
        public=directory(f"{DELIVER}/public"),
        paths=f"{DELIVER}/paths.npz",
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
    localrule: True


use rule local_step as pwgf_plot with:
    input:
        jobs.tracked("pwgf", "plot"),
        files=jobs.each(rules.pwgf_probe.output, rules.pwgf_deliver.output),
        records=jobs.each(
            rules.pwgf_race.output.record,
            rules.pwgf_solve.output.record,
            rules.pwgf_claims.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="pwgf",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
