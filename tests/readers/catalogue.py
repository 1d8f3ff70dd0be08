"""Every reader of users' files, with a small sample of each form that it takes."""

import bz2
import gzip
import io
import json
import lzma
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import h5py
import hdf5storage
import numpy as np
from scipy import io as scipy_io
from scipy import sparse

from optatlas.formats.functions import load_function
from optatlas.pipeline.layout import WORKFLOW
from tests.readers.books import write_book

EXAMPLES = WORKFLOW / "config/examples"
MATRIX = np.random.default_rng(0).random((12, 3)).round(3)
WAVES = np.random.default_rng(1).random((3, 4, 8)).astype(np.float32)


@dataclass(frozen=True)
class Form:
    name: str
    """The sample's file name, after the reader's."""
    read: Callable
    write: Callable
    sealed: bool = False
    """Whether it states its own length, so that a cut-off copy must never read differently."""

    def sample(self, folder):
        self.write(path := folder / self.name)
        return path


def reader(target, /, *arguments, **keys):
    return lambda path: load_function(f"optatlas.{target}")(path, *arguments, **keys)


def example(name):
    return partial(shutil.copy, EXAMPLES / name)


def text(content):
    return lambda path: path.write_text(content)


def zipped(write, compress=gzip.compress):
    def both(path):
        write(plain := path.with_suffix(""))
        path.write_bytes(compress(plain.read_bytes()))

    return both


def npy(array):
    return partial(np.save, arr=array)


def npz(**arrays):
    return partial(np.savez_compressed, **arrays)


def hdf5(arrays):
    def write(path):
        with h5py.File(path, "w") as file:
            file.update(arrays)

    return write


def mat(**arrays):
    return partial(scipy_io.savemat, mdict=arrays)


def picture(path):
    from PIL import Image

    Image.fromarray((np.add.outer(range(16), range(16)) * 8).astype(np.uint8)).save(path)


def mesh(**options):
    return lambda path: import_module("trimesh").creation.box((1, 2, 3)).export(path, **options)


def layout(path):
    import gdstk

    library = gdstk.Library()
    unit = library.new_cell("UNIT").add(gdstk.rectangle((0, 0), (0.07, 0.4), 1))
    top = library.new_cell("TOP").add(gdstk.Reference(unit, columns=3, spacing=(0.2, 0)))
    top.add(gdstk.FlexPath([(0, 0.6), (0.5, 0.6), (0.5, 0.9)], 0.08, layer=1, simple_path=True))
    library.write_oas(path) if path.suffix == ".oas" else library.write_gds(path)


def tensors(path):
    import torch
    from safetensors.torch import save_file

    content = {"attention.weight": torch.tensor(MATRIX), "norm.bias": torch.ones(3)}
    (save_file if path.suffix == ".safetensors" else torch.save)(content, path)


def sinogram(path):
    import_module("tifffile").imwrite(
        path, np.loadtxt(EXAMPLES / "reg_sgd/counts.csv", "f4", delimiter=",")
    )


def pages(path):
    with import_module("tifffile").TiffWriter(path) as file:
        for frame in WAVES:
            file.write(frame, metadata=None)


def trajectories(path, **keys):
    from optatlas.emulators.settings import Reading
    from optatlas.emulators.trajectories import open_trajectories

    with open_trajectories(path, Reading(**keys)) as data:
        data.check_finite(range(data.shape[0]), "repair them")
        return data.load()


def documents(path):
    return "".join(reader("formats.documents:read_documents")([path]))


def trace(path):
    from optatlas.training.mecefo.plans import Layout

    return reader("training.mecefo.traces:read_trace", Layout(2, 2, 2, 2))(path)


def config(path):
    from optatlas.formats.yamlfile import read_yaml
    from optatlas.pipeline.config import load_config
    from optatlas.pipeline.values import Places

    return load_config({"benchmarks": []} | read_yaml(path), Places([EXAMPLES]))


def triples(path):
    from optatlas.training.cdro.reading import find_task, read_groups, read_rows
    from optatlas.training.cdro.settings import Columns, Prompting

    return read_groups(table := read_rows(path), find_task([table], Columns(), Prompting()))


def first_lines(name, count):
    return text("".join((EXAMPLES / name).read_text().splitlines(keepends=True)[:count]))


def album(path):
    """A folder of the picture at ``path`` and eight good ones."""
    (folder := path.with_name(f"{path.suffix[1:]}s")).mkdir(exist_ok=True)
    for number in range(8):
        (folder / f"{number}.pgm").write_bytes(b"P5 16 16 255 " + bytes([number]) * 256)
    shutil.copy(path, folder)
    return training_data(folder)


