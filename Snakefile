# optatlas: benchmarks and cases of recent optimisation methods. See docs/architecture.md.

import sys
from pathlib import Path

HERE = Path(str(workflow.current_basedir))
sys.path.insert(0, str(HERE / "src"))  # a checkout runs its own code

from optatlas.pipeline.layout import PACKAGE
from optatlas.pipeline.rules import Jobs


configfile: str(HERE / "config" / "config.yaml")


jobs = Jobs(workflow)


include: "workflow/rules/common.smk"


jobs.load(config, rules.local_step.output.record)


rule all:
    default_target: True
    input:
        jobs.published,


for study in jobs.studies:

    include: f"workflow/rules/{study}.smk"


include: "workflow/rules/results.smk"
