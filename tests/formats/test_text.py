import bz2
import gzip
import lzma
import random

import pytest

from optatlas.core.errors import InputError
from optatlas.formats.documents import read_documents
from optatlas.formats.text import compression, first_text, read_text, suffix

WESTERN = ["x", "name", "1", "2.5", "-3", "400", "Zürich", "€", "é", "5 €", "°C", "µm", "“q”", "Å"]
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"]
ENCODINGS += ["utf-16-le", "utf-16-be"]
PACKERS = {None: bytes, "gzip": gzip.compress, "bzip2": bz2.compress}
PACKERS["xz"] = lambda data: lzma.compress(data, preset=0)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_any_saved_form_reads_as_the_plain_content(tmp_path, encoding):
    rng = random.Random(encoding)
    for _ in range(150):
        words = rng.choice([WESTERN, WESTERN[2:6], [*WESTERN[:6], rng.choice(WESTERN)]])
        if encoding != "cp1252" and rng.random() < 0.3:
            words = [*WESTERN, "東京", "😀", "Ω", "سلام"]
        count, delimiter = rng.choice([1, 2, 3, 90]), rng.choice(",;\t ")
        text = "".join(delimiter.join(rng.choices(words, k=3)) + "\n" for _ in range(count))
        data = text.replace("\n", rng.choice(["\n", "\r\n", "\r"])).encode(encoding)
        path = tmp_path / rng.choice(["a.txt", "a.TXT.GZ", "a.txt.gz", "a.txt.bz2", "a.txt.xz"])
        path.write_bytes(PACKERS[packer := rng.choice(list(PACKERS))](data))
        assert (read_text(path), compression(path), suffix(path)) == (text, packer, ".txt")
        assert "".join(read_documents([path])) == text
        assert first_text(path, 100).startswith(text[:20])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file_decides(tmp_path, encoding):
    text = "1,2\n" * 3_000_000 + "é\n"
    (path := tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(path)[-6:] == "".join(read_documents([path]))[-6:] == "1,2\né\n"


def test_a_corpus_may_be_joined_from_files_in_two_encodings(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(
        "café 東京\n".encode() + "naïve 5 €\n".encode("cp1252")
    )
    assert "".join(read_documents([path])) == "café 東京\nnaïve 5 €\n"


@pytest.mark.parametrize("packer", ["gzip", "bzip2", "xz"])
def test_damaged_compression_is_named(tmp_path, packer):
    data = PACKERS[packer](random.Random(0).randbytes(300).hex().encode())
    for damaged in (data[:-20], data[:60] + bytes(30) + data[90:]):
        (path := tmp_path / "a.txt").write_bytes(damaged)
        with pytest.raises(InputError, match=f"the {packer} data is cut off or damaged"):
            read_text(path)


def test_a_stray_nul_does_not_make_text_wide(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b"one,two\n1\0,20\n")
    with pytest.raises(InputError, match="not a text file"):
        read_text(path)
