"""What every study must do. A new study is picked up by its name."""

import json
import re
import subprocess
import sys

import pandas as pd
import pytest

from manual import keys
from optatlas.pipeline.config import load_config
from optatlas.pipeline.describe import describe_study
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.study import load_study, study_names
from tests.verdicts.breaking import put_to_the_test

CLOCK_UNITS = ["s", "ms", "CPU s", "CPU µs", "tokens/s"]
COMMON = {"publish", "compare_results"}
each_study = pytest.mark.parametrize("study", study_names())


@each_study
def test_smoke_benchmark_gives_a_whole_result(study, optatlas, tmp_path):
    optatlas(tmp_path, "run", study, "--size", "smoke")
    result = tmp_path / "results/benchmarks/smoke" / study
    summary = json.loads((result / "summary.json").read_text())
    assert summary["format"] == 1
    assert summary["headline"]["value"] is not None
    assert summary["baseline"] not in (None, summary["method"])
    assert all((result / file).stat().st_size for file in summary["files"])
    assert all((result / f"figures/{name}.pdf").exists() for name in summary["figures"])

    metrics = pd.read_csv(result / "metrics.csv")
    assert list(metrics) == ["problem", "method", "seed", "metric", "value", "unit", "timed"]
    assert not metrics.duplicated(["problem", "method", "seed", "metric"]).any()
    assert metrics["metric"].str.fullmatch(r"[a-z][a-z0-9_]*").all()
    assert metrics.loc[metrics["unit"].isin(CLOCK_UNITS), "timed"].all()
    planned = load_config({"benchmarks": [study], "size": "smoke"}).benchmarks[study].methods
    assert set(planned or load_study(study).methods) <= set(metrics["method"])

    claims = json.loads((result / "claims.json").read_text())["claims"]
    assert len({claim["id"] for claim in claims}) == len(claims) > 0
    assert {claim["id"] for claim in claims} - put_to_the_test(study) == set()
    assert summary["score"]["metric"] in set(metrics["metric"])
    assert sum(summary["verdicts"].values()) == len(claims)
    assert f"benchmarks/smoke/{study}/report.html" in (tmp_path / "results/report.html").read_text()

    rules = (WORKFLOW / f"workflow/rules/{study}.smk").read_text()
    for record in tmp_path.glob(f"work/{study}/**/job.json"):
        step = record.relative_to(tmp_path).parts[3]
        outputs = rules.partition(f" as {study}_{step} with:")[2].partition("    log:")[0]
        written = {path.name for path in record.parent.iterdir() if path.stem != "job"}
        assert [
            name
            for name in written
            if not re.search(f'["/]{name}["/]', outputs.partition("output:")[2])
        ] == []


def test_scripts_and_rules_match_one_to_one():
    text = "".join(file.read_text() for file in WORKFLOW.glob("workflow/rules/*.smk"))
    rules = set(re.findall(r"^use rule \w+ as (\w+)", text, re.M)) - {"step"}
    scripts = [path for path in (WORKFLOW / "scripts").rglob("*.*") if path.suffix != ".pyc"]
    names = [
        "_".join(path.relative_to(WORKFLOW / "scripts").with_suffix("").parts) for path in scripts
    ]
    assert sorted(names) == sorted(rules)
    costs = {
        f"{s}_{step}": cost for s in study_names() for step, cost in load_study(s).costs.items()
    }
    assert set(costs) == rules - COMMON
    local = set(re.findall(r"^use rule local_step as (\w+)", text, re.M)) - {"step"} - COMMON
    assert local == {name for name, cost in costs.items() if cost.local}
    assert text.count("localrule: True") == len(local) + len([*COMMON, "result"])


@each_study
@pytest.mark.parametrize("size", ["quick", "standard", "paper"])
def test_every_size_plans(study, size):
    plan = Plan(load_config({"benchmarks": [study], "size": size}), cache=None)
    rules = (WORKFLOW / f"workflow/rules/{study}.smk").read_text()
    folders = dict(re.findall(r'^(\w+) = "work/(.*)"', rules, re.M))
    for job in set(plan.jobs.values()) - set(plan.publishers.values()):
        assert folders[job.spec.step.upper()].format(**job.wildcards) == job.path


def test_paper_size_builds_a_dag(optatlas, tmp_path):
    output = optatlas(tmp_path, "run", "--size", "paper", "--", "--dry-run", "--quiet", "rules")
    assert [study for study in study_names() if f"{study}_plot" not in output] == []


def test_planning_and_light_steps_load_no_torch():
    modules = ["optatlas.cli", "scripts.publish"]
    for study in study_names():
        light = [step for step, cost in load_study(study).costs.items() if cost.local]
        assert "plot" in light
        modules += [f"optatlas.studies.{study}.spec", *(f"scripts.{study}.{s}" for s in light)]
    code = f"import sys, {', '.join(modules)}; print({{'torch', 'numba'}} & set(sys.modules))"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=WORKFLOW, capture_output=True, text=True
    )
    assert done.stdout.strip() == "set()", done.stderr


@each_study
def test_every_key_is_explained(study):
    lines = [*describe_study(load_study(study)).splitlines(), ""]
    shown = [i for i, line in enumerate(lines) if " = " in line and not line.startswith(" " * 6)]
    assert [lines[i] for i in shown if not lines[i + 1].startswith(" " * 6)] == []


@each_study
def test_the_keys_of_its_problem_exist(study):
    known = re.findall(r"^\| `([\w.]+)`", keys.page(load_study(study)), re.M)
    named = load_study(study).problem_keys
    assert named
    assert [k for k in named if not any(f"{key}.".startswith(f"{k}.") for key in known)] == []


@each_study
def test_it_has_its_place_in_the_whole(study):
    assert len(load_study(study).title) <= 52
    assert (WORKFLOW / f"docs/keys/{study}.md").read_text() == keys.page(load_study(study))
    citation, paper = load_study(study).citation, load_study(study).paper
    assert citation.count("{") == citation.count("}")
    assert re.findall(r"\d{4}\.\d{5}", citation) == re.findall(r"\d{4}\.\d{5}", paper)
    assert (WORKFLOW / f"speed/{study}.py").is_file()
    assert f"(docs/studies/{study}.md)" in (WORKFLOW / "README.md").read_text()
    for page in ("python", "formats", "speed"):
        assert study in (WORKFLOW / f"docs/{page}.md").read_text()


@each_study
def test_its_page_runs_its_example(study):
    assert (WORKFLOW / f"config/examples/{study}.yaml").is_file()
    assert f"--config examples/{study}.yaml" in (WORKFLOW / f"docs/studies/{study}.md").read_text()
