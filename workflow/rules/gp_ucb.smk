# Every rule plays on the same sampled paths, and searches test functions. A case suggests the next
# runs.

GENERATE = "work/gp_ucb/{run}/generate/{problem}/seed{seeds}/"
PLAY = "work/gp_ucb/{run}/play/{problem}/{method}/seed{seeds}/"
SEARCH = "work/gp_ucb/{run}/search/{problem}/{method}/seed{seeds}/"
SUGGEST = "work/gp_ucb/{run}/suggest/{problem}/{method}/seed{seeds}/"
CLAIMS = "work/gp_ucb/{run}/claims/"
DELIVER = "work/gp_ucb/{run}/deliver/"
PLOT = "work/gp_ucb/{run}/plot/"
PLOT_CASE = "work/gp_ucb/{run}/plot_case/"


use rule step as gp_ucb_generate with:
    input:
        jobs.tracked("gp_ucb", "generate"),
    output:
        paths=directory(GENERATE + "paths"),
        record=GENERATE + "job.json",
    log:
        GENERATE + "job.log",


# One job draws a problem's paths for all seeds.
use rule step as gp_ucb_play with:
    input:
        jobs.tracked("gp_ucb", "play"),
        paths=jobs.each(rules.gp_ucb_generate.output, by="problem"),
    output:
        pictures=directory(PLAY + "pictures"),
        record=PLAY + "job.json",
    log:
        PLAY + "job.log",


use rule step as gp_ucb_search with:
    input:
        jobs.tracked("gp_ucb", "search"),
    output:
        record=SEARCH + "job.json",
    log:
        SEARCH + "job.log",


use rule step as gp_ucb_suggest with:
    input:
        jobs.tracked("gp_ucb", "suggest"),
    output:
        plan=SUGGEST + "plan.json",
        record=SUGGEST + "job.json",
    log:
        SUGGEST + "job.log",


use rule local_step as gp_ucb_claims with:
    input:
        jobs.tracked("gp_ucb", "claims"),
        records=jobs.each(
            rules.gp_ucb_generate.output.record,
            rules.gp_ucb_play.output.record,
            rules.gp_ucb_search.output.record,
        ),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule local_step as gp_ucb_deliver with:
    input:
        jobs.tracked("gp_ucb", "deliver"),
        files=jobs.each(rules.gp_ucb_suggest.output),
    output:
        public=directory(DELIVER + "public"),
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",
    localrule: True


use rule local_step as gp_ucb_plot with:
    input:
        jobs.tracked("gp_ucb", "plot"),
        files=jobs.each(rules.gp_ucb_play.output),
        records=jobs.each(
            rules.gp_ucb_generate.output.record,
            rules.gp_ucb_search.output.record,
            rules.gp_ucb_claims.output.record,
        ),
    output:
        figures=report(
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="gp_ucb",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True


use rule local_step as gp_ucb_plot_case with:
    input:
        jobs.tracked("gp_ucb", "plot_case"),
        files=jobs.each(rules.gp_ucb_suggest.output),
        records=jobs.each(rules.gp_ucb_deliver.output.record),
    output:
        figures=report(
            directory(PLOT_CASE + "public/figures"),
            patterns=["{name}.png"],
            category="gp_ucb",
            subcategory="{run}",
        ),
        captions=PLOT_CASE + "public/captions.json",
        record=PLOT_CASE + "job.json",
    log:
        PLOT_CASE + "job.log",
    localrule: True
