# A benchmark races the flows on each functional. A case runs and certifies each candidate.

RACE = "work/pwgf/{run}/race/{problem}/{method}/seed{seeds}/"
PROBE = "work/pwgf/{run}/probe/"
SOLVE = "work/pwgf/{run}/solve/{problem}/{method}/seed{seeds}/"
CLAIMS = "work/pwgf/{run}/claims/"
DELIVER = "work/pwgf/{run}/deliver/"
PLOT = "work/pwgf/{run}/plot/"


use rule step as pwgf_race with:
    input:
        jobs.tracked("pwgf", "race"),
    output:
        record=RACE + "job.json",
    log:
        RACE + "job.log",


use rule step as pwgf_probe with:
    input:
        jobs.tracked("pwgf", "probe"),
    output:
        probes=PROBE + "probes.npz",
        record=PROBE + "job.json",
    log:
        PROBE + "job.log",


use rule step as pwgf_solve with:
    input:
        jobs.tracked("pwgf", "solve"),
    output:
        artefacts=directory(SOLVE + "artefacts"),
        run=SOLVE + "run.json",
        paths=SOLVE + "paths.npz",
        record=SOLVE + "job.json",
    log:
        SOLVE + "job.log",


use rule local_step as pwgf_claims with:
    input:
        jobs.tracked("pwgf", "claims"),
        records=jobs.each(rules.pwgf_race.output.record, rules.pwgf_probe.output.record),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule local_step as pwgf_deliver with:
    input:
        jobs.tracked("pwgf", "deliver"),
        files=jobs.each(rules.pwgf_solve.output),
    output:
        public=directory(DELIVER + "public"),
        paths=DELIVER + "paths.npz",
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",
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
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="pwgf",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True
