# optatlas: benchmarks and cases of recent optimisation methods. See docs/architecture.md.

import sys
from pathlib import Path

HERE = Path(str(workflow.current_basedir))
sys.path.insert(0, str(HERE / "src"))  # a checkout runs its own code

from optatlas.pipeline.dag import Dag


configfile: str(HERE / "config" / "config.yaml")


dag = Dag(workflow, config)


rule all:
    default_target: True
    input:
        dag.records(),


include: "workflow/rules/common.smk"


for study in dag.plan.studies:

    include: f"workflow/rules/{study}.smk"


include: "workflow/rules/report.smk"
