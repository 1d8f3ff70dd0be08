import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optatlas.pipeline import fingerprints, hashes
from optatlas.pipeline.config import load_config
from optatlas.pipeline.fingerprints import Fingerprints
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.layout import PACKAGE, slug
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.publishing import recover, replacing


def fingerprint(file):
    return Fingerprints(HashCache()).of(str(file))


@pytest.mark.parametrize(
    ("code", "follows"),
    [
        ("import tools.inner", True),
        ("from tools import inner", True),
        ("from tools.outer import x", True),
        ("def f():\n    try:\n        import tools.inner\n    except ImportError: pass", True),
        ("import tools", False),
        ("if TYPE_CHECKING:\n    import tools.inner", False),
    ],
)
def test_a_fingerprint_follows_imports(code, follows, tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/__init__.py").touch()
    (tmp_path / "tools/outer.py").write_text("from .inner import x")
    (tmp_path / "tools/inner.py").write_text("x = 1")
    (tmp_path / "mine.py").write_text(code)
    before = fingerprint(tmp_path / "mine.py")
    (tmp_path / "tools/inner.py").write_text("x = 2")
    assert (fingerprint(tmp_path / "mine.py") != before) == follows


def test_constants_that_compare_equal_still_differ(tmp_path):
    found = set()
    for value in ("0", "0.0", "False", "None", "''", "()"):
        (tmp_path / "mine.py").write_text(f"x = {value}")
        found.add(fingerprint(tmp_path / "mine.py").hash)
    assert len(found) == 6


def test_library_versions_are_part_of_a_fingerprint(tmp_path):
    (tmp_path / "mine.py").write_text("import json, yaml, scipy.linalg")
    assert set(fingerprint(tmp_path / "mine.py").libraries) == {"PyYAML", "scipy"}


def test_a_new_working_folder_does_not_scan_our_code_again(tmp_path, monkeypatch):
    monkeypatch.setattr(hashes, "_SETTLED_NS", 0)
    monkeypatch.setattr(fingerprints, "_INSTALLED", tmp_path / "syntax.json")
    first = Fingerprints(HashCache())
    expected = first.of("optatlas.extent.exact")
    first.save()
    monkeypatch.setattr(fingerprints, "_scan", pytest.fail)
    assert Fingerprints(HashCache()).of("optatlas.extent.exact") == expected


def test_the_cache_is_used_but_hides_no_edit(tmp_path, monkeypatch):
    monkeypatch.setattr(hashes, "_SETTLED_NS", 0)
    (file := tmp_path / "data").write_text("one")
    cache = HashCache(tmp_path / "cache")
    first, stat = cache.content(file), file.stat()
    cache.save()
    assert HashCache(tmp_path / "cache").derived("sha256", file, pytest.fail) == first
    while file.stat().st_ctime_ns == stat.st_ctime_ns:
        file.write_text("two")
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert HashCache(tmp_path / "cache").content(file) != first


@given(st.text(min_size=1), st.text(min_size=1))
def test_slugs_are_safe_and_distinct(first, second):
    assert slug(first).replace("-", "a").replace("_", "a").isalnum()
    assert slug(first).isascii()
    assert (slug(first) == slug(second)) == (first == second)


def test_a_shared_job_is_planned_once_across_problems_and_sizes():
    def flows(size):
        problems = {"again": {"items": 50, "distribution": "arbitrary"}}
        settings = {"auctions": {"problems": problems, "flow": {"steps": 7, "batch": 7}}}
        plan = Plan(
            load_config({"size": size, "benchmarks": ["auctions"], "settings": settings}), None
        )
        return {path for path, job in plan.jobs.items() if job.spec.settings.get("items") == 50}

    assert len(flows("quick")) == 1
    assert flows("quick") < flows("standard")  # which has ablations of the flow too


@pytest.mark.parametrize(
    ("code", "module"),
    [
        ("from optatlas import ASGO", "optatlas.training.optim.asgo"),
        ("from optatlas.emulators import train_emulator", "optatlas.emulators.training"),
        ("from optatlas.bilevel.arena import Arena", "optatlas.bilevel.setup"),
        ("import optatlas\noptatlas.ASGO", "optatlas.training.optim.asgo"),
        ("import optatlas as oa\noa.emulators.train_emulator", "optatlas.emulators.training"),
        ("from optatlas import bayesopt\nbayesopt.Space.of", "optatlas.bayesopt.space"),
        ("from optatlas.emulators import *", "optatlas.emulators.training"),
    ],
)
def test_a_fingerprint_follows_short_and_old_imports(code, module, tmp_path):
    (tmp_path / "mine.py").write_text(code)
    read, cache = [], HashCache()
    derived = cache.derived
    cache.derived = lambda kind, file, compute: read.append(file) or derived(kind, file, compute)
    Fingerprints(cache).of(str(tmp_path / "mine.py"))
    assert PACKAGE.parent / f"{module.replace('.', '/')}.py" in read
    assert PACKAGE / "lithography/optics.py" not in read


def test_an_unreadable_result_is_kept_beside_the_new_one(tmp_path):
    (result := tmp_path / "result").mkdir()
    old = {"summary.json": "<<<<", "menu.json": "theirs", "menu.kept-1.json": "older", "a.csv": "1"}
    for name, text in old.items():
        (result / name).write_text(text)
    with replacing(result) as new:
        for name in ("summary.json", "menu.json", "a.csv"):
            (new / name).write_text("12")
    kept = {path.name: path.read_text() for path in result.glob("*kept*")}
    assert kept == {
        "summary.kept-1.json": "<<<<",
        "menu.kept-1.json": "older",
        "menu.kept-2.json": "theirs",
    }


def test_a_failed_or_killed_replacement_leaves_the_old_result(tmp_path):
    (result := tmp_path / "result").mkdir()
    (result / "menu.json").write_text("good")
    with pytest.raises(ZeroDivisionError), replacing(result) as new:
        (new / "menu.json").write_text("half") / 0
    result.rename(tmp_path / ".result.old")  # as after a kill between the two renames
    recover(result)
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["good"]


def test_a_library_that_only_a_function_imports_counts_but_is_not_preloaded():
    found = Fingerprints(HashCache()).of("optatlas.core.devices")
    assert ("torch" in found.libraries, "torch" in found.preload) == (True, False)
    assert "torch" in Fingerprints(HashCache()).of("optatlas.auctions.flow").preload
