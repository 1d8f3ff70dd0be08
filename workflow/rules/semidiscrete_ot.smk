# A benchmark races the solvers against each problem's answer. A case reads its sites, then solves.

GENERATE = "work/semidiscrete_ot/{run}/generate/{problem}/"
RACE = "work/semidiscrete_ot/{run}/race/{problem}/{method}/seed{seeds}/"
RATES = "work/semidiscrete_ot/{run}/rates/{problem}/"
READ = "work/semidiscrete_ot/{run}/read/{problem}/"
SOLVE = "work/semidiscrete_ot/{run}/solve/{problem}/{method}/seed{seeds}/"
CLAIMS = "work/semidiscrete_ot/{run}/claims/"
DELIVER = "work/semidiscrete_ot/{run}/deliver/"
PLOT = "work/semidiscrete_ot/{run}/plot/"


use rule step as semidiscrete_ot_generate with:
    input:
        jobs.tracked("semidiscrete_ot", "generate"),
    output:
        answer=GENERATE + "answer.npz",
        pictures=directory(GENERATE + "pictures"),
        record=GENERATE + "job.json",
    log:
        GENERATE + "job.log",


use rule step as semidiscrete_ot_race with:
    input:
        jobs.tracked("semidiscrete_ot", "race"),
        answer=rules.semidiscrete_ot_generate.output,
    output:
        record=RACE + "job.json",
    log:
        RACE + "job.log",


use rule step as semidiscrete_ot_rates with:
    input:
        jobs.tracked("semidiscrete_ot", "rates"),
    output:
        record=RATES + "job.json",
    log:
        RATES + "job.log",


use rule step as semidiscrete_ot_read with:
    input:
        jobs.tracked("semidiscrete_ot", "read"),
    output:
        reading=READ + "reading.json",
        record=READ + "job.json",
    log:
        READ + "job.log",


use rule step as semidiscrete_ot_solve with:
    input:
        jobs.tracked("semidiscrete_ot", "solve"),
        sites=rules.semidiscrete_ot_read.output,
    output:
        outcome=directory(SOLVE + "outcome"),
        record=SOLVE + "job.json",
    log:
        SOLVE + "job.log",


use rule local_step as semidiscrete_ot_claims with:
    input:
        jobs.tracked("semidiscrete_ot", "claims"),
        records=jobs.each(
            rules.semidiscrete_ot_generate.output.record,
            rules.semidiscrete_ot_race.output.record,
            rules.semidiscrete_ot_rates.output.record,
        ),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule step as semidiscrete_ot_deliver with:
    input:
        jobs.tracked("semidiscrete_ot", "deliver"),
        files=jobs.each(rules.semidiscrete_ot_read.output, rules.semidiscrete_ot_solve.output),
    output:
        public=directory(DELIVER + "public"),
        masses=DELIVER + "masses.json",
        pictures=directory(DELIVER + "pictures"),
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",


use rule local_step as semidiscrete_ot_plot with:
    input:
        jobs.tracked("semidiscrete_ot", "plot"),
        files=jobs.each(rules.semidiscrete_ot_generate.output, rules.semidiscrete_ot_deliver.output),
        records=jobs.each(
            rules.semidiscrete_ot_race.output.record,
            rules.semidiscrete_ot_rates.output.record,
            rules.semidiscrete_ot_read.output.record,
            rules.semidiscrete_ot_solve.output.record,
            rules.semidiscrete_ot_claims.output.record,
        ),
    output:
        figures=report(
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="semidiscrete_ot",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True
