"""Cut a large layout into the pieces that its blocks and seams read."""

import logging

from optatlas.lithography.blocks import split_layout
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.splitting import save_split
from optatlas.studies.lithography.stored import load_items

log = logging.getLogger("optatlas.lithography")


def main(step: Step) -> None:
    (item,) = load_items(step.input("generate"))
    split = split_layout(item.layout, step.setting("block", int))
    assert split
    save_split(step, split)
    distinct = len({block.key for block in split.blocks.values()})
    log.info("%d blocks, of which %d differ", len(split.blocks), distinct)
