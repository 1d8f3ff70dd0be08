"""The one plot theme, and the gallery that saves a result's figures."""

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from fontTools import subset
from matplotlib import ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from pypdf import PdfWriter
from pypdf.generic import RectangleObject, StreamObject

from optatlas.core.files import write_json

COLUMN_INCHES, PAGE_INCHES, _WIDEST_IN_COLUMN = 3.25, 6.75, 5.0
INK, MUTED = "#1d2733", "#66727f"
COLOURS = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7b5ea7",
    "#8c6d31", "#b5b82e", "#a6cfa0", "#882255", "#4d4d4d", "#17becf", "#f4a6a0",
)  # fmt: skip


def use_theme() -> None:
    """Set matplotlib's defaults."""
    mpl.use("agg")
    sns.set_theme(
        context="notebook",
        style="whitegrid",
        palette=list(COLOURS),
        font="DejaVu Sans",
        font_scale=0.9,
        rc={
            "text.parse_math": False,  # a user's label may hold dollar signs
            "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
            "text.color": INK,
            "axes.labelcolor": INK,
            "axes.edgecolor": "#c5ccd3",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlelocation": "left",
            "axes.titleweight": "bold",
            "grid.color": "#e6eaee",
            "legend.frameon": False,
            "image.cmap": "viridis",
        },
    )


class Gallery:
    """The figures of one result. The first that is drawn goes on its card.

    Args:
        folder: The step's public folder.
        labels: Method names to labels, in the registry's order, which fixes their colours.
    """

    def __init__(self, folder: Path, labels: Mapping[str, str]) -> None:
        use_theme()
        self.folder, self.labels = folder, dict(labels)
        self.palette = {label: COLOURS[i % len(COLOURS)] for i, label in enumerate(labels.values())}
        self._captions: dict[str, str] = {}

    def label(self, method: str) -> str:
        """A method's name for people."""
        return self.labels.get(method, method)

    def colour(self, method: str) -> str:
        """A method's colour; grey for a reference that is not in the registry."""
        return self.palette.get(self.label(method), MUTED)

    def order(self, methods: Iterable[str]) -> list[str]:
        """The labels of these methods, in the registry's order."""
        present = dict.fromkeys(map(self.label, methods))
        return [label for label in dict.fromkeys([*self.palette, *present]) if label in present]

    def by_method(self, table: pd.DataFrame) -> dict[str, Any]:
        """Arguments that make a seaborn plot of ``table`` label and colour its methods."""
        order = self.order(table["method"])
        labels = pd.Categorical(table["method"].map(self.label), order)
        palette = {label: self.palette.get(label, MUTED) for label in order}
        return {"data": table.assign(method=labels), "hue": "method", "palette": palette}

    @contextmanager
    def figure(
        self,
        name: str,
        caption: str,
        rows: int = 1,
        columns: int = 1,
        *,
        size: tuple[float, float] = (6.4, 4.0),
        **subplots: Any,
    ) -> Iterator[list[Any]]:
        """Yield a flat list of axes, each ``size`` inches, then save them as PNG and PDF."""
        figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=130, layout="constrained")
        FigureCanvasAgg(figure)  # one renderer, whose measurements of text are kept
        yield list(figure.subplots(rows, columns, squeeze=False, **subplots).flat)
        for axes in figure.axes:
            _plain_log_labels(axes)
        target = self.folder / "figures"
        target.mkdir(parents=True, exist_ok=True)
        area = _lay_out(figure)
        figure.savefig(target / f"{name}.png", bbox_inches=area)
        _save_pdf(figure, area, target / f"{name}.pdf")
        self._captions[name] = caption
        write_json(self.folder / "captions.json", {"figures": self._captions})


def _save_pdf(figure: Figure, area: Bbox, path: Path) -> None:
    """Save at the width of a paper's column, or of its page if the text would get too small."""
    drawn = io.BytesIO()
    with _bare_fonts():
        figure.savefig(drawn, format="pdf", bbox_inches=area, metadata={"CreationDate": None})
    inches = COLUMN_INCHES if area.width <= _WIDEST_IN_COLUMN else PAGE_INCHES
    scaled = PdfWriter(clone_from=drawn)
    page = scaled.pages[0]
    content = StreamObject()  # scale_by would parse every stroke of the drawing
    scale = inches / area.width
    strokes = cast("StreamObject", page["/Contents"]).get_data()
    content.set_data(f"{scale:f} 0 0 {scale:f} 0 0 cm\n".encode() + strokes)
    page.replace_contents(content.flate_encode())
    page.mediabox = RectangleObject((0, 0, 72 * inches, 72 * scale * area.height))
    scaled.write(path)


@contextmanager
def _bare_fonts() -> Iterator[None]:
    """Embed fonts without their tables for placing glyphs. A PDF has its glyphs placed already,
    and cutting those tables down is most of the time that saving one takes."""
    options = subset.Options
    unused = [*options().drop_tables, "GDEF", "GPOS", "GSUB", "MATH", "kern"]
    subset.Options = lambda **given: options(drop_tables=list(unused), **given)
    try:
        yield
    finally:
        subset.Options = options


def _lay_out(figure: Figure) -> Bbox:
    """Place the axes once, which is the slow part of saving, and return the area to save. Titles
    of axes with a fixed aspect can end up beyond the figure's edge."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    return Bbox.union([figure.bbox_inches, figure.get_tightbbox().padded(0.02)])


def _plain_log_labels(axes: Any) -> None:
    """Log axes label their ticks in mathtext, which the theme turns off."""
    for axis in (axes.xaxis, axes.yaxis):
        if isinstance(axis.get_major_formatter(), ticker.LogFormatter):
            axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
            low, high = sorted(axis.get_view_interval())
            decades = sum(low <= tick <= high for tick in axis.get_majorticklocs())
            narrow = axis.get_scale() == "log" and (high < 20 * low or decades < 2)
            if narrow:
                axis.set_minor_locator(ticker.LogLocator(subs=(2, 3, 5)))
            minor = ticker.StrMethodFormatter("{x:g}") if narrow else ticker.NullFormatter()
            axis.set_minor_formatter(minor)
