import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from optatlas.core.errors import InputError
from optatlas.diffusion.data_files import read_data
from optatlas.diffusion.functions import load_denoiser, load_labeller
from optatlas.diffusion.labels import read_labels
from optatlas.diffusion.model import Model
from optatlas.diffusion.pictures import picture

SPELLINGS = {True: ["1", "1.0", "TRUE", "Yes"], False: ["0", "0.0", "false", "no"]}
PIXELS = np.random.default_rng(0).integers(0, 256, (8, 6, 10, 3), dtype=np.uint8)
PIXELS[0, 0, :2] = [[0] * 3, [255] * 3]


@settings(max_examples=20)
@given(
    st.dictionaries(st.integers(0, 2**32 - 1), st.booleans(), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(0, 3),
)
def test_labels_read_alike_however_saved(tmp_path, labels, mark, encoding, style):
    lines = [f"{seed}{mark}{SPELLINGS[bad][style]}" for seed, bad in labels.items()]
    (tmp_path / "l.csv").write_text("\r\n".join([f"Seed{mark} Hallucinated", *lines]), encoding)
    found = read_labels(tmp_path / "l.csv")
    assert dict(zip(found.seeds, found.hallucinated, strict=True)) == labels


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed,bad\n0,1", "no column 'hallucinated'"),
        ("id,hallucinated\n0,1", "no column 'seed'"),
        ("seed,hallucinated\n0,1\n1,maybe", "row 3, column 'hallucinated': 'maybe' is not one of"),
        ("seed,hallucinated\n0,2", "'2' is not one of"),
        ("seed,hallucinated\n0.5,1", "0.5 is no seed"),
        ("seed,hallucinated\n0,1\n0,0", "labelled both ways"),
        ("seed,hallucinated\n0,\n1,", "labels no sample"),
        ("seed,hallucinated\n0,1\n4,0", "row 3, column 'seed': 4 is not among the samples"),
    ],
)
def test_bad_labels_are_named(text, message, tmp_path):
    (tmp_path / "l.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path / "l.csv").positions(0, 4)


def test_a_table_gives_its_numeric_columns(tmp_path):
    path = tmp_path / "v.csv"
    path.write_text("id;x;y;depth;site\n" + "".join(f"{i};{i},5;2;{-i};a\n" for i in range(8)))
    assert read_data(path).values[3].tolist() == [3.5, 2, -3]
    assert read_data(path, ["Depth"]).names == ["depth"]
    with pytest.raises(InputError, match="no column 'dept'; did you mean 'depth'"):
        read_data(path, ["dept"])
    with pytest.raises(InputError, match="all its examples are the same"):
        read_data(path, ["y"])


def test_images_read_alike_from_a_folder_and_from_arrays(tmp_path):
    (tmp_path / "set/deep").mkdir(parents=True)
    for i, image in enumerate(PIXELS):
        Image.fromarray(image).save(tmp_path / f"set/deep/{i}.{['PNG', 'bmp', 'tif'][i % 3]}")
    (tmp_path / "set/._0.png").write_text("a resource fork")
    np.save(tmp_path / "last.npy", PIXELS)
    np.savez(tmp_path / "first.npz", images=PIXELS.transpose(0, 3, 1, 2) / 255)
    for name in ("set", "last.npy", "first.npz"):
        assert np.array_equal([picture(x) for x in read_data(tmp_path / name).values], PIXELS)
    assert read_data(tmp_path / "set", resolution=5).values.shape == (8, 3, 3, 5)
    (tmp_path / "set/cut.jpg").write_text("no image")
    with pytest.raises(InputError, match=r"cut\.jpg: cannot be read as an image"):
        read_data(tmp_path / "set")


def test_grey_images_of_every_kind_stay_grey_and_upright(tmp_path):
    grey = PIXELS[0, ..., 0]
    image, exif = Image.fromarray(grey), Image.Exif()
    exif[0x0112] = 6
    for mode in ("L", "LA", "P", "RGB", "RGBA"):
        image.convert(mode).save(tmp_path / f"{mode}.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    image.rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    Image.new("RGBA", (30, 30)).save(tmp_path / "vacant.png")
    *same, vacant = read_data(tmp_path).values
    assert np.array_equal([picture(x) for x in same], [grey] * 7)
    assert vacant == pytest.approx(np.ones((1, 6, 10)))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.eye(3), "has 3 examples"),
        (np.ones((9, 5, 5, 5)), "has shape"),
        (np.full((9, 2), np.nan), "has nan"),
        (np.array([{}] * 9), "object"),
    ],
)
def test_bad_arrays_are_named(array, message, tmp_path):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read_data(tmp_path / "a.npy")
    with pytest.raises(InputError, match="neither a diffusers model"):
        read_data(tmp_path)


def test_a_users_functions_are_checked(tmp_path):
    (file := tmp_path / "own.py").write_text(
        "def good(x, sigma): return x / (1 + sigma**2)\n"
        "def frozen(x, sigma): return x.detach()\n"
        "def narrow(x, sigma): return x[:, :1]\n"
        "def for_numpy(x): return x.astype(float).max(axis=1) > 0\n"
        "def counts(x): return [2] * len(x)\n"
        "def one(x): return True\n"
    )
    faults = [
        ("good", None, "set shape"),
        ("frozen", (2,), "differentiate"),
        ("narrow", (2,), "agree"),
    ]
    for name, shape, message in faults:
        with pytest.raises(InputError, match=message):
            load_denoiser(f"{file}:{name}", shape)
    model, x = Model(None, (2,), units=(1.0, -5.0)), np.array([[1.0, 9.0], [1.0, 2.0]])
    assert load_labeller(f"{file}:for_numpy", model)(x).tolist() == [True, False]
    for name, message in (("counts", "the label 2"), ("one", "one label for each of 2")):
        with pytest.raises(InputError, match=message):
            load_labeller(f"{file}:{name}", model)(x)
