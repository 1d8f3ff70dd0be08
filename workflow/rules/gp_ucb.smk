# Every rule plays on the same sampled paths, and searches test functions. A case suggests the next
# runs.

GENERATE = "work/gp_ucb/{run}/generate/{problem}/seed{seeds}"
PLAY = "work/gp_ucb/{run}/play/{problem}/{method}/seed{seeds}"
SEARCH = "work/gp_ucb/{run}/search/{problem}/{method}/seed{seeds}"
SUGGEST = "work/gp_ucb/{run}/suggest/{problem}/{method}/seed{seeds}"
CLAIMS = "work/gp_ucb/{run}/claims"
DELIVER = "work/gp_ucb/{run}/deliver"
PLOT = "work/gp_ucb/{run}/plot"
PLOT_CASE = "work/gp_ucb/{run}/plot_case"


use rule step as gp_ucb_generate with:
    input:
        jobs.tracked("gp_ucb", "generate"),
    output:
        paths=directory(f"{GENERATE}/paths"),
        record=f"{GENERATE}/job.json",
    log:
        f"{GENERATE}/job.log",


# One job draws a problem's paths for all seeds.
use rule step as gp_ucb_play with:
    input:
        jobs.tracked("gp_ucb", "play"),
        paths=jobs.each(rules.gp_ucb_generate.output, by="problem"),
    output:
        pictures=directory(f"{PLAY}/pictures"),
        record=f"{PLAY}/job.json",
    log:
        f"{PLAY}/job.log",


use rule step as gp_ucb_search with:
    input:
        jobs.tracked("gp_ucb", "search"),
    output:
        record=f"{SEARCH}/job.json",
    log:
        f"{SEARCH}/job.log",


use rule step as gp_ucb_suggest with:
    input:
        jobs.tracked("gp_ucb", "suggest"),
    output:
        plan=f"{SUGGEST}/plan.json",
        record=f"{SUGGEST}/job.json",
    log:
        f"{SUGGEST}/job.log",


use rule local_step as gp_ucb_claims with:
    input:
        jobs.tracked("gp_ucb", "claims"),
        records=jobs.each(
            rules.gp_ucb_generate.output.record,
            rules.gp_ucb_play.output.record,
            rules.gp_ucb_search.output.record,
        ),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as gp_ucb_deliver with:
    input:
        jobs.tracked("gp_ucb", "deliver"),
        files=jobs.each(rules.gp_ucb_suggest.output),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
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
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="gp_ucb",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True


use rule local_step as gp_ucb_plot_case with:
    input:
        jobs.tracked("gp_ucb", "plot_case"),
        files=jobs.each(rules.gp_ucb_suggest.output),
        records=jobs.each(rules.gp_ucb_deliver.output.record),
    output:
        figures=report(
            directory(f"{PLOT_CASE}/public/figures"),
            patterns=["{name}.png"],
            category="gp_ucb",
            subcategory="{run}",
        ),
        captions=f"{PLOT_CASE}/public/captions.json",
        record=f"{PLOT_CASE}/job.json",
    log:
        f"{PLOT_CASE}/job.log",
    localrule: True
