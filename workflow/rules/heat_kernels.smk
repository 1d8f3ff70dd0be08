# A benchmark checks the kernels' identities and searches each problem. A case suggests the next
# runs.

IDENTITIES = "work/heat_kernels/{run}/identities/"
SEARCH = "work/heat_kernels/{run}/search/{problem}/{method}/seed{seeds}/"
SUGGEST = "work/heat_kernels/{run}/suggest/{problem}/{method}/seed{seeds}/"
CLAIMS = "work/heat_kernels/{run}/claims/"
DELIVER = "work/heat_kernels/{run}/deliver/"
PLOT = "work/heat_kernels/{run}/plot/"
PLOT_CASE = "work/heat_kernels/{run}/plot_case/"


use rule local_step as heat_kernels_identities with:
    input:
        jobs.tracked("heat_kernels", "identities"),
    output:
        grams=IDENTITIES + "grams.npz",
        record=IDENTITIES + "job.json",
    log:
        IDENTITIES + "job.log",
    localrule: True


use rule step as heat_kernels_search with:
    input:
        jobs.tracked("heat_kernels", "search"),
    output:
        record=SEARCH + "job.json",
    log:
        SEARCH + "job.log",


use rule step as heat_kernels_suggest with:
    input:
        jobs.tracked("heat_kernels", "suggest"),
    output:
        plan=SUGGEST + "plan.json",
        record=SUGGEST + "job.json",
    log:
        SUGGEST + "job.log",


use rule local_step as heat_kernels_claims with:
    input:
        jobs.tracked("heat_kernels", "claims"),
        records=jobs.each(
            rules.heat_kernels_identities.output.record, rules.heat_kernels_search.output.record
        ),
    output:
        public=directory(CLAIMS + "public"),
        record=CLAIMS + "job.json",
    log:
        CLAIMS + "job.log",
    localrule: True


use rule local_step as heat_kernels_deliver with:
    input:
        jobs.tracked("heat_kernels", "deliver"),
        files=jobs.each(rules.heat_kernels_suggest.output),
    output:
        public=directory(DELIVER + "public"),
        record=DELIVER + "job.json",
    log:
        DELIVER + "job.log",
    localrule: True


use rule local_step as heat_kernels_plot with:
    input:
        jobs.tracked("heat_kernels", "plot"),
        files=jobs.each(rules.heat_kernels_identities.output),
        records=jobs.each(
            rules.heat_kernels_search.output.record, rules.heat_kernels_claims.output.record
        ),
    output:
        figures=report(
            directory(PLOT + "public/figures"),
            patterns=["{name}.png"],
            category="heat_kernels",
            subcategory="{run}",
        ),
        captions=PLOT + "public/captions.json",
        record=PLOT + "job.json",
    log:
        PLOT + "job.log",
    localrule: True


use rule local_step as heat_kernels_plot_case with:
    input:
        jobs.tracked("heat_kernels", "plot_case"),
        files=jobs.each(rules.heat_kernels_suggest.output),
        records=jobs.each(rules.heat_kernels_deliver.output.record),
    output:
        figures=report(
            directory(PLOT_CASE + "public/figures"),
            patterns=["{name}.png"],
            category="heat_kernels",
            subcategory="{run}",
        ),
        captions=PLOT_CASE + "public/captions.json",
        record=PLOT_CASE + "job.json",
    log:
        PLOT_CASE + "job.log",
    localrule: True
