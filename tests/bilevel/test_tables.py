"""Tables of preferences, and the case that users run."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optatlas.bilevel.apply import POLICY, REWARD, apply_case
from optatlas.bilevel.environments import open_task
from optatlas.bilevel.models import Policy
from optatlas.bilevel.offline import fit_table, next_pairs, write_log, write_pairs
from optatlas.bilevel.preferences import reinforce
from optatlas.bilevel.records import read_log, read_preferences
from optatlas.bilevel.rollouts import play
from optatlas.bilevel.scoring import totals
from optatlas.bilevel.settings import ApplySettings, Training
from optatlas.bilevel.setup import Setup
from optatlas.bilevel.surrogate import Surrogate
from optatlas.core.errors import InputError
from optatlas.pipeline.config import load_config
from optatlas.pipeline.plan import Plan
from tests.cases import findings_of, run_case

STEPS = "episode,t,obs_0,act_0,terminated\nx,0,1,0,0\nx,1,2,0,0\nx,2,3,1,0\n7,0,4,0,0\n7,1,5,1,1\n"
HEAD = "segment_a,segment_b,label\n"


@pytest.fixture
def read(tmp_path):
    def both(pairs, steps=STEPS):
        (tmp_path / "steps.csv").write_text(steps)
        (tmp_path / "pairs.csv").write_text(pairs)
        return read_preferences(tmp_path / "pairs.csv", read_log(tmp_path / "steps.csv"), 2)

    return both


@pytest.fixture(scope="module")
def offline(example, tmp_path_factory):
    """The example's table, learned without its environment."""
    log, folder = read_log(example / "trajectories.csv"), tmp_path_factory.mktemp("case")
    pairs = read_preferences(example / "preferences.csv", log)
    fitted, surrogate = fit_table(log, pairs, "quadratic"), Surrogate(log)
    setup = Setup(surrogate.task(), Training(steps=60_000, batch=3200), 0)
    reinforce(setup, fitted.fit.reward).policy.save(folder / POLICY)
    fitted.fit.reward.save(folder / REWARD)
    return log, pairs, fitted, surrogate, folder


def test_a_table_alone_gives_a_policy_that_works_in_the_real_environment(offline, parking):
    _, _, fitted, surrogate, folder = offline
    assert len(fitted.hits) == 20
    assert fitted.hits.mean() > 0.8
    assert surrogate.explained.min() > 0.9
    assert totals(play(open_task(parking), Policy.load(folder / POLICY), 10, 0)).mean() > -12


def test_next_pairs_are_new_uncertain_and_can_be_read_back(offline, tmp_path):
    log, pairs, fitted, *_ = offline
    proposed = next_pairs(log, pairs, fitted.fit, 15)
    assert (
        len({str(sorted(pair)) for pair in [*proposed.spans.tolist(), *pairs.spans.tolist()]})
        == 115
    )
    logits = [np.abs(these.logits(fitted.fit.reward)).mean() for these in (proposed, pairs)]
    assert logits[0] < logits[1] / 2
    write_pairs(tmp_path / "next.csv", log, replace(proposed, labels=np.ones(15)))
    assert np.array_equal(read_preferences(tmp_path / "next.csv", log).spans, proposed.spans)


def test_whole_episodes_are_proposed_where_whole_episodes_were_labelled(offline, tmp_path):
    log, _, fitted, *_ = offline
    (tmp_path / "pairs.csv").write_text(HEAD + "0,1,1\n")
    proposed = next_pairs(log, read_preferences(tmp_path / "pairs.csv", log), fitted.fit, 100)
    assert len(proposed) == 12 * 11 // 2 - 1
    assert set(log.names(proposed.spans.reshape(-1, 2))) == set(log.episodes)


def test_apply_finds_columns_by_name_and_scores_the_files_own_actions(offline, tmp_path):
    *_, fitted, _, folder = offline
    source, out = tmp_path / "new.csv", tmp_path / "out.csv"
    source.write_text("act_push;OBS Speed;obs_position\n0,5;0;2\n0,5;0;-2\n")
    apply_case(folder, source, out, ApplySettings())
    table = pd.read_csv(out)
    assert np.sign(table["act_push"]).tolist() == [-1, 1]
    assert table["reward"][0] == pytest.approx(fitted.fit.reward([2, 0], [0.5]))
    np.save(tmp_path / "new.npy", [[2, 0], [-2, 0]])
    apply_case(folder, tmp_path / "new.npy", tmp_path / "out.npy", ApplySettings(model="policy"))
    assert np.load(tmp_path / "out.npy")[:, 0] == pytest.approx(table["act_push"].tolist())
    source.write_text("obs_position\n2\n")
    with pytest.raises(InputError, match="no column 'obs_speed'"):
        apply_case(folder, source, out, ApplySettings())
    assert pd.read_csv(out).equals(table)


def test_every_way_to_name_a_segment_and_a_label(read):
    pairs = read(HEAD + "x,7.0,1\nx@1..2,7:0-1,A\nx@0,7@1,tie\nnothing,x,\nx:1,7,0.5\n")
    assert pairs.labels.tolist() == [1, 0, 0.5, 0.5]
    assert pairs.spans.reshape(-1, 4).tolist() == [
        [0, 3, 3, 5],
        [1, 3, 3, 5],
        [0, 2, 4, 5],
        [1, 3, 3, 5],
    ]
    named = "episode,t,segment,obs_0,act_0\n0,0,p,1,0\n0,1,p,2,0\n0,2,,3,0\n0,3,q,4,0\n"
    assert read(HEAD + "q,p,b\n", named).spans.tolist() == [[[3, 4], [0, 2]]]


