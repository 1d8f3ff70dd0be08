import json
import subprocess
import sys

import pytest

from optatlas.cli import run_command
from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.formats.yamlfile import parse_yaml
from optatlas.pipeline.compose import compose
from optatlas.pipeline.config import load_config
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.study import study_names


@pytest.fixture(autouse=True)
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bids.txt").write_text("first")
    (tmp_path / "mine.py").write_text("def menu(task): ...")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("auction", "no study 'auction'; did you mean 'auctions'?"),
        ("auctions --size quik", "size: 'quik' is not valid; did you mean 'quick'?"),
        (
            "auctions --set sedes=[1]",
            "settings.auctions: unknown key 'sedes'; did you mean 'seeds'?",
        ),
        ("auctions --set training.step=1", "auctions.training: unknown key 'step'; did you mean"),
        ("auctions --set training.steps=0", "training.steps: should be greater than 0 (got 0)"),
        ("auctions --set training=3", "training: should be a mapping"),
        ("auctions --set seeds=[1,1]", "a seed is repeated"),
        ("auctions --set seeds=[1", "--set seeds: line 1: not valid YAML"),
        ("auctions --set seeds", "should have the form KEY=VALUE"),
        ("auctions --set methods=[grand]", "no method 'grand'; did you mean 'grand_bundle'?"),
        ("auctions --set overrides.grand.steps=3", "no method 'grand'; did you mean"),
        ("auctions --set methods=[mine.py:men]", "has no function 'men'; did you mean 'menu'?"),
        ("auctions --set methods=[mine.py]", "should have the form file.py:function"),
        ("auctions --input bid.txt", "did you mean 'bids.txt'?"),
        ("auctions --input bids.txt --set menusize=3", "did you mean 'menu_size'?"),
        ("auctions --input bids.txt --name ../up", "cannot name a result's folder"),
        ("auctions --input bids.txt --input ./bids.txt", "cases of the same name"),
        ("--input bids.txt", "needs exactly one study"),
        ("--config absent.yaml", "absent.yaml: No such file"),
    ],
)
def test_a_mistake_stops_the_run_with_one_line(arguments, message, capsys, tmp_path):
    assert run_command(["run", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "work").exists()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("sizes: quick", "error: unknown key 'sizes'; did you mean 'size'?"),
        ("size: quick\nsize: paper", "line 2: not valid YAML: the key 'size' is given twice"),
    ],
)
def test_plain_snakemake_ends_with_the_same_line(config, message, tmp_path):
    (tmp_path / "my.yaml").write_text(config)
    command = ["-m", "snakemake", "-s", WORKFLOW / "Snakefile", "-c1", "--configfile", "my.yaml"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].endswith(message)
    assert "Traceback" not in done.stderr


def test_yaml_keeps_what_was_meant():
    parsed = parse_yaml("[no, 010, 1:30, 68/20, 1e-3, 2024-01-02, null, true, -4]", "test")
    assert parsed == ["no", "010", "1:30", "68/20", 0.001, "2024-01-02", None, True, -4]


def test_text_from_snakemakes_config_flag_is_converted():
    given = {
        "seeds": ["1"],
        "seeds_per_job": "null",
        "training": {"steps": "1e3", "move_bundles": "false"},
    }
    settings = load_config({"settings": {"auctions": given}, "benchmarks": "auctions"}).benchmarks[
        "auctions"
    ]
    assert (settings.seeds, settings.seeds_per_job) == ((1,), None)
    assert (settings.training.steps, settings.training.move_bundles) == (1000, False)
    assert settings.training.menu_size == 64  # the size's other keys stay


def test_benchmarks_default_to_all_unless_there_are_cases():
    assert list(load_config({}).benchmarks) == study_names()
    assert load_config({"cases": {"auctions": {"a": {"input": "bids.txt"}}}}).benchmarks == {}


def test_typed_paths_start_at_the_shell_and_written_ones_at_the_folder(tmp_path):
    for folder in ("elsewhere", "configs"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "bids.txt").touch()
    (tmp_path / "configs/only here.txt").touch()
    typed = compose(
        tmp_path / "elsewhere",
        ["auctions"],
        inputs=["bids.txt"],
        assignments=["method=mine.py:menu"],
    )
    expected = {"input": f"{tmp_path}/bids.txt", "method": f"{tmp_path}/mine.py:menu"}
    assert typed["cases"] == {"auctions": {"bids": expected}}

    cases = {"a": {"input": "bids.txt"}, "b": {"input": "only here.txt"}}
    (file := tmp_path / "configs/my.yaml").write_text(json.dumps({"cases": {"auctions": cases}}))
    written = compose(tmp_path / "elsewhere", file=file, assignments=["seed=3"])["cases"][
        "auctions"
    ]
    assert written["a"] == {"input": f"{tmp_path}/elsewhere/bids.txt", "seed": 3}
    assert written["b"]["input"] == f"{tmp_path}/configs/only here.txt"


@pytest.mark.parametrize(("file", "name"), [("May.v2.TXT.gz", "May.v2"), ("a b.cats", "a b")])
def test_a_case_is_named_after_its_file(file, name, tmp_path):
    (tmp_path / file).touch()
    assert list(compose(tmp_path, ["auctions"], inputs=[file])["cases"]["auctions"]) == [name]


def test_a_default_name_that_another_input_holds_is_refused(tmp_path):
    held = read_json(WORKFLOW / "tests/released/format_1/auctions/summary.json")
    held |= {"settings": {"input": "/other/bids.txt"}, "inputs": {"/other/bids.txt": "hash"}}
    write_json(tmp_path / "results/cases/auctions/bids/summary.json", held)
    with pytest.raises(InputError, match=r"already holds the result of /other/bids\.txt"):
        compose(tmp_path, ["auctions"], inputs=["bids.txt"])
    assert compose(tmp_path, ["auctions"], inputs=["bids.txt"], name="bids")["cases"]


def test_init_makes_a_valid_config_and_never_overwrites(tmp_path, capsys):
    assert run_command(["init", "new folder"]) == 0
    config = tmp_path / "new folder/config.yaml"
    assert compose(config.parent, file=config)["size"] == "quick"
    config.write_text("mine")
    assert run_command(["init", "new folder"]) == 1
    assert config.read_text() == "mine"


def test_list_shows_studies_and_keys(capsys):
    assert run_command(["list"]) == run_command(["list", "auctions"]) == 0
    listed = capsys.readouterr().out
    assert all(f"{name}\n" in listed for name in study_names())
    assert "menu_size = 256" in listed
