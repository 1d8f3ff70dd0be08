import gzip
import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optatlas.core.errors import InputError
from optatlas.formats import text
from optatlas.formats.corpus import BLOCK, SPLITS, open_corpus, prepare_corpus
from optatlas.formats.documents import find_files, read_documents

DOCUMENTS = ["Crème brûlée – twice\nover.", 'She said "no", €5.']
CLEAN = "\n".join(DOCUMENTS) + "\n"
LINES = "".join(json.dumps({"id": 1, "text": d}) + "\n" for d in DOCUMENTS)


def read(path, **options):
    return "".join(read_documents(find_files(path), **options))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", CLEAN.encode()),
        ("a.txt", CLEAN[:-1].encode("utf-8-sig")),
        ("a.MD", CLEAN.replace("\n", "\r\n").encode("cp1252")),
        ("a.txt", CLEAN.encode("utf-16")),
        ("a.txt", CLEAN.encode("utf-16-be")),
        ("a.txt.gz", gzip.compress(CLEAN.encode())),
        ("a.jsonl", LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("a.JSONL.GZ", gzip.compress(LINES.replace('"text"', '"Text"').encode())),
        ("a.json", json.dumps([{"text": d} for d in DOCUMENTS], indent=1).encode()),
        ("a.csv", 'id;Text\n1;"Crème brûlée – twice\nover."\n2;"She said ""no"", €5."'.encode()),
    ],
)
def test_files_as_people_save_them_give_the_same_text(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert read(tmp_path / name) == CLEAN


def test_chats_and_named_fields(tmp_path):
    turns = [{"role": "user", "content": "Hi"}, {"role": "bot", "content": [{"text": "Ho"}]}]
    (file := tmp_path / "a.jsonl").write_text(json.dumps({"messages": turns, "body": "B"}))
    assert read(file) == "user: Hi\nbot: Ho\n"
    assert read(file, field="body") == "B\n"


def test_folders_and_globs_go_by_name_and_skip_what_is_not_text(tmp_path):
    for name, data in {
        "b.txt": b"b",
        "a/z.md": b"a",
        ".git/x": b"x",
        "c.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    assert read(tmp_path) == "a\nb\n"
    assert read(f"{tmp_path}/**/*.md") == "a\n"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.jsonl", b'{"text": "a"}\n\n{"text": "b"\n', "line 3 is not valid JSON"),
        ("a.jsonl", b'{"text": "a"}\n{"texts": "b"}\n', "line 2 has no field 'text'.*'texts'"),
        ("a.jsonl", b'{"text": null}\n', "line 1 holds null"),
        ("a.jsonl", b'{"messages": [1]}\n', "line 1 has a message without"),
        ("a.jsonl", b"[" * 100_000, "line 1 is not valid JSON"),
        ("a.json", b'[\n"a",\n"b"\n"c"]', "line 4 is not valid JSON"),
        ("a.txt", b"short", "has 6 tokens, too few.*at least 2,600"),
        ("a.txt", b"", "has 0 tokens"),
        ("a.txt", b"PK\x03\x04\0\0binary", "is not text"),
        ("a.txt.gz", gzip.compress(b"abc" * 9999)[:-9], "cut off"),
        ("a.bin", b"odd", "odd size"),
    ],
    ids=range(11),
)
def test_a_bad_corpus_is_refused_and_the_earlier_one_stays(tmp_path, name, data, message):
    (tmp_path / "good.txt").write_text("abc\n" * 1000)
    prepare_corpus(tmp_path / "good.txt", tmp_path / "out")
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        prepare_corpus(tmp_path / name, tmp_path / "out")
    assert len(open_corpus(tmp_path / "out").train) == 3600
    assert len(list((tmp_path / "out").iterdir())) == 4


@given(st.integers(120, 65536))
def test_the_splits_share_no_token_and_lose_none(tmp_path, count):
    np.arange(count, dtype="<u2").tofile(tmp_path / "a.bin")
    corpus = prepare_corpus(tmp_path / "a.bin", tmp_path / "out", context=2)
    joined = np.concatenate([getattr(corpus, name) for name in SPLITS])
    np.testing.assert_array_equal(np.sort(joined), np.arange(count))
    assert abs(len(corpus.test) - count / 20) < 1
    assert corpus.vocabulary == max(256, count)


@given(st.text(st.sampled_from("aé€😀\r\n"), max_size=30))
def test_characters_and_line_ends_survive_the_borders_of_chunks(tmp_path, monkeypatch, content):
    monkeypatch.setattr(text, "MIB", 1)
    (tmp_path / "a.txt").write_bytes(f"a{content}a".encode())
    assert (
        read(tmp_path / "a.txt") == "a" + content.replace("\r\n", "\n").replace("\r", "\n") + "a\n"
    )


def test_a_large_corpus_is_streamed_and_every_twentieth_block_is_held(tmp_path):
    period = b"".join(bytes([65 + i]) * BLOCK for i in range(20))
    (tmp_path / "a.txt").write_bytes(period * 1000)
    (tmp_path / "own.txt").write_text("z" * 200)
    tracemalloc.start()
    corpus = prepare_corpus(tmp_path / "a.txt", tmp_path / "out", test=tmp_path / "own.txt")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(period) * 1000 * 0.6
    assert isinstance(corpus.train, np.memmap)
    assert (len(corpus.validation), set(corpus.validation[::512])) == (1000 * BLOCK, {65 + 9})
    assert (len(corpus.train), len(corpus.test)) == (19_000 * BLOCK + 1, 201)


def test_a_hugging_face_tokenizer(tmp_path):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    words = Tokenizer(models.WordLevel({"?": 0, "one": 1, "two": 2}, "?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(tmp_path / "words")
    (tmp_path / "a.txt").write_text("one two\n" * 200)
    corpus = prepare_corpus(
        tmp_path / "a.txt", tmp_path / "out", context=4, tokenizer=str(tmp_path / "words")
    )
    assert (corpus.vocabulary, corpus.bytes_per_token, list(corpus.train[:3])) == (3, 4, [1, 2, 1])
