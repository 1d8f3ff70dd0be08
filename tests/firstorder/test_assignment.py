import csv
import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from optatlas.core.errors import InputError
from optatlas.firstorder.assignment import methods
from optatlas.firstorder.assignment.files import read_instance, read_qaplib, read_solution
from optatlas.firstorder.assignment.instance import Instance, Plain
from optatlas.firstorder.assignment.population import memetic
from optatlas.firstorder.assignment.relaxation import halfway, near_barycentre, relax
from optatlas.firstorder.assignment.solver import solve
from optatlas.firstorder.assignment.tabu import Layers, Walk, swap_changes, try_swaps
from optatlas.firstorder.dc.methods import dc_frank_wolfe
from optatlas.formats.account import accounting

TRIPLES = arrays(np.int64, (3, 5, 5), elements=st.integers(-9, 9), fill=st.nothing())


def plain_of(matrices, symmetric):
    return Plain(*(1.0 * (m + m.T if i == symmetric else m) for i, m in enumerate(matrices)))


@given(TRIPLES, st.integers(0, 2), st.integers(0, 20))
def test_the_swap_table_stays_exact_along_a_walk(matrices, symmetric, steps):
    plain = plain_of(matrices, symmetric)
    walk = Walk(plain, np.arange(5), np.random.default_rng(0))
    order = walk._order
    assert plain.cost(walk.advance(steps)) <= plain.cost(order)
    for j, i in itertools.combinations(range(5), 2):
        swapped = order.copy()
        swapped[[i, j]] = order[[j, i]]
        change = plain.cost(swapped) - plain.cost(order)
        stored = walk._changes[i - j - 1, j] if i - j <= 2 else walk._changes[4 - i + j, i]
        assert stored == swap_changes(plain, order)[i, j] == change


@given(TRIPLES, st.integers(0, 2))
def test_swaps_without_a_table_end_at_a_local_minimum(matrices, symmetric):
    plain, order = plain_of(matrices / 4, symmetric), np.arange(5)
    before = plain.cost(order)
    while try_swaps(Layers(plain), order, 0, 5):
        assert before > (before := plain.cost(order))
    assert swap_changes(plain, order).min() == 0


@given(TRIPLES, st.integers(0, 2))
def test_every_split_is_the_cost(matrices, symmetric):
    plain, order = plain_of(matrices, symmetric), np.array([2, 0, 3, 4, 1])
    problem = relax(plain, halfway(order))
    scale = (np.linalg.norm(plain.a) or 1) * (np.linalg.norm(plain.b) or 1)
    vertex = problem.region.lmo(-problem.start)
    for split in (problem, problem.gradient_saving(), problem.proximal()):
        for x in (vertex, vertex.copy()):
            assert scale * (split.f.value(x) - split.g.value(x)) == pytest.approx(
                plain.cost(order), abs=1e-8
            )
            assert np.allclose(
                split.f.gradient(x) - split.g.gradient(x), problem.phi.gradient(vertex.copy())
            )


def test_the_start_is_doubly_stochastic():
    x = near_barycentre(400, np.random.default_rng(0))
    assert x.min() >= -1e-18
    assert np.allclose([x.sum(0), x.sum(1)], 1)


@pytest.mark.parametrize("method", [methods.dcfw_tabu, methods.faq_swaps, methods.tabu, memetic])
@pytest.mark.parametrize(("items", "places"), [(6, 6), (4, 6), (6, 5)])
def test_small_instances_agree_with_enumeration(method, items, places):
    rng = np.random.default_rng(items + places)
    a, b, c = (rng.integers(0, 20, s) for s in ((items, items), (places, places), (items, places)))
    instance = Instance(a, b, c, fixed={1: 3}, maximise=items == 4)

    def cost(p):
        real = [i for i in range(items) if p[i] < places]
        return sum(c[i, p[i]] + sum(a[i, j] * b[p[i], p[j]] for j in real) for i in real)

    costs = [cost(p) for p in itertools.permutations(range(6)) if p[1] == 3]
    found = solve(instance, method, seconds=0.1)
    assert found.cost == cost(found.order) == (max if instance.maximise else min)(costs)
    assert found.order[1] == 3


