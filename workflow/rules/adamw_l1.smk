# AdamW's rates on known functions, and probes of the gradients of models in training.

CORPUS = "work/adamw_l1/{run}/corpus/{problem}"
RATES = "work/adamw_l1/{run}/rates/{method}/seed{seeds}"
WIDTHS = "work/adamw_l1/{run}/widths/seed{seeds}"
FINETUNE = "work/adamw_l1/{run}/finetune/{problem}"
PROBE = "work/adamw_l1/{run}/probe/{problem}/{method}/seed{seeds}"
SAVED = "work/adamw_l1/{run}/saved/{problem}"
CLAIMS = "work/adamw_l1/{run}/claims"
DELIVER = "work/adamw_l1/{run}/deliver"
PLOT = "work/adamw_l1/{run}/plot"


use rule step as adamw_l1_corpus with:
    input:
        jobs.tracked("adamw_l1", "corpus"),
    output:
        tokens=directory(f"{CORPUS}/tokens"),
        record=f"{CORPUS}/job.json",
    log:
        f"{CORPUS}/job.log",


use rule step as adamw_l1_rates with:
    input:
        jobs.tracked("adamw_l1", "rates"),
    output:
        record=f"{RATES}/job.json",
    log:
        f"{RATES}/job.log",


use rule step as adamw_l1_widths with:
    input:
        jobs.tracked("adamw_l1", "widths"),
        corpus=jobs.each(rules.adamw_l1_corpus.output),
    output:
        recording=directory(f"{WIDTHS}/recording"),
        record=f"{WIDTHS}/job.json",
    log:
        f"{WIDTHS}/job.log",


# It tokenises the text itself, with the pretrained model's tokenizer.
use rule step as adamw_l1_finetune with:
    input:
        jobs.tracked("adamw_l1", "finetune"),
    output:
        recording=directory(f"{FINETUNE}/recording"),
        record=f"{FINETUNE}/job.json",
    log:
        f"{FINETUNE}/job.log",


# In a case, everyday AdamW goes first and finds the constants for the other methods.
use rule step as adamw_l1_probe with:
    input:
        jobs.tracked("adamw_l1", "probe"),
        corpus=jobs.each(rules.adamw_l1_corpus.output),
        pilot=jobs.linked("adamw_l1", "probe", [f"{PROBE}/recording", f"{PROBE}/job.json"]),
    output:
        recording=directory(f"{PROBE}/recording"),
        record=f"{PROBE}/job.json",
    log:
        f"{PROBE}/job.log",


# Saved gradients enter here in place of a corpus.
use rule step as adamw_l1_saved with:
    input:
        jobs.tracked("adamw_l1", "saved"),
    output:
        recording=directory(f"{SAVED}/recording"),
        record=f"{SAVED}/job.json",
    log:
        f"{SAVED}/job.log",


use rule local_step as adamw_l1_claims with:
    input:
        jobs.tracked("adamw_l1", "claims"),
        records=jobs.each(
            rules.adamw_l1_corpus.output.record,
            rules.adamw_l1_rates.output.record,
            rules.adamw_l1_widths.output.record,
            rules.adamw_l1_finetune.output.record,
        ),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule local_step as adamw_l1_deliver with:
    input:
        jobs.tracked("adamw_l1", "deliver"),
        files=jobs.each(
            rules.adamw_l1_corpus.output, rules.adamw_l1_probe.output, rules.adamw_l1_saved.output
        ),
    output:
        public=directory(f"{DELIVER}/public"),
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",
    localrule: True


use rule local_step as adamw_l1_plot with:
    input:
        jobs.tracked("adamw_l1", "plot"),
        files=jobs.each(
            rules.adamw_l1_widths.output,
            rules.adamw_l1_finetune.output,
            rules.adamw_l1_probe.output,
            rules.adamw_l1_saved.output,
        ),
        records=jobs.each(
            rules.adamw_l1_corpus.output.record,
            rules.adamw_l1_rates.output.record,
            rules.adamw_l1_claims.output.record,
            rules.adamw_l1_deliver.output.record,
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="adamw_l1",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
