"""The exact set of jobs that each kind of change re-runs."""

import json
import os
import shutil

import pandas as pd
import pytest
import yaml

pytestmark = pytest.mark.xdist_group("reruns")

BENCHMARK = "results/benchmarks/smoke/auctions"
BENCHMARK_END = {"benchmark claims", "benchmark plot", "benchmark publish"}
CASE_END = {"case deliver", "case plot", "case publish"}
GRAND = "src/optatlas/auctions/grand_bundle.py"
SIZE = "src/optatlas/auctions/size_pricing.py"
MINE = """from helper import shade
from optatlas.auctions.grand_bundle import grand_bundle
from optatlas.auctions.menus import Menu

def cheap(task):
    menu = grand_bundle(task)
    return Menu.of_bundles(menu.items, menu.bundles[:, 0], shade(menu.prices))
"""


def fit(kind, method, seed=0):
    return {f"{kind} {step} {method}.seed{seed}" for step in ("train", "evaluate")}


WHOLE_CASE = {"case generate"} | fit("case", "grand_bundle") | CASE_END


@pytest.fixture(scope="module")
def finished(fresh_checkout, tmp_path_factory):
    checkout = fresh_checkout(tmp_path_factory.mktemp("finished"))
    (checkout / "bids").mkdir()
    shutil.copy(checkout / "config/examples/auctions/bids.txt", checkout / "bids/0000.txt")
    (checkout / "mine.py").write_text(MINE)
    (checkout / "helper.py").write_text("def shade(prices):\n    return 0.9 * prices\n")
    (checkout / "unused.py").write_text("x = 1\n")
    settings = {"methods": ["grand_bundle", "size_pricing", "mine.py:cheap"], "seeds": [0]}
    config = {
        "size": "smoke",
        "benchmarks": ["auctions"],
        "settings": {"auctions": settings | {"seeds_per_job": 1}},
        "cases": {"auctions": {"mine": {"input": "bids", "method": "grand_bundle"}}},
    }
    (checkout / "my.yaml").write_text(yaml.safe_dump(config))
    checkout.snakemake()
    return checkout


@pytest.fixture
def checkout(finished, tmp_path):
    shutil.copytree(finished.root, tmp_path / "moved here")
    return type(finished)(tmp_path / "moved here")


def test_comments_docstrings_layout_and_touch_rerun_nothing(checkout):
    checkout.edit(GRAND, '"""The grand bundle:', '# A comment.\n"""Reworded:')
    checkout.edit(GRAND, "values = np.sort(", "values  =  np.sort(\n")
    checkout.edit("src/optatlas/auctions/settings.py", '"""The number of items."""', '"""Count."""')
    checkout.edit("scripts/auctions/train.py", "def main", "# Why.\ndef main")
    (checkout / "unused.py").write_text("x = 2\n")
    for name in ("Snakefile", "scripts/auctions/plot.py", "bids/0000.txt", "my.yaml", "mine.py"):
        (checkout / name).touch()
    assert checkout.pending() == set()


def test_a_fresh_checkout_reruns_nothing(finished, fresh_checkout, tmp_path):
    checkout = fresh_checkout(tmp_path / "clone")
    for name in ("work", "results", "bids", ".snakemake"):
        shutil.copytree(finished / name, checkout / name)
    for name in ("my.yaml", "mine.py", "helper.py"):
        shutil.copy(finished / name, checkout / name)
    index = (checkout / "results/report.html").stat().st_mtime_ns
    assert "Nothing to be done" in checkout.snakemake()
    assert (checkout / "results/report.html").stat().st_mtime_ns == index


@pytest.mark.parametrize("forget", [False, True], ids=["with state", "without .snakemake"])
def test_editing_a_method_reruns_its_jobs_and_what_follows(checkout, forget):
    checkout.edit(SIZE, "_START = 0.7", "_START = 0.6")
    if forget:
        shutil.rmtree(checkout / ".snakemake")
    assert checkout.pending() == fit("benchmark", "size_pricing") | BENCHMARK_END


def test_editing_a_plot_script_reruns_figures_and_report(checkout):
    checkout.edit("scripts/auctions/plot.py", '"revenue a buyer"', '"takings"')
    assert checkout.pending() == {
        "benchmark plot",
        "benchmark publish",
        "case plot",
        "case publish",
    }


def test_editing_the_page_template_only_publishes(checkout):
    checkout.edit("src/optatlas/report/templates/style.css", "16px", "17px")
    assert checkout.pending() == {"benchmark publish", "case publish"}


def test_a_new_seed_runs_only_its_jobs(checkout):
    checkout.configure(seeds=[0, 7])
    new = [fit("benchmark", method, 7) for method in ("grand_bundle", "size_pricing", "cheap")]
    assert checkout.pending() == BENCHMARK_END.union(*new)


def test_a_new_method_in_the_registry_runs_only_its_jobs(checkout):
    shutil.copy(checkout / GRAND, checkout / "src/optatlas/auctions/another.py")
    entry = 'METHODS["another"] = Method("optatlas.auctions.another:grand_bundle", "Another")\n'
    checkout.edit(
        "src/optatlas/studies/auctions/spec.py", "FLOW_METHODS =", entry + "FLOW_METHODS ="
    )
    checkout.configure(extra_methods=["another"])
    # The case lists the registry's labels in its last steps, but trains nothing.
    assert checkout.pending() == fit("benchmark", "another") | BENCHMARK_END | CASE_END