@pytest.mark.parametrize("ban", [1e6, 1e20, 1e300, np.inf])
@pytest.mark.parametrize("where", ["linear", "reward", "maximise", "distances", "both"])
def test_bans_of_any_size_give_the_enumerated_best(ban, where):
    rng = np.random.default_rng(len(where))
    a, b, c = rng.random((3, 7, 7)) * [[[1]], [[9]], [[3]]]
    a *= rng.random((7, 7)) < 0.3
    banned = (rng.random((7, 7)) < 0.4) & ~np.eye(7, dtype=bool)
    cut = banned & (a == 0) & (rng.random((7, 7)) < 0.5) & (where in ("distances", "both"))
    if where == "reward":
        banned = np.outer(np.arange(7) == 2, np.arange(7) != 5)
    sign, banned = -1 if where == "maximise" else 1, banned & (where != "distances")
    plain = Plain(sign * a, b, sign * c)
    best = min(
        plain.cost(p)
        for p in map(np.array, itertools.permutations(range(7)))
        if not banned[range(7), p].any() and not (a * cut[p][:, p]).any()
    )
    c = np.where(banned, sign * ban, c)
    if where == "reward" and ban < np.inf:
        c = plain.c.copy()
        c[2, 5] = -ban
    instance = Instance(a, np.where(cut, ban, b), c, maximise=sign < 0)
    for method in (memetic, methods.dcfw_tabu):
        assert plain.cost(solve(instance, method, seconds=0.03).order) == pytest.approx(best)
    assert not banned[range(7), solve(instance, dc_frank_wolfe, calls=20).order].any()


def test_bans_that_cannot_be_avoided_are_paid_least_or_refused():
    ones, c = np.ones((3, 3)), np.array([[0, 1e30, 1e30], [0, 1e20, 3e20], [1, 1, 1]])
    assert solve(Instance(ones, ones, c), seconds=0.01).order.tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="no partner for 1 of"):
        Instance(ones, ones, np.where(c > 1, np.inf, c))
    with pytest.raises(InputError, match="fixed puts 1 in a place"):
        Instance(ones, ones, np.where(c > 1e29, np.inf, c), fixed={0: 1})
    with pytest.raises(InputError, match="infinite distances"):
        solve(Instance(ones, np.where(c > 1e29, np.inf, 1)), seconds=0.01)
    with pytest.raises(InputError, match="has nan in row 1, column 2"):
        Instance(ones, ones, np.where(c > 1e29, np.nan, c))


def test_bans_are_read_from_tables_and_arrays(tmp_path):
    (flows := tmp_path / "flows.csv").write_text(FLOWS["plain.csv"])
    (tmp_path / "c.csv").write_text("Inf,1,2\n3,∞,1E+20\n6,7,8\n")
    np.save(tmp_path / "c.npy", wanted := [[np.inf, 1, 2], [3, np.inf, 1e20], [6, 7, 8]])
    for name in ("c.csv", "c.npy"):
        assert read_instance(flows, flows, tmp_path / name)[0].linear.tolist() == wanted


@pytest.mark.parametrize("method", [memetic, methods.faq, methods.faq_swaps, dc_frank_wolfe])
def test_with_no_time_nothing_dear_is_begun(method):
    found = solve(Instance(*np.random.default_rng(0).random((2, 250, 250))), method, seconds=1e-6)
    assert sorted(found.order) == list(range(250))
    assert (found.status, found.counts.get("lmo_calls", 0)) == ("time limit", 0)
    assert "set seconds" in found.warning


def test_costs_are_exact_past_64_bits():
    big = np.array([[0, 10**15 + 1], [3, 0]])
    assert solve(Instance(big, big), seconds=0.01).cost == 6 * (10**15 + 1)
    assert Instance(big, big).cost([0, 1]) == (10**15 + 1) ** 2 + 9
    assert solve(Instance(big[:1, :1], big[:1, :1])).cost == 0


def test_public_solutions_cost_their_best_known_values(public_data):
    folder = public_data / "firstorder/qaplib"
    with (folder / "best_known.csv").open() as stream:
        known = {row["name"]: int(row["best_known"]) for row in csv.DictReader(stream)}
    for file in folder.glob("*.sln"):
        instance, _ = read_qaplib(file.with_suffix(".dat"))
        assert instance.cost(read_solution(file, instance)) == known[file.stem]


