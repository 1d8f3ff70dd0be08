"""Reading examples, splitting them and completing their triples."""

import csv
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optatlas.core.errors import InputError
from optatlas.pipeline.config import load_config
from optatlas.training.cdro import editor, rules
from optatlas.training.cdro.augment import CUT, augment
from optatlas.training.cdro.examples import Example, Group, examples_of, normalised, split
from optatlas.training.cdro.preparing import Data, prepare_file
from optatlas.training.cdro.reading import find_task, read_groups, read_rows
from optatlas.training.cdro.settings import Preparing
from optatlas.training.cdro.task import Task, truncated


def read(path, variants=None, **keys):
    tables, given = [read_rows(file) for file in (path, variants) if file], Preparing(**keys)
    task = find_task(tables, given, given)
    return task, read_groups(tables[0], task, *tables[1:])


@pytest.fixture
def write(tmp_path):
    def make(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return make


def test_three_layouts_give_the_same_triples(write):
    inline = [
        {"text": "a<br /><br />b", "label": 1, "counterfactual": "c", "paraphrase": "d"},
        {"Text": "e", "label": 0, "counterfactual": "f", "counterfactual_label": 1.0}
        | {"paraphrase": "g", "notes": {"unused": []}},
    ]
    files = [
        [write("a.jsonl", "\n".join(map(json.dumps, inline)))],
        [
            write(
                "b.tsv",
                'pair_id\ttext\tlabel\n7\t"a\t\nb"\t1\n8\te\t0\n7\tc\t0\n7\td\t1\n8\tf\t1\n8\tg\t0\n',
            )
        ],
        [
            write("c.csv", "text,label\na b,1\ne,0\n"),
            write("d.csv", "label;text\n0;c\n1;d\n0;g\n1;f"),
        ],
    ]
    for paths in files:
        found = [(e.texts[0], e.label) for e in examples_of(read(*paths)[1])]
        assert found == list(zip(["a b", *"cdefg"], "101010", strict=True))


def test_the_public_pairs(public_data):
    folder = public_data / "training"
    task, groups = read(folder / "sentiment_dev_paired.tsv")
    assert (task.fields, task.label, task.group) == (("Text",), "Sentiment", "batch_id")
    assert [len(group.counterfactuals) for group in groups] == [1] * 245
    assert not any("<br" in example.texts[0] for example in examples_of(groups))
    task, groups = read(
        *(folder / f"nli_{n}_train.tsv" for n in ("original", "revised_hypothesis"))
    )
    assert (task.fields, len(task.words), len(groups)) == (("sentence1", "sentence2"), 3, 1666)
    assert all(len(list(group.members())) == 3 for group in groups)
    assert groups[0].counterfactuals[1].texts[1] == "A man rides his car with his son."


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("text,label\na,x\nb,y", {"text": "txt"}, "has no column 'txt'; did you mean 'text'"),
        ("text,label\na,x\nb,y", {"group": "pair"}, "has no column 'pair'"),
        ("text,mood\na,x\nb,y", {}, "no column is clearly the label; set label"),
        ("one,two,label\na,a,x\nb,b,y", {}, "'one' or 'two' may be the text; set text"),
        ("text,label\na,x\nb,z", {"labels": ["x", "y"]}, "row 3, column 'label': 'z' is not one"),
        ("text,label,counterfactual,counterfactual_label\na,x,c,z\nb,y,,", {}, "'z' is not one"),
        ("text,label,counterfactual\na,x,c\nb,y,\nd,z,", {}, "give the counterfactual's label"),
        ("text,label\na,x\nb,", {}, "row 3, column 'label': is empty"),
        ("text,label\n" + "a,x\nb,y\n" * 4 + "c,z", {}, r"row 10.*'z' is not one of .*\(x, y\)"),
        ("text,label\na,x\nb,X.\nc,ｘ", {}, "is the only label"),
        ("text,label\n", {}, "has no examples"),
        ("text,label\na,x\nb,y", {"template": "{txet}:"}, "did you mean 'text'"),
        ("text,label\na,x\nb,y", {"template": "Label:"}, "has no place for the text"),
        ('{"text": ["a", "b"], "label": 1}\n{"text": "c", "label": 2}', {}, "holds a list"),
        ('{"text": "a", "label": 1}\n3', {}, "line 2 is not an object"),
    ],
)
def test_bad_input(write, text, keys, message):
    with pytest.raises(InputError, match=message):
        read(write("bad.jsonl" if text[0] == "{" else "bad.csv", text), **keys)


def test_a_file_of_variants_must_fit(write):
    originals = write("a.csv", "id,text,label\n1,a,x\n2,b,y")
    with pytest.raises(InputError, match="3 rows are no multiple of the input's 2"):
        read(originals, write("b.csv", "text,label\na,x\nb,y\nc,y"))
    by_id = read(originals, write("c.csv", "id,text,label\n2,c,x"), group="id")[1]
    assert [len(group.counterfactuals) for group in by_id] == [0, 1]


def test_a_missing_folder_stops_the_run_before_any_job(write):
    case = {"input": str(write("a.csv", "text,label")), "model": "./no/such/folder"}
    with pytest.raises(InputError, match="model: there is no file 'folder'"):
        load_config({"cases": {"cdro": {"mine": case}}})


@settings(max_examples=25)
@given(st.lists(st.text(st.sampled_from('ab ,;"\t\né'), max_size=9), min_size=2, max_size=6))
def test_quoted_text_survives(tmp_path, texts):
    rows = [[f"x{text}x", "yes" if i % 2 else "no"] for i, text in enumerate(texts)]
    with (tmp_path / "a.tsv").open("w", newline="") as stream:
        csv.writer(stream, delimiter="\t").writerows([["text", "label"], *rows])
    found = [group.original.texts[0] for group in read(tmp_path / "a.tsv", text="text")[1]]
    assert [text.replace(" ", "") for text in found] == ["".join(t.split()) for t, _ in rows]