def test_a_dropped_method_reruns_only_the_summary(checkout):
    checkout.configure(methods=["grand_bundle", "mine.py:cheap"])
    shutil.rmtree(checkout / ".snakemake")
    assert checkout.pending() == BENCHMARK_END


def test_a_changed_setting_reruns_the_jobs_that_receive_it(checkout):
    checkout.configure(overrides={"size_pricing": {"steps": 41}})
    assert checkout.pending() == fit("benchmark", "size_pricing") | BENCHMARK_END


def test_a_setting_spelt_another_way_reruns_nothing(checkout):
    checkout.configure(training={"steps": "6e1"}, holdout={"test": "0.250"})
    assert checkout.pending() == set()


def test_an_input_replaced_by_an_older_file_of_the_same_size_is_noticed(checkout):
    checkout.edit("my.yaml", "input: bids", "input: bids/0000.txt")
    checkout.snakemake()
    file = checkout / "bids/0000.txt"
    before = file.stat()
    checkout.edit("bids/0000.txt", "% 500", "% 501")
    os.utime(file, (before.st_atime - 1e6, before.st_mtime - 1e6))
    assert file.stat().st_size == before.st_size
    assert checkout.pending() == WHOLE_CASE


def test_an_edit_inside_an_input_folder_is_noticed(checkout):
    checkout.edit("bids/0000.txt", "% 500", "% 501")
    assert checkout.pending() == WHOLE_CASE


def test_a_deleted_result_file_is_published_again(checkout):
    (checkout / BENCHMARK / "metrics.csv").unlink()
    (checkout / BENCHMARK / "my notes.txt").write_text("keep me")
    assert checkout.pending() == {"benchmark publish"}
    checkout.snakemake()
    assert (checkout / BENCHMARK / "metrics.csv").exists()
    assert (checkout / BENCHMARK / "my notes.txt").read_text() == "keep me"


def test_a_failed_rerun_is_tried_again_and_loses_nothing(checkout):
    before = {path: path.read_bytes() for path in (checkout / BENCHMARK).rglob("*.*")}
    checkout.edit("helper.py", "0.9 * prices", "prices * float('nan')")
    checkout.edit("bids/0000.txt", "% 500", "% 501")
    output = checkout.snakemake(fails=True)
    assert "mine.py:cheap: returned NaN or infinity in result.prices" in output
    assert {path: path.read_bytes() for path in before} == before

    # The case was not held up, and the index says what became of the benchmark.
    assert checkout.pending() == fit("benchmark", "cheap") | BENCHMARK_END
    index = (checkout / "results/report.html").read_text()
    assert index.count("Out of date") == 1
    assert "returned NaN" in index
    key = json.loads((checkout / BENCHMARK / "summary.json").read_text())["key"]
    assert key in (checkout / "results/status.css").read_text()
    shutil.rmtree(checkout / ".snakemake")
    assert checkout.pending() == fit("benchmark", "cheap") | BENCHMARK_END

    checkout.edit("helper.py", "prices * float('nan')", "0.9 * prices")
    assert "Nothing to be done" in checkout.snakemake()
    assert "Out of date" not in (checkout / "results/report.html").read_text()


def test_a_forced_rerun_that_failed_is_not_taken_as_current(checkout, monkeypatch):
    monkeypatch.setenv("OPTATLAS_CHECKPOINT_SECONDS", "not a number")
    checkout.snakemake("--forcerun", "auctions_claims", fails=True)
    assert "Out of date" in (checkout / "results/report.html").read_text()
    assert checkout.pending() == BENCHMARK_END


def test_the_users_method_stands_beside_the_others(finished):
    metrics = pd.read_csv(finished / BENCHMARK / "metrics.csv")
    revenue = metrics[metrics["metric"] == "revenue"].set_index("method")["value"]
    assert set(revenue.index) == {"grand_bundle", "size_pricing", "cheap"}
    assert revenue["cheap"] != revenue["grand_bundle"]
    assert "<td>cheap</td>" in (finished / BENCHMARK / "report.html").read_text()


def test_adding_a_users_method_runs_only_its_jobs(checkout):
    checkout.configure(extra_methods=["config/examples/auctions/my_method.py:flat_rate"])
    assert checkout.pending() == fit("benchmark", "flat_rate") | BENCHMARK_END


@pytest.mark.parametrize(
    "edit",
    [("mine.py", "shade(menu.prices)", "shade(menu.prices + 1)"), ("helper.py", "0.9", "0.8")],
)
def test_editing_a_users_method_or_what_it_imports_reruns_only_it(checkout, edit):
    checkout.edit(*edit)
    assert checkout.pending() == fit("benchmark", "cheap") | BENCHMARK_END


def test_an_edit_during_a_job_gives_no_result(checkout):
    rewrite = "    open(__file__, 'a').write('\\nx = 1')\n    return"
    checkout.edit("helper.py", "    return", rewrite)
    assert "mine.py changed while" in checkout.snakemake(fails=True)
    assert checkout.pending() == fit("benchmark", "cheap") | BENCHMARK_END
