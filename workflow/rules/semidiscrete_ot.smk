# A benchmark races the solvers against each problem's answer. A case reads its sites and tries
# the exact solvers. The others wait for those, and do nothing if one succeeded.

GENERATE = "work/semidiscrete_ot/{run}/generate/{problem}"
RACE = "work/semidiscrete_ot/{run}/race/{problem}/{method}/seed{seeds}"
RATES = "work/semidiscrete_ot/{run}/rates/{problem}"
READ = "work/semidiscrete_ot/{run}/read/{problem}"
EXACT = "work/semidiscrete_ot/{run}/exact/{problem}/{method}/seed{seeds}"
SOLVE = "work/semidiscrete_ot/{run}/solve/{problem}/{method}/seed{seeds}"
CLAIMS = "work/semidiscrete_ot/{run}/claims"
DELIVER = "work/semidiscrete_ot/{run}/deliver"
PLOT = "work/semidiscrete_ot/{run}/plot"


use rule step as semidiscrete_ot_generate with:
    input:
        jobs.tracked("semidiscrete_ot", "generate"),
    output:
        answer=f"{GENERATE}/answer.npz",
        pictures=directory(f"{GENERATE}/pictures"),
        record=f"{GENERATE}/job.json",
    log:
        f"{GENERATE}/job.log",


use rule step as semidiscrete_ot_race with:
    input:
        jobs.tracked("semidiscrete_ot", "race"),
        answer=rules.semidiscrete_ot_generate.output,
    output:
        record=f"{RACE}/job.json",
    log:
        f"{RACE}/job.log",


use rule step as semidiscrete_ot_rates with:
    input:
        jobs.tracked("semidiscrete_ot", "rates"),
    output:
        record=f"{RATES}/job.json",
    log:
        f"{RATES}/job.log",


use rule step as semidiscrete_ot_read with:
    input:
        jobs.tracked("semidiscrete_ot", "read"),
    output:
        reading=f"{READ}/reading.json",
        record=f"{READ}/job.json",
    log:
        f"{READ}/job.log",


use rule step as semidiscrete_ot_exact with:
    input:
        jobs.tracked("semidiscrete_ot", "exact"),
        sites=rules.semidiscrete_ot_read.output,
    output:
        outcome=directory(f"{EXACT}/outcome"),
        record=f"{EXACT}/job.json",
    log:
        f"{EXACT}/job.log",


use rule step as semidiscrete_ot_solve with:
    input:
        jobs.tracked("semidiscrete_ot", "solve"),
        exact=jobs.linked("semidiscrete_ot", "solve", rules.semidiscrete_ot_exact.output),
        sites=rules.semidiscrete_ot_read.output,
    output:
        outcome=directory(f"{SOLVE}/outcome"),
        record=f"{SOLVE}/job.json",
    log:
        f"{SOLVE}/job.log",


use rule local_step as semidiscrete_ot_claims with:
    input:
        jobs.tracked("semidiscrete_ot", "claims"),
        records=jobs.each(
            rules.semidiscrete_ot_generate.output.record,
            rules.semidiscrete_ot_race.output.record,
            rules.semidiscrete_ot_rates.output.record,
        ),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule step as semidiscrete_ot_deliver with:
    input:
        jobs.tracked("semidiscrete_ot", "deliver"),
        files=jobs.each(
            rules.semidiscrete_ot_read.output,
            rules.semidiscrete_ot_exact.output,
            rules.semidiscrete_ot_solve.output,
        ),
    output:
        public=directory(f"{DELIVER}/public"),
        masses=f"{DELIVER}/masses.json",
        pictures=directory(f"{DELIVER}/pictures"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",


use rule local_step as semidiscrete_ot_plot with:
    input:
        jobs.tracked("semidiscrete_ot", "plot"),
        files=jobs.each(rules.semidiscrete_ot_generate.output, rules.semidiscrete_ot_deliver.output),
        records=jobs.each(
            rules.semidiscrete_ot_race.output.record,
            rules.semidiscrete_ot_rates.output.record,
            rules.semidiscrete_ot_read.output.record,
            rules.semidiscrete_ot_exact.output.record,
            rules.semidiscrete_ot_solve.output.record,
            rules.semidiscrete_ot_claims.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="semidiscrete_ot",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
