# Layouts come from a generator or the user's file; each method makes masks for them.

KERNELS = "work/lithography/{run}/kernels/{problem}"
TRAIN = "work/lithography/{run}/train/{problem}"
GENERATE = "work/lithography/{run}/generate/{problem}"
SOLVE = "work/lithography/{run}/solve/{problem}/{method}/seed{seeds}"
SPLIT = "work/lithography/{run}/split"
BLOCK = "work/lithography/{run}/block/{problem}/{method}/seed{seeds}"
SEAM = "work/lithography/{run}/seam/{problem}/{method}/seed{seeds}"
MERGE = "work/lithography/{run}/merge/{problem}/{method}/seed{seeds}"
SCORE = "work/lithography/{run}/score/{problem}/{method}/seed{seeds}"
ADOPT = "work/lithography/{run}/adopt/{problem}/{method}/seed{seeds}"
EVALUATE = "work/lithography/{run}/evaluate/{problem}/{method}/seed{seeds}"
ABLATE = "work/lithography/{run}/ablate/{problem}/seed{seeds}"
CLAIMS = "work/lithography/{run}/claims"
DELIVER = "work/lithography/{run}/deliver"
PLOT = "work/lithography/{run}/plot"


# Kernels and networks are shared by all runs. Their {problem} is a hash of their settings.
use rule step as lithography_kernels with:
    input:
        jobs.tracked("lithography", "kernels"),
    output:
        kernels=multiext(f"{KERNELS}/", "kernels.npz", "planes.json"),
        planes=directory(f"{KERNELS}/planes"),
        pictures=directory(f"{KERNELS}/pictures"),
        record=f"{KERNELS}/job.json",
    log:
        f"{KERNELS}/job.log",


# A network trains on layouts that it generates, with no labels.
use rule step as lithography_train with:
    input:
        jobs.tracked("lithography", "train"),
        kernels=jobs.linked("lithography", "train", rules.lithography_kernels.output),
    output:
        networks=directory(f"{TRAIN}/networks"),
        record=f"{TRAIN}/job.json",
    log:
        f"{TRAIN}/job.log",


use rule step as lithography_generate with:
    input:
        jobs.tracked("lithography", "generate"),
        kernels=jobs.linked("lithography", "generate", rules.lithography_kernels.output),
    output:
        about=f"{GENERATE}/layouts.json",
        layouts=directory(f"{GENERATE}/layouts"),
        record=f"{GENERATE}/job.json",
    log:
        f"{GENERATE}/job.log",


use rule step as lithography_solve with:
    input:
        jobs.tracked("lithography", "solve"),
        kernels=jobs.linked("lithography", "solve", rules.lithography_kernels.output),
        layouts=rules.lithography_generate.output,
        network=jobs.linked("lithography", "solve", rules.lithography_train.output),
    output:
        masks=directory(f"{SOLVE}/masks"),
        record=f"{SOLVE}/job.json",
    log:
        f"{SOLVE}/job.log",


# A large layout takes the next five rules in place of solve.
use rule step as lithography_split with:
    input:
        jobs.tracked("lithography", "split"),
        layouts=jobs.each(rules.lithography_generate.output),
    output:
        split=f"{SPLIT}/split.json",
        pieces=directory("work/lithography/{run}/pieces"),
        record=f"{SPLIT}/job.json",
    log:
        f"{SPLIT}/job.log",


# {problem} is a hash of the block's content, so the date of the pieces does not count.
use rule step as lithography_block with:
    input:
        jobs.tracked("lithography", "block"),
        kernels=jobs.linked("lithography", "block", rules.lithography_kernels.output),
        network=jobs.linked("lithography", "block", rules.lithography_train.output),
        pieces=ancient(rules.lithography_split.output.pieces),
    output:
        mask=f"{BLOCK}/mask.npz",
        record=f"{BLOCK}/job.json",
    log:
        f"{BLOCK}/job.log",


use rule step as lithography_seam with:
    input:
        jobs.tracked("lithography", "seam"),
        kernels=jobs.linked("lithography", "seam", rules.lithography_kernels.output),
        blocks=jobs.linked("lithography", "seam", rules.lithography_block.output),
        pieces=ancient(rules.lithography_split.output.pieces),
    output:
        mask=f"{SEAM}/mask.npz",
        record=f"{SEAM}/job.json",
    log:
        f"{SEAM}/job.log",