@settings(max_examples=25)
@given(st.integers(8, 60), st.integers(0, 9))
def test_a_split_shares_no_text(count, seed):
    groups = [Group(Example((f"o{i}",), "a"), (Example((f"c{i}",), "b"),)) for i in range(count)]
    groups += [Group(group.counterfactuals[0]) for group in groups[::3]]
    parts = split(groups, seed)
    texts = [{example.texts for example in examples_of(part)} for part in parts]
    assert all(parts)
    assert (sum(map(len, parts)), sum(map(len, texts))) == (len(groups), 2 * count)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=3), st.integers(3, 50))
def test_truncation_fills_the_room(lengths, room):
    texts = [" ".join(["word"] * length) for length in lengths]
    kept = truncated(texts, room, lambda text: len(text.split()))
    assert sum(len(text.split()) for text in kept) == min(room, sum(lengths))
    assert all(new and old.startswith(new) for old, new in zip(texts, kept, strict=True))


def test_exact_match():
    assert normalised("The  U.S. Open!") == normalised("u . s . open")
    assert len({normalised(answer) for answer in ("A", "the", "-5", "5", "+", "?")}) == 6


def test_rules():
    task = Task(("text",), "label", "{text}", {"0": "0", "1": "1"})
    for old, new in [("GREAT, I loved it", "TERRIBLE, I hated it"), ("It isn't new", "It is new")]:
        assert rules.counterfactual(Example((old,), "1"), task) == ((new,), "0", "rules")
    said = rules.paraphrase(Example(("a big film",), "film"), np.random.default_rng(0))
    assert said.texts[0].endswith(", a large film")
    polar = [Example((f"a {word} day",), str(i % 2)) for i, word in enumerate(["bad", "good"] * 6)]
    assert rules.is_sentiment(task, polar)
    assert not rules.is_sentiment(
        task, [e._replace(label=str(i // 6)) for i, e in enumerate(polar)]
    )


def test_sources_in_order_and_what_is_dropped(biased):
    def ask(requests, tokens):  # edits well, but calls every hotel positive
        if "Rewrite" in requests[0]:
            return ['Sure:\n"' + r.split("\n")[0].replace("good", "poor") + '"' for r in requests]
        return ["Positive." if "hotel" in r or "good" in r else "It is negative" for r in requests]

    def group(text, *edits):
        return Group(Example((text,), "positive"), tuple(Example((t,), k) for t, k in edits))

    long = "the film " * 70
    groups = [
        group(
            "good film", ("awful film", "negative"), ("good film", "negative"), ("a", "positive")
        ),
        group("good movie"),
        group("good hotel"),
        group(long + "good", (long + "bad", "negative")),
    ]
    done, tally = augment(biased[0](), groups, ask=ask)
    assert [[(e.texts[0], e.source) for e in g.counterfactuals] for g in done] == [
        [("awful film", "user")],
        [("poor movie", "editor")],
        [("bad hotel", "rules")],
        [],
    ]
    for fate in ("equal to the original", "label unchanged", CUT):
        assert tally["counterfactual", "user", fate] == 1
    assert tally["counterfactual", "editor", "not confirmed"] == 1


def test_an_edited_free_answer_must_stand_in_the_text():
    task = Task(("text",), "city", "{text}", {})
    replies = iter([["Ann is in Rome"] * 2, ["Rome.", "Oslo", "Paris", "Paris"]])
    examples = [Example(("Ann is in Paris",), "Paris")] * 2
    made = editor.edit(lambda *_: next(replies), task, examples, "counterfactual", None)
    assert made == [(("Ann is in Rome",), "Rome", "editor"), None]


@pytest.mark.parametrize(
    ("edit", "answers", "kept"),
    [
        ('Text: "The cafe was poor."', ["no", "yes"], True),
        ("Text: the cafe was good", ["no", "yes"], False),  # an echo
        ("The cafe was nice.", ["no", "no"], False),  # it always says the same
    ],
)
def test_a_weak_editor_confirms_nothing(edit, answers, kept):
    task = Task(("text",), "label", "{text}", {"no": "no", "yes": "yes"})
    replies, examples = iter([[edit], answers]), [Example(("The cafe was good.",), "yes")]
    rng = np.random.default_rng(0)
    made = editor.edit(lambda *_: next(replies), task, examples, "counterfactual", rng)
    assert made == [(("The cafe was poor.",), "no", "editor") if kept else None]


def test_a_tight_budget_scores_fewer_rows(write):
    path = write("a.csv", "\n".join(["text,label", *(f"day {i},{i % 2}" for i in range(400))]))
    _, data = prepare_file(path, tests=[path], budget=1e-6)
    assert [len(data.train), len(data.validation), len(data.tests["a.csv"])] == [367, 33, 100]
    assert "Only 100 of the 400 originals of a.csv are used; raise test_limit." in data.warnings


def test_only_the_users_rows_are_tested(write, tmp_path):
    rows = [f"day {i} was {('bad', 'good')[i % 2]},{('neg', 'pos')[i % 2]}" for i in range(20)]
    path = write("a.csv", "\n".join(["text,label", *rows]))
    _, data = prepare_file(path)
    assert {e.source for e in examples_of(data.tests["held out"])} == {"user"}
    assert all(group.counterfactuals and group.paraphrases for group in data.validation)
    data.save(tmp_path / "data.json")
    assert Data.load(tmp_path / "data.json").train == data.train
    with pytest.raises(InputError, match=r"b\.csv: row 2, column 'label': 'meh' is not one"):
        prepare_file(path, tests=[write("b.csv", "text,label\nso so,meh")])