def preferences(path):
    from optatlas.bilevel.records import Log, read_preferences

    log = Log(np.c_[MATRIX, np.zeros(12)], np.arange(12.0), {"1": (0, 12)}, ["x", "v"], ["a"])
    return read_preferences(path, log, 3)


def saved_policy(path):
    from optatlas.bilevel.models import Policy, Scales

    scales = Scales.of(MATRIX, -np.ones(1), np.ones(1))
    shapes = (3, 4), (4,), (4, 1), (3, 1), (1,)
    Policy("neural", scales, [np.ones(shape, "f4") for shape in shapes]).save(path)


def actions(path):
    from optatlas.bilevel.models import Policy

    return Policy.load(path)(MATRIX)


def table_of(array):
    np.savetxt(stream := io.StringIO(), array, "%g", ",")
    return text(stream.getvalue())


array, matrix = reader("formats.arrays:read_array"), reader("formats.matrices:read_matrix")
examples, bids = reader("formats.libsvm:read_examples"), reader("auctions.bid_files:read_bids")
clouds, scan = (
    reader("extent.cloud_files:read_clouds"),
    reader("firstorder.inverse.scans:read_scan"),
)
drawing = reader("lithography.layout_files:read_layout")
gradients = reader("formats.gradients:read_gradients")
named = reader("firstorder.assignment.files:read_named")
training_data, log = reader("diffusion.data_files:read_data"), reader("bilevel.records:read_log")
FORMS = [
    Form("array.npy", array, npy(MATRIX), True),
    Form("array.npy.gz", array, zipped(npy(MATRIX)), True),
    Form("array.npz", array, npz(x=MATRIX), True),
    Form("array.mat", array, mat(x=MATRIX), True),
    Form("array.h5", array, hdf5({"x": MATRIX}), True),
    Form("array.csv", array, table_of(MATRIX)),
    Form("array.csv.bz2", array, zipped(table_of(MATRIX), bz2.compress), True),
    Form("array.csv.xz", array, zipped(table_of(MATRIX), lzma.compress), True),
    *(
        Form(f"array.{kind}", array, partial(write_book, Data=MATRIX.tolist()), True)
        for kind in ("xlsx", "xls", "ods")
    ),
    Form("array-7.3.mat", array, lambda path: hdf5storage.savemat(str(path), {"x": MATRIX}), True),
    Form("matrix.mtx", matrix, partial(scipy_io.mmwrite, a=sparse.coo_array(MATRIX))),
    Form("matrix.npz", matrix, partial(sparse.save_npz, matrix=sparse.csr_array(MATRIX)), True),
    Form("matrix.mat", matrix, mat(a=sparse.csc_array(MATRIX)), True),
    Form("examples.libsvm", examples, example("error_feedback/sites.libsvm")),
    Form("examples.csv", examples, example("online_to_batch/parts.csv")),
    Form("points.csv", reader("formats.points:read_points"), example("semidiscrete_ot/depots.csv")),
    Form(
        "corpus.jsonl",
        documents,
        text('{"text": "one"}\n{"messages": [{"role": "a", "content": "b"}]}\n'),
    ),
    Form("corpus.json", documents, text(json.dumps([{"text": "one"}, "two"], indent=1)), True),
    Form("corpus.csv", documents, text('id,text\n1,"one, two"\n2,three\n')),
    Form("gradients.pt", gradients, tensors, True),
    Form("gradients.safetensors", gradients, tensors, True),
    Form("gradients.npz", gradients, npz(a=MATRIX, b=WAVES), True),
    Form("config.yaml", config, example("semidiscrete_ot.yaml")),
    Form("bids.txt", bids, text("goods 3\nbids 2\ndummy 1\n0 4.5 0 1 3 #\n1 2 2 3 #\n"), True),
    Form("bids.csv", bids, text("bidder,value,items\nAsh,4.5,a;b\nAsh,2,c\nOak,3,b\n")),
    Form("bids.npy", bids, npy(MATRIX), True),
    Form(
        "sheet.csv",
        reader("bayesopt.sheets:read_sheet", space=EXAMPLES / "gp_ucb/space.yaml"),
        example("gp_ucb/runs.csv"),
    ),
    Form(
        "sheet-alone.csv",
        reader("bayesopt.sheets:read_sheet", target="y"),
        text("t,kind,y\n1.5,a,3\n2,b,\n3,a,failed\n4,b,2\n"),
    ),
    Form("space.yaml", reader("bayesopt.sheets:read_space"), example("heat_kernels/space.yaml")),
    Form("recipes.yaml", reader("bayesopt.sheets:read_space"), example("gp_ucb/recipes.yaml")),
    Form(
        "ligands.csv",
        reader("bayesopt.space_files:read_descriptors", factor="ligand"),
        text("ligand,angle,kind\nA,145,x\nB,170.5,y\nC,,x\nD,182,y\n"),
    ),
    Form("ranges.yaml", reader("bayesopt.sheets:read_space"), example("gp_ucb/space.yaml")),
    Form(
        "clauses.wcnf",
        reader("bayesopt.wcnf:read_wcnf"),
        text("p wcnf 3 3 9\n9 1 2 0\n4 -1 3 0\n2 -3 0\n"),
        True,
    ),
    Form("trajectories.npz", partial(trajectories, axes="STX"), npz(u=WAVES, dt=0.1), True),
    Form(
        "trajectories.h5",
        trajectories,
        hdf5({"tensor": WAVES, "t-coordinate": np.arange(4.0)}),
        True,
    ),
    Form("cloud.csv", clouds, example("extent/bore.csv")),
    Form("cloud.ply", clouds, mesh(), True),
    Form("cloud-text.ply", clouds, mesh(encoding="ascii")),
    Form("cloud.off", clouds, mesh()),
    Form("cloud.obj", clouds, mesh()),
    Form("cloud.stl", clouds, mesh(), True),
    Form("cloud.glb", clouds, mesh(), True),
    Form(
        "assignment.dat",
        reader("firstorder.assignment.files:read_instance"),
        text("3\n0 1 2\n1 0 3\n2 3 0\n\n0 4 5\n4 0 6\n5 6 0\n"),
        True,
    ),
    Form("flows.csv", named, example("dc_frank_wolfe/trips.csv")),
    Form("distances.csv", named, example("dc_frank_wolfe/metres.csv")),
    Form(
        "words.vec",
        reader("firstorder.dc.embeddings:read_vectors"),
        text("2 2\nash 1 2\noak 3 4\n"),
        True,
    ),
    Form(
        "pca.csv",
        reader("firstorder.decrease.files:read_pca"),
        example("online_to_batch/parts.csv"),
    ),
    Form("scan.csv", scan, example("reg_sgd/counts.csv")),
    Form("scan.tif", scan, sinogram, True),
    Form("stack.tif", reader("firstorder.inverse.scan_files:read_slice"), pages, True),
    Form("layout.glp", drawing, example("lithography/wires.glp"), True),
    Form("layout.gds", drawing, layout, True),
    Form("layout.oas", drawing, layout, True),
    Form(
        "kernels.npz",
        reader("lithography.kernel_files:read_kernels"),
        npz(
            **{
                f"{plane}_{part}": np.ones(shape)
                for plane in ("focus", "defocus")
                for part, shape in (("kernels", (2, 3, 3)), ("scales", 2))
            }
        ),
        True,
    ),
    Form("source.png", reader("lithography.kernel_files:read_source"), picture, True),
    Form("density.png", reader("transport.source_files:read_density"), picture, True),
    Form("density.jpg", reader("transport.source_files:read_density"), picture, True),
    Form("trace.csv", trace, example("mecefo/outage.csv")),
    Form(
        "trace.jsonl",
        trace,
        text(
            '{"step": 2, "rank": 1, "event": "fail"}\n{"step": 4, "rank": 1, "event": "recover"}\n'
        ),
    ),
    Form("triples.jsonl", triples, first_lines("cdro/reviews.jsonl", 8)),
    Form("triples.csv", triples, first_lines("cdro/shifted.csv", 12)),
    Form("vectors.csv", training_data, table_of(MATRIX)),
    Form("images.npy", training_data, npy(np.tile(WAVES, (3, 1, 1))), True),
    Form("album.png", album, picture, True),
    Form("album.tif", album, picture, True),
    Form("album.gif", album, picture, True),
    Form(
        "verdicts.csv",
        reader("diffusion.labels:read_labels"),
        text("seed,hallucinated\n0,yes\n1,\n2,0\n"),
    ),
    Form("episodes.csv", log, first_lines("bilevel_rl/trajectories.csv", 12)),
    Form(
        "episodes.npz",
        log,
        npz(episode=np.arange(12) // 6, t=np.arange(12), obs=MATRIX, act=MATRIX[:, 0]),
        True,
    ),
    Form(
        "preferences.csv",
        preferences,
        text("segment_a,segment_b,label\n1@0..2,1@5,b\n1@3,1@9..11,0.5\n"),
    ),
    Form("policy.safetensors", actions, saved_policy, True),
]
