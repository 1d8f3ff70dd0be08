import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader

from optatlas.report.theme import Gallery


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
