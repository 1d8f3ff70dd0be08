# A benchmark checks the theory and the hooks. A case advises, then tries each scheme's step.
# On a model, a case trains with each hook on real ranks instead.

THEORY = "work/error_feedback/{run}/theory"
PRACTICE = "work/error_feedback/{run}/practice/{method}/seed{seeds}"
HOOKS = "work/error_feedback/{run}/hooks/seed{seeds}"
ADVISE = "work/error_feedback/{run}/advise/{problem}"
SWEEP = "work/error_feedback/{run}/sweep/{problem}/{method}/seed{seeds}"
CORPUS = "work/error_feedback/{run}/corpus/{problem}"
RANKS = "work/error_feedback/{run}/ranks/{problem}/{method}/seed{seeds}"
CLAIMS = "work/error_feedback/{run}/claims"
DELIVER = "work/error_feedback/{run}/deliver"
PLOT = "work/error_feedback/{run}/plot"


use rule step as error_feedback_theory with:
    input:
        jobs.tracked("error_feedback", "theory"),
    output:
        record=f"{THEORY}/job.json",
    log:
        f"{THEORY}/job.log",


use rule step as error_feedback_practice with:
    input:
        jobs.tracked("error_feedback", "practice"),
    output:
        record=f"{PRACTICE}/job.json",
    log:
        f"{PRACTICE}/job.log",


use rule step as error_feedback_hooks with:
    input:
        jobs.tracked("error_feedback", "hooks"),
    output:
        record=f"{HOOKS}/job.json",
    log:
        f"{HOOKS}/job.log",


use rule step as error_feedback_advise with:
    input:
        jobs.tracked("error_feedback", "advise"),
    output:
        advice=f"{ADVISE}/advice.json",
        record=f"{ADVISE}/job.json",
    log:
        f"{ADVISE}/job.log",


use rule step as error_feedback_sweep with:
    input:
        jobs.tracked("error_feedback", "sweep"),
        advice=rules.error_feedback_advise.output,
    output:
        tuned=f"{SWEEP}/tuned.json",
        record=f"{SWEEP}/job.json",
    log:
        f"{SWEEP}/job.log",


use rule step as error_feedback_corpus with:
    input:
        jobs.tracked("error_feedback", "corpus"),
    output:
        tokens=directory(f"{CORPUS}/tokens"),
        record=f"{CORPUS}/job.json",
    log:
        f"{CORPUS}/job.log",


use rule step as error_feedback_ranks with:
    input:
        jobs.tracked("error_feedback", "ranks"),
        corpus=jobs.each(rules.error_feedback_corpus.output),
    output:
        record=f"{RANKS}/job.json",
    log:
        f"{RANKS}/job.log",


use rule local_step as error_feedback_claims with:
    input:
        jobs.tracked("error_feedback", "claims"),
        records=jobs.each(
            rules.error_feedback_theory.output.record,
            rules.error_feedback_practice.output.record,
            rules.error_feedback_hooks.output.record,
        ),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as error_feedback_deliver with:
    input:
        jobs.tracked("error_feedback", "deliver"),
        files=jobs.each(rules.error_feedback_advise.output, rules.error_feedback_sweep.output),
        records=jobs.each(rules.error_feedback_ranks.output.record),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
    localrule: True


use rule local_step as error_feedback_plot with:
    input:
        jobs.tracked("error_feedback", "plot"),
        files=jobs.each(rules.error_feedback_advise.output),
        records=jobs.each(
            rules.error_feedback_theory.output.record,
            rules.error_feedback_practice.output.record,
            rules.error_feedback_hooks.output.record,
            rules.error_feedback_sweep.output.record,
            rules.error_feedback_ranks.output.record,
            rules.error_feedback_claims.output.record,
            rules.error_feedback_deliver.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="error_feedback",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