@pytest.mark.parametrize(
    ("name", "method", "cost"),
    [
        ("lipa20b", dc_frank_wolfe, 27076),
        ("esc16f", dc_frank_wolfe, 0),
        ("nug12", None, 578),
        ("chr12a", None, 9552),
        ("had20", None, 6922),
    ],
)
def test_public_instances_are_solved(public_data, name, method, cost):
    instance, _ = read_qaplib(public_data / f"firstorder/qaplib/{name}.dat")
    assert solve(instance, method, seconds=0.3).cost == cost


@pytest.mark.slow
def test_a_case_writes_a_solution_that_reads_back(optatlas, public_data, tmp_path):
    file = public_data / "firstorder/qaplib/bur26a.dat"
    optatlas(tmp_path, "run", "dc_frank_wolfe", "--input", file, "--set=method=dcfw")
    result = tmp_path / "results/cases/dc_frank_wolfe/bur26a"
    size, cost, *order = map(int, (result / "solution.sln").read_text().split())
    a, b = np.array(file.read_text().split()[1:], int).reshape(2, size, size)
    order = np.array(order) - 1
    assert 5426670 <= cost == (a * b[order][:, order]).sum() < 1.01 * 5426670
    assert "5426670" in json.loads((result / "summary.json").read_text())["sentence"]


FLOWS = {
    "plain.csv": "0,2,0\n2,0,5\n0,5,0\n",
    "headed.csv": "a,b,c\n0,2,0\n2,0,5\n0,5,0\n",
    "named.csv": ";a;b;c\nc;0;5;0\na;0;2;0\nb;2;0;5,0\n",
    "numbered.csv": ",0,1,2\n0,0,2,0\n1,2,0,5\n2,0,5,0\n",
    "list.csv": "From,To,Trips\n1,2,2\n2,3,5\n3,2,5\n",
    "sheet.csv": ",trips,note,to,from\n0,2,ok,b,\u00e9\n1,5,,c,b\n2,2,,e\u0301,b\n",
    "words.txt": "a b 2\nb c 5\n",
    "g.edges": "7 8 2\n8 9 5\n",
}


@pytest.mark.parametrize("name", FLOWS)
def test_every_form_gives_the_same_flows(tmp_path, name):
    (tmp_path / name).write_text(FLOWS[name])
    instance, _ = read_instance(tmp_path / name, tmp_path / name)
    assert instance.flows.tolist() == [[0, 2, 0], [2, 0, 5], [0, 5, 0]]


def test_qaplib_files_as_they_come_and_as_they_break(tmp_path):
    (file := tmp_path / "a.dat").write_bytes(b"\xef\xbb\xbf 2 12\r\n\r\n0 1 2\r\n0\r\n0 3 5 0")
    instance, stated = read_qaplib(file)
    assert (instance.distances.tolist(), stated) == ([[0, 3], [5, 0]], 12)
    with pytest.raises(InputError, match="no '3'"):
        read_instance(file, fixed={"3": "1"})
    for content, message in [
        ("2\n0 1 2 0\n0 3", "cut off"),
        ("2\n0 1 2 0\n0 nan 5 0", "row 3: 'nan'"),
        ("2\n0 1 2 0\n0 1+2j 5 0", "row 3"),
        ("1e9 1 2", "must start with n"),
        ("", "empty"),
    ]:
        file.write_text(content)
        with pytest.raises(InputError, match=message):
            read_qaplib(file)
    file.write_text("from,to\nStores,Paint\nPaint,stores.\n")
    with pytest.raises(InputError, match="looks like 'Stores'"):
        read_instance(file, file)
    file.write_text("1,2,3,4\n4,5,6,7\n")
    with pytest.raises(InputError, match="must be square"):
        read_instance(file, file)


@pytest.mark.parametrize("maximise", [False, True])
def test_totals_and_missing_distances_draw_warnings(tmp_path, maximise):
    flows = ",a,b,c,Total\na,0,2,3,5\nb,2,0,7,9\nc,3,7,0,10\nTotal,5,9,10,24\n"
    (tmp_path / "f.csv").write_text(flows)
    (tmp_path / "d.csv").write_text("from,to,km\np,q,4\nq,r,6\n")
    with accounting() as account:
        instance, _ = read_instance(tmp_path / "f.csv", tmp_path / "d.csv", maximise=maximise)
    assert instance.flows.tolist() == [[0, 2, 3], [2, 0, 7], [3, 7, 0]]
    assert any("'p' and 'r'" in line for line in account.warnings) != maximise
