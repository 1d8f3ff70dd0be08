"""Each stated limit refuses a small file that stands for a huge one, within 4 GB of memory."""

import gzip
import io
import lzma
import struct
import subprocess
import sys
import zipfile
import zlib

import h5py
import numpy as np
import pytest

from optatlas.formats.tables import read_table
from optatlas.formats.text import MIB
from optatlas.pipeline.layout import WORKFLOW
from tests.readers.books import write_book

CAPPED = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
from optatlas.core.errors import InputError
from tests.readers.catalogue import FORMS
for form in FORMS:
    for path in pathlib.Path(sys.argv[1]).glob(f"*/{form.name}"):
        try:
            form.read(path)
        except InputError as error:
            path.with_name("said").write_text(str(error))
"""


def swelling(start, repeated, mebibytes):
    """gzip of ``start``, then so many MiB of ``repeated``."""
    block = gzip.compress(repeated * (MIB // len(repeated)))
    return lambda path: path.write_bytes(gzip.compress(start) + block * mebibytes)


def holes(start, mebibytes):
    """A file of that size that takes no room on disk."""

    def write(path):
        with path.open("wb") as stream:
            stream.write(start)
            stream.truncate(mebibytes * MIB)

    return write


def raw(content):
    return lambda path: path.write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )


def header(*shape):
    about = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), about)
    return stream.getvalue()


def archive(path):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("x.npy", header(10**5, 10**5))


def unwritten(key, *shape):
    def write(path):
        with h5py.File(path, "w") as file:
            file.create_dataset(key, shape, float, chunks=True)

    return write


def png(side):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    about = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return raw(b"\x89PNG\r\n\x1a\n" + chunk(about) + chunk(b"IDAT"))


def nested(depth, copies):
    def write(path):
        import gdstk

        library = gdstk.Library()
        cell = library.new_cell("0").add(gdstk.rectangle((0, 0), (0.1, 0.1)))
        for level in range(depth):
            placed = gdstk.Reference(cell, columns=copies, rows=copies, spacing=(0.2, 0.2))
            cell = library.new_cell(str(level + 1)).add(placed)
        library.write_gds(path)

    return write


def sheet(repeated, mebibytes):
    """A workbook whose sheet holds so many MiB of these rows, or one copy of them."""

    def write(path):
        with zipfile.ZipFile(write_book(path, Data=[[1]])) as file:
            parts = {name: file.read(name) for name in file.namelist()}
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
            for name, data in parts.items():
                start, end, rest = data.partition(b"</sheetData>")
                with file.open(name, "w") as part:
                    block = repeated * (MIB // len(repeated))
                    part.writelines([start, *([block] * mebibytes or [repeated]) * bool(end)])
                    part.write(end + rest)

    return write


ROW, FAR = b"<row><c><v>1</v></c></row>", b'<row r="90000"><c r="ZZ90000"><v>1</v></c></row>'
TEXT = b"1,2\n" * 200
ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(50))
CASES = {  # the form, the file, and a part of the refusal
    "zipped table": ("points.csv", swelling(TEXT, TEXT, 5000), "256 MiB once unzipped"),
    "zipped table for an array": ("array.csv", swelling(TEXT, TEXT, 9000), "256 MiB once"),
    "zipped table for examples": ("examples.csv", swelling(TEXT, TEXT, 1500), "256 MiB once"),
    "zipped LIBSVM": ("examples.libsvm", swelling(b"", b"1 1:1.5\n", 3000), "2,048 MiB once"),
    "xz table": (
        "array.csv.xz",
        raw(lzma.compress(b"1" * MIB, preset=0) * 300),
        "256 MiB once unzipped",
    ),
    "zipped sheet": ("array.xlsx", sheet(ROW, 260), "256 MiB once unzipped"),
    "a far cell": ("array.xlsx", sheet(FAR, 0), "cells far from the table"),
    "zipped zeros": ("trajectories.npz", swelling(b"", b"\0", 9000), "is not the .npz"),
    "long table": ("bids.csv", holes(TEXT, 300), "256 MiB"),
    "long mesh": ("cloud.stl", holes(TEXT, 3000), "2,048 MiB"),
    "long layout": ("layout.gds", holes(b"\0\6\0\2", 3000), "2,048 MiB"),
    "long config": ("config.yaml", holes(TEXT, 5), "4 MiB"),
    "long clauses": ("clauses.wcnf", holes(TEXT, 17), "16 MiB"),
    "long vectors": ("words.vec", holes(TEXT, 3000), "2,048 MiB"),
    "long gradients": ("gradients.pt", holes(TEXT, 9000), "8,192 MiB"),
    "endless line": ("corpus.jsonl", swelling(b'{"text": "', b"a", 5000), "line over 256 MiB"),
    "deep JSON": ("corpus.jsonl", raw("[" * 10**5), "nested too deeply"),
    "cells in a line": ("points.csv", swelling(b"", b"1,", 100), "30,000,000 cells"),
    "cells by filling": ("bids.csv", raw("a," * 10**4 + "z\n" + "1\n" * 10**5), "30,000,000 cells"),
    "aliases": ("config.yaml", raw(ALIASES), "aliases expand"),
    "a loop of aliases": ("space.yaml", raw("factors: &a {x: *a}"), "aliases expand"),
    "deep YAML": ("config.yaml", raw("size: " + "[" * 10**4), "not valid YAML"),
    "huge NPY": ("array.npy", raw(header(10**5, 10**5)), "over the limit of 8,192 MiB"),
    "huge zipped NPY": ("array.npy.gz", swelling(header(10**10), b"\0", 9000), "over the limit"),
    "short NPY": ("array.npy", raw(header(7 * 10**8)), "is cut off"),
    "huge NPZ": ("array.npz", archive, "over the limit of 8,192 MiB"),
    "huge HDF5": ("array.h5", unwritten("x", 10**5, 10**5), "over the limit of 8,192 MiB"),
    "HDF5 past memory": ("array.h5", unwritten("x", 7 * 10**8), "does not fit in memory"),
    "huge frames": ("trajectories.h5", unwritten("tensor", 2, 2, 10**9), "limit"),
    "LIBSVM index": ("examples.libsvm", raw("1 99999999999:1\n"), "limit of 20,000,000"),
    "matrix side": (
        "matrix.mtx",
        raw("%%MatrixMarket matrix coordinate real general\n9999999999 1 0\n"),
        "declares",
    ),
    "goods": ("bids.txt", raw("goods 9999999999\nbids 1\n0 1 0 #\n"), "1 to 10,000"),
    "variables": ("clauses.wcnf", raw("p wcnf 9999999999 1\n1 1 0\n"), "limit of 1,000"),
    "runs": ("sheet-alone.csv", raw("t,y\n" + "1,2\n" * 5001), "5,000 rows"),
    "factors": ("sheet-alone.csv", raw("t," * 1500 + "y\n"), "1,020 columns"),
    "levels": ("space.yaml", raw("factors:\n a:\n" + " - x\n" * 300_000), "100,000 levels"),
    "assignment size": ("assignment.dat", raw("999999999\n1 2\n"), "from 1 to 5000"),
    "vertices": ("cloud.off", raw("OFF\n9999999999 0 0\n1 2 3\n"), "is cut off"),
    "density's pixels": ("density.png", png(60_000), "pixels"),
    "source's pixels": ("source.png", png(60_000), "pixels"),
    "polygons": ("layout.gds", nested(3, 1000), "limit of 2,000,000"),
    "records": (
        "triples.jsonl",
        swelling(b"", b'{"text": "a", "label": 1}\n', 30),
        "1,000,000 records",
    ),
    "long records": (
        "triples.jsonl",
        swelling(b"", b'{"text": "%b"}\n' % (b"a" * 10**5), 9000),
        "MiB",
    ),
    "training values": ("images.npy", raw(header(10**6, 32, 32)), "over the limit"),
    "album's pixels": ("album.png", png(60_000), "pixels"),
    "pairs": (
        "preferences.csv",
        raw("segment_a,segment_b,label\n" + "1,1,0\n" * 100_001),
        "100,000 pairs",
    ),
    "cell depth": ("layout.gds", nested(300, 1), "over 200 deep"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    root = tmp_path_factory.mktemp("limits")
    for case, (name, write, _) in CASES.items():
        (root / case).mkdir()
        write(root / case / name)
    subprocess.run([sys.executable, "-c", CAPPED, root], cwd=WORKFLOW, check=True, timeout=300)
    return root


@pytest.mark.xdist_group("limits")
@pytest.mark.parametrize("case", CASES)
def test_a_limit_refuses(case, refusals):
    assert CASES[case][2] in (refusals / case / "said").read_text()


MEASURED = """
import pathlib, resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
import pandas
from optatlas.formats.tables import read_table
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    start = time.process_time()
    try:
        read_table(path, max_rows=1_000_000, max_columns=10_000)
    except ValueError as error:
        grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
        print(time.process_time() - start, grown / 1024, error)
"""


def test_a_table_past_its_callers_limits_is_refused_at_once(tmp_path):
    swelling(b"a,b\n", b"1,2\n", 100)(tmp_path / "1.csv")
    swelling(b"a\tb\n", b'"one\ntwo"\t2\n', 200)(tmp_path / "2.csv")
    sheet(ROW, 40)(tmp_path / "3.xlsx")
    swelling(b"", b"1," * 20_000 + b"1\n", 50)(tmp_path / "4.csv")
    command = [sys.executable, "-c", MEASURED, tmp_path]
    lines = subprocess.check_output(command, text=True, cwd=WORKFLOW, timeout=120).splitlines()
    for line, limit in zip(lines, ["1,000,000 rows"] * 3 + ["10,000 columns"], strict=True):
        seconds, megabytes, message = line.split(" ", 2)
        assert limit in message
        assert float(seconds) < 2
        assert float(megabytes) < 300


def test_blank_lines_in_one_column_do_not_stall_the_reader(tmp_path):
    (path := tmp_path / "double-spaced.csv").write_text("yield\n" + "12\n\n" * 90 + "failed\n")
    assert read_table(path).text("yield") == [*["12"] * 90, "failed"]
