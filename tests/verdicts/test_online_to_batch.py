from optatlas.firstorder.convex import methods
from optatlas.firstorder.convex.conversion import Conversion
from tests.verdicts.breaking import breaks


@breaks(
    "acceleration",
    "bound",
    "root_kappa",
    "universal_smooth",
    "universal_kinked",
    "one_gradient",
    "half_of_unixgrad",
    "equals_nag",
)
def test_a_rate_of_zero_and_a_wasted_gradient(benchmark, monkeypatch):
    def wasteful(task, learner):
        conversion = Conversion(learner, task.start)
        while True:
            task.gradient(conversion.b)
            conversion.update(task.gradient(conversion.z))
            task.report(conversion.b)

    update = Conversion.update
    monkeypatch.setattr(Conversion, "update", lambda conversion, g: update(conversion, 0 * g))
    monkeypatch.setattr(methods, "convert", wasteful)
    problems = {f"kappa-{kappa}": {"calls": 1500} for kappa in (10, 100, 1000)}
    problems["flat"] = {"loss": "quadratic", "calls": 1000, "only": ["convex", "universal"]}
    problems["kinked"] = {"loss": "absolute", "l2": 0, "calls": 500, "only": ["universal"]}
    run = ["universal", "convex", "strong_paper", "unixgrad"]
    return benchmark("online_to_batch", methods=run, problems=problems, seeds=[0, 1])