use rule step as lithography_merge with:
    input:
        jobs.tracked("lithography", "merge"),
        layouts=rules.lithography_generate.output,
        split=rules.lithography_split.output.split,
        blocks=jobs.linked("lithography", "merge", rules.lithography_block.output),
        seams=jobs.linked("lithography", "merge", rules.lithography_seam.output),
    output:
        mask=f"{MERGE}/mask.npz",
        placed=f"{MERGE}/placed.json",
        finished=directory(f"{MERGE}/finished"),
        record=f"{MERGE}/job.json",
    log:
        f"{MERGE}/job.log",


# {problem} numbers a share of the blocks.
use rule step as lithography_score with:
    input:
        jobs.tracked("lithography", "score"),
        kernels=jobs.linked("lithography", "score", rules.lithography_kernels.output),
        mask=jobs.linked("lithography", "score", rules.lithography_merge.output),
    output:
        blocks=directory(f"{SCORE}/blocks"),
        record=f"{SCORE}/job.json",
    log:
        f"{SCORE}/job.log",


# A user's mask enters here in place of a solved one.
use rule step as lithography_adopt with:
    input:
        jobs.tracked("lithography", "adopt"),
        layouts=rules.lithography_generate.output,
    output:
        masks=directory(f"{ADOPT}/masks"),
        record=f"{ADOPT}/job.json",
    log:
        f"{ADOPT}/job.log",


# Masks are scored as they are read back from GDSII, or the scores of their blocks are summed.
use rule step as lithography_evaluate with:
    input:
        jobs.tracked("lithography", "evaluate"),
        kernels=jobs.linked("lithography", "evaluate", rules.lithography_kernels.output),
        layouts=rules.lithography_generate.output,
        masks=jobs.each(
            rules.lithography_solve.output,
            rules.lithography_adopt.output,
            rules.lithography_merge.output,
            by="problem method seeds",
        ),
        blocks=jobs.linked("lithography", "evaluate", rules.lithography_score.output),
    output:
        scores=directory(f"{EVALUATE}/scores"),
        record=f"{EVALUATE}/job.json",
    log:
        f"{EVALUATE}/job.log",


use rule step as lithography_ablate with:
    input:
        jobs.tracked("lithography", "ablate"),
        kernels=jobs.linked("lithography", "ablate", rules.lithography_kernels.output),
        layouts=jobs.linked("lithography", "ablate", rules.lithography_generate.output),
        networks=jobs.linked("lithography", "ablate", rules.lithography_train.output),
    output:
        attempts=directory(f"{ABLATE}/attempts"),
        passes=f"{ABLATE}/passes.npz",
        record=f"{ABLATE}/job.json",
    log:
        f"{ABLATE}/job.log",


use rule local_step as lithography_claims with:
    input:
        jobs.tracked("lithography", "claims"),
        files=jobs.each(
            rules.lithography_kernels.output,
            rules.lithography_generate.output,
            rules.lithography_evaluate.output,
            rules.lithography_ablate.output,
        ),
        records=jobs.each(
            rules.lithography_train.output.record, rules.lithography_solve.output.record
        ),
    output:
        public=directory(f"{CLAIMS}/public"),
        record=f"{CLAIMS}/job.json",
    log:
        f"{CLAIMS}/job.log",
    localrule: True


use rule step as lithography_deliver with:
    input:
        jobs.tracked("lithography", "deliver"),
        files=jobs.each(
            rules.lithography_kernels.output,
            rules.lithography_generate.output,
            rules.lithography_solve.output,
            rules.lithography_adopt.output,
            rules.lithography_merge.output,
            rules.lithography_score.output,
            rules.lithography_evaluate.output,
        ),
        records=jobs.each(rules.lithography_train.output.record),
    output:
        public=directory(f"{DELIVER}/public"),
        choice=f"{DELIVER}/choice.json",
        record=f"{DELIVER}/job.json",
    log:
        f"{DELIVER}/job.log",


use rule local_step as lithography_plot with:
    input:
        jobs.tracked("lithography", "plot"),
        files=jobs.each(
            rules.lithography_kernels.output,
            rules.lithography_generate.output,
            rules.lithography_solve.output,
            rules.lithography_adopt.output,
            rules.lithography_merge.output,
            rules.lithography_evaluate.output,
            rules.lithography_ablate.output,
            rules.lithography_deliver.output,
        ),
        records=jobs.each(
            rules.lithography_train.output.record, rules.lithography_claims.output.record
        ),
    output:
        figures=report(
            directory(f"{PLOT}/public/figures"),
            patterns=["{name}.png"],
            category="lithography",
            subcategory="{run}",
        ),
        captions=f"{PLOT}/public/captions.json",
        record=f"{PLOT}/job.json",
    log:
        f"{PLOT}/job.log",
    localrule: True
