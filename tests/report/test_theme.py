import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader

from optatlas.report.theme import Gallery
from optatlas.studies.shared.campaigns.charts import best_so_far
from optatlas.studies.shared.campaigns.comparison import RELOCATED


def test_nothing_is_cut_off_at_a_figures_edge(tmp_path):
    with Gallery(tmp_path, {}).figure("maps", "Three maps.", 1, 3, size=(4, 4)) as panels:
        for axes in panels:
            axes.set(title="Title", xlim=(7000, 8000), ylim=(25000, 26000), aspect="equal")
        panels[0].text(-0.9, 1.3, "far out $", transform=panels[0].transAxes)
    pixels = np.asarray(Image.open(tmp_path / "figures/maps.png").convert("L"))
    assert min(pixels[[0, -1]].min(), pixels[:, [0, -1]].min()) == 255
    assert pixels.min() < 100


@pytest.mark.parametrize(("size", "inches"), [((4, 3), 3.25), ((9.6, 3), 6.75)])
def test_a_pdf_fits_a_paper(size, inches, tmp_path):
    with Gallery(tmp_path, {}).figure("line", "A line.", size=size) as (axes,):
        axes.set_title("Error ξ")
    (page,) = PdfReader(tmp_path / "figures/line.pdf").pages
    assert page.mediabox.width == pytest.approx(72 * inches)
    assert "Error ξ" in page.extract_text()
    for font in page["/Resources"]["/Font"].values():
        assert "/FontFile2" in font["/DescendantFonts"][0]["/FontDescriptor"]


def test_a_relocated_search_is_drawn_without_its_twin(tmp_path):
    rows = {"problem": "labs" + RELOCATED, "method": "heat", "metric": "lowest", "x": [1, 2]}
    curves = pd.DataFrame(rows | {"value": [2.0, 1.0]})
    best_so_far(Gallery(tmp_path, {}), curves, "alone", [rows["problem"]])
    assert Image.open(tmp_path / "figures/alone.png").width > 400
