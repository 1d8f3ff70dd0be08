"""The exact set of jobs that each kind of change re-runs."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import yaml

pytestmark = pytest.mark.xdist_group("reruns")

BENCHMARK = "results/benchmarks/smoke/auctions"
CASE = "results/cases/auctions/mine"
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
    checkout.edit("scripts/auctions/plot.py", "def main", "NEW = 1\ndef main")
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


@pytest.mark.slow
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


def test_a_deleted_cut_or_edited_result_file_is_published_again(checkout):
    result = checkout / BENCHMARK
    before = {path: path.read_bytes() for path in result.rglob("*.*")}
    for name in ("summary.json", "metrics.csv"):
        (result / name).write_bytes(before[result / name][:100])
        assert checkout.pending() == {"benchmark publish"}
        (result / name).write_bytes(before[result / name])
    (result / "claims.json").unlink()
    (result / "metrics.csv").write_text("")
    (result / "report.html").write_text("my remarks")
    (result / "my notes.txt").write_text("keep me")
    checkout.snakemake()
    kept = {result / "my notes.txt": b"keep me", result / "report.kept-1.html": b"my remarks"}
    after = {path: path.read_bytes() for path in result.rglob("*.*")}
    moved = {path: after[path] for path in (result / "summary.json", result / "report.html")}
    assert after == before | kept | moved  # those two name the checkout's folder


def test_a_result_of_a_later_format_is_left_alone(checkout, optatlas):
    (summary := checkout / CASE / "summary.json").write_text('{"format": 2}')
    assert "upgrade optatlas" in checkout.snakemake(fails=True).splitlines()[-1]
    for command in (["run", "--config", "my.yaml"], ["apply", CASE, "bids", "--out", "out.csv"]):
        assert "upgrade optatlas" in optatlas(checkout.root, *command, fails=True)
    assert summary.read_text() == '{"format": 2}'


@pytest.mark.slow
def test_a_failed_publish_leaves_the_result_and_is_completed(checkout):
    before = (checkout / BENCHMARK / "metrics.csv").read_bytes()
    checkout.configure(methods=["grand_bundle", "size_pricing"])
    (obstacle := checkout / BENCHMARK / "../.auctions.new").touch()
    assert "publish" in checkout.snakemake(fails=True).splitlines()[-1]
    assert (checkout / BENCHMARK / "metrics.csv").read_bytes() == before
    obstacle.unlink()
    checkout.snakemake()
    assert "cheap" not in (checkout / BENCHMARK / "metrics.csv").read_text()

    # The dropped method's jobs are still there, with old dates.
    checkout.configure(methods=["grand_bundle", "size_pricing", "mine.py:cheap"])
    assert checkout.pending() == BENCHMARK_END


@pytest.mark.slow
def test_a_deleted_intermediate_file_is_remade_when_needed(checkout):
    (test := next(checkout.root.glob("work/auctions/case-mine/generate/*/test.npz"))).unlink()
    assert checkout.pending() == set()
    checkout.snakemake("--forcerun", "work/auctions/case-mine/deliver/job.json")
    assert test.exists()


def test_a_cut_intermediate_file_is_remade_and_never_published(checkout):
    next(checkout.root.glob("work/auctions/case-mine/deliver/public/*.csv")).write_text("")
    assert "case deliver" in checkout.pending()


def test_a_deleted_record_is_remade(checkout):
    next(checkout.root.glob("work/auctions/case-mine/evaluate/**/job.json")).unlink()
    assert checkout.pending() == {"case evaluate grand_bundle.seed0"} | CASE_END


def test_a_job_that_read_another_version_of_its_input_reruns_whatever_the_dates(checkout):
    checkout.edit("bids/0000.txt", "% 500", "% 501")
    checkout.snakemake(record := "work/auctions/case-mine/generate/mine/job.json")
    for file in (checkout / record).parent.iterdir():
        os.utime(file, (1e9, 1e9))
    assert checkout.pending() == WHOLE_CASE - {"case generate"}


def test_inspecting_changes_no_file_and_the_report_has_the_figures(checkout):
    def files():
        found = (
            path for top in ("work/auctions", "results") for path in (checkout / top).rglob("*")
        )
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in found}

    (checkout / BENCHMARK / "metrics.csv").unlink()
    checkout.edit(SIZE, "_START = 0.7", "_START = 0.6")
    before = files()
    assert "auctions_train" in checkout.snakemake("--dag")
    assert "test.npz" in checkout.snakemake("--summary")
    assert checkout.pending()
    checkout.snakemake("--report", "report.zip")
    assert files() == before
    with zipfile.ZipFile(checkout / "report.zip") as report:
        shown = {Path(name).name for name in report.namelist()}
    assert {path.name for path in checkout.root.glob("results/**/*.png")} <= shown


def test_a_result_file_is_a_target(checkout):
    for name in ("work", "results", ".snakemake"):
        shutil.rmtree(checkout / name)
    checkout.snakemake(f"{CASE}/menu.json")
    assert [path.name for path in checkout.root.glob("results/*/*/*")] == ["mine"]
    assert "Nothing to be done" in checkout.snakemake(f"{CASE}/menu.json")

    before = {path: path.read_bytes() for path in (checkout / CASE).rglob("*.*")}
    output = checkout.snakemake(f"{CASE}/mask.gds", "results/cases/auctions/other/a", fails=True)
    assert f"error: {CASE}/mask.gds: its result has no such file" in output
    assert "other/a: no run of this config makes it" in output
    assert "name a file" in checkout.snakemake(f"{CASE}/figures", "--force", fails=True)
    checkout.snakemake("--delete-all-output")
    assert not any(checkout.root.glob("work/**/job.json"))
    assert {path: path.read_bytes() for path in (checkout / CASE).rglob("*.*")} == before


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
    checkout.snakemake()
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
