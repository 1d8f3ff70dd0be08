"""Set the points of a sweep, or the results of a comparison, side by side."""

from optatlas.comparing import load_members, write_comparison
from optatlas.pipeline.layout import RESULTS
from optatlas.pipeline.publishing import replacing
from optatlas.pipeline.step import Step
from optatlas.report.comparison import check_comparable


def main(step: Step) -> None:
    results = (step.root / RESULTS).resolve()
    members = load_members([results / name for name in step.setting("members", list[str])])
    # Pairs keep the keys' order, which a mapping would lose to the job's key.
    points = [dict(point) for point in step.setting("points", list[list[tuple[str, str]]])]
    if not points:
        check_comparable(members)
    about = step.spec.settings["about"] | {"key": step.spec.key}
    home = results / step.setting("folder", str)
    with replacing(home) as folder:
        write_comparison(members, folder, home, about, points=points, indexed=True)
