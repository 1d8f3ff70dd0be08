# A benchmark checks the kernels' identities and searches each problem. A case suggests the next
# runs.

IDENTITIES = "work/heat_kernels/{run}/identities"
SEARCH = "work/heat_kernels/{run}/search/{problem}/{method}/seed{seeds}"
SUGGEST = "work/heat_kernels/{run}/suggest/{problem}/{method}/seed{seeds}"
CLAIMS = "work/heat_kernels/{run}/claims"
DELIVER = "work/heat_kernels/{run}/deliver"
PLOT = "work/heat_kernels/{run}/plot"
PLOT_CASE = "work/heat_kernels/{run}/plot_case"


use rule local_step as heat_kernels_identities with:
    input:
        jobs.tracked("heat_kernels", "identities"),
    output:
        grams=f"{IDENTITIES}/grams.npz",
        record=f"{IDENTITIES}/job.json",
    log:
        f"{IDENTITIES}/job.log",
    localrule: True


use rule step as heat_kernels_search with:
    input:
        jobs.tracked("heat_kernels", "search"),
    output:
        record=f"{SEARCH}/job.json",
    log:
        f"{SEARCH}/job.log",


use rule step as heat_kernels_suggest with:
    input:
        jobs.tracked("heat_kernels", "suggest"),
    output:
        plan=f"{SUGGEST}/plan.json",
        record=f"{SUGGEST}/job.json",
    log:
        f"{SUGGEST}/job.log",


use rule local_step as heat_kernels_claims with:
    input:
        jobs.tracked("heat_kernels", "claims"),
        records=jobs.each(
            rules.heat_kernels_identities.output.record, rules.heat_kernels_search.output.record
        ),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as heat_kernels_deliver with:
    input:
        jobs.tracked("heat_kernels", "deliver"),
        files=jobs.each(rules.heat_kernels_suggest.output),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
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
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="heat_kernels",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True


use rule local_step as heat_kernels_plot_case with:
    input:
        jobs.tracked("heat_kernels", "plot_case"),
        files=jobs.each(rules.heat_kernels_suggest.output),
        records=jobs.each(rules.heat_kernels_deliver.output.record),
    output:
        figures=report(
            directory(f"{PLOT_CASE}/public/figures"),
            patterns=["{name}.png"],
            category="heat_kernels",
            subcategory="{run}",
        ),
        captions=f"{PLOT_CASE}/public/captions.json",
        record=f"{PLOT_CASE}/job.json",
    log:
        f"{PLOT_CASE}/job.log",
    localrule: True