@given(st.permutations(range(5)), st.permutations(range(5)))
def test_the_order_of_rows_and_columns_does_not_matter(read, rows, columns):
    header, *body = (line.split(",") for line in STEPS.splitlines())
    lines = [header, *(body[row] for row in rows)]
    pairs = read(HEAD + "x,7,1\n", "\n".join(",".join(line[i] for i in columns) for line in lines))
    assert [pairs.rows[slice(*span), 0].tolist() for span in pairs.spans[0]] == [[1, 2, 3], [4, 5]]


def test_arrays_read_as_the_table_does(tmp_path):
    seen = np.arange(33.0).reshape(3, 11)
    np.savez(tmp_path / "a.npz", episode=[4, 4, 5], t=[0, 1, 0], obs=seen, act_0=[7, 8, 9])
    write_log(tmp_path / "a.csv", log := read_log(tmp_path / "a.npz"))
    table = pd.read_csv(tmp_path / "a.csv")
    table[sorted(table)].to_csv(tmp_path / "a.csv")  # obs_10 now stands before obs_2
    assert np.array_equal(log.rows, np.c_[seen, [7, 8, 9], np.zeros(3)])
    assert np.array_equal(read_log(tmp_path / "a.csv").rows, log.rows)
    np.savez(tmp_path / "a.npz", episode=[4, 4, 5], t=[0, 1, 0], obs=seen, act=[7, 8])
    with pytest.raises(InputError, match="'act' has 2 rows, and the others 3"):
        read_log(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("pairs", "steps", "message"),
    [
        (HEAD + "x,7,1\nx,7,2\n", STEPS, "row 3, column 'label': '2' is not a label"),
        (HEAD + "x,7,left\n", STEPS, "'left' is not a label"),
        (HEAD + "x,7,\nx,7,tie\n", STEPS, "no row prefers a segment"),
        ("segment_a,segment_b\nx,7\n", STEPS, "has no column 'label'"),
        (HEAD + "x,8,1\n", STEPS, "row 2, column 'segment_b': there is no episode '8'"),
        (HEAD + "x@1..3,7,1\n", STEPS, "whose t runs from 0 to 2"),
        (HEAD + "x,7,1\n", STEPS.replace("act_0", "push"), "has no column 'act_0'"),
        (HEAD + "x,7,1\n", STEPS.replace("episode", "run"), "has no column 'episode'"),
        (HEAD + "x,7,1\n", STEPS.replace("terminated", "obs_2"), "has no column 'obs_1'"),
        (HEAD + "x,7,1\n", STEPS.replace("x,2", "x,1"), "episode 'x' has two steps at t = 1"),
        (HEAD + "x,7,1\n", STEPS.replace("4,0,0", "4,0,1"), "goes on after it terminated"),
        (HEAD + "x,7,1\n", STEPS.replace("4,0,0", "4,0,2"), "'2' is not 0, 1, true or false"),
        (HEAD + "x,7,1\n", STEPS.replace("4,0,0", "nan,0,0"), "row 5, column 'obs_0'"),
    ],
)
def test_bad_tables_name_the_place(read, pairs, steps, message):
    with pytest.raises(InputError, match=message):
        read(pairs, steps)


def plan(**case):
    return Plan(load_config({"cases": {"bilevel_rl": {"mine": case}}}), cache=None)


def test_a_table_is_one_fit_whichever_key_names_it(example):
    table = str(example / "preferences.csv")
    for case in (
        {"input": table, "env": "Pendulum-v1"},
        {"input": "Pendulum-v1", "teacher": table},
    ):
        fit, *rest = (job.spec for job in plan(**case).jobs.values())
        assert [fit.step, *(ticket.step for ticket in rest)] == ["fit", "plot", "publish"]
        assert fit.settings["env"] == "Pendulum-v1"
        assert str(example / "trajectories.csv") in fit.files


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"input": "Pendulum-v9"}, "no Gymnasium environment or file 'Pendulum-v9'; did you mean"),
        ({"input": "missing.csv"}, "there is no file 'missing.csv'"),
        ({"input": "Pendulum-v1", "env": "Pendulum-v1"}, "env does not apply"),
        ({"input": "Pendulum-v1", "method": "true_reward"}, "for benchmarks only"),
        ({"input": __file__}, "should have the form file.py:function"),
    ],
)
def test_bad_keys_stop_the_run_before_any_job(case, message):
    with pytest.raises(InputError, match=message):
        plan(**case)


def test_a_case_follows_the_users_teacher_and_not_the_environment(example, tmp_path):
    shutil.copy(example / "parking.py", tmp_path)
    keys = {"input": "parking.py:Parking", "teacher": "parking.py:prefer_right", "episodes": 20}
    keys |= {"steps": 16000, "batch": 640, "lanes": 16, "labels": 100, "reward": "quadratic"}
    case = run_case(tmp_path, "bilevel_rl", plot=True, **keys)
    summary = findings_of(case)
    assert summary["score"]["metric"] == "preferred"
    assert {summary["method"], summary["baseline"]} == {"penalty", "alternating"}
    assert summary["headline"]["value"] > 0.7
    apply_case(case, case / "trajectories.csv", tmp_path / "scored.csv", ApplySettings())
    steps, scored = pd.read_csv(case / "trajectories.csv"), pd.read_csv(tmp_path / "scored.csv")
    own = steps["episode"] < 5
    assert steps[own & (steps["t"] == 39)]["obs_0"].mean() == pytest.approx(1, abs=0.3)
    assert scored[own]["act_0"].tolist() == pytest.approx(steps[own]["act_0"].tolist(), abs=1e-4)
    assert pd.read_csv(case / "next_pairs.csv")["label"].isna().sum() == 20
