"""Tables for a paper, in booktabs style."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from pylatexenc.latexencode import UnicodeToLatexEncoder

from optatlas.core.files import write_text
from optatlas.report.wording import number

_ENCODER = UnicodeToLatexEncoder(replacement_latex_protection="braces", unknown_char_warning=False)


def escape(text: object) -> str:
    """Text that LaTeX prints as it is. The braces keep ``[`` and ``*`` from the row before."""
    encoded: str = _ENCODER.unicode_to_latex(" ".join(str(text).split()))
    # These would become dashes, or join the sign before them.
    encoded = re.sub("-(?=-)", "-{}", encoded).replace("|", r"{\textbar}").replace("`", "{}`")
    return f"{{{encoded}}}" if encoded.startswith(("[", "*")) else encoded


def figure(value: float, low: float = math.nan, high: float = math.nan) -> str:
    """A number in mathematics, with its interval if it has one."""
    if math.isnan(value):
        return "--"
    has_interval = math.isfinite(low) and number(low) != number(high)
    return f"${_math(value)}$" + (f" $[{_math(low)}, {_math(high)}]$" if has_interval else "")


def _math(value: float) -> str:
    digits, _, power = number(value).replace(",", "{,}").replace("∞", r"\infty").partition("e")
    return digits + (rf" \times 10^{{{int(power)}}}" if power else "")


def write_latex(
    path: Path, texts: pd.DataFrame, figures: Mapping[str, Sequence[str]], note: str
) -> None:
    """Write a ``tabular`` of these columns of text, then these columns made by :func:`figure`."""
    header = [*map(escape, texts.columns), *map(escape, figures)]
    columns = [*(map(escape, column) for _, column in texts.items()), *figures.values()]
    rows = [" & ".join(cells) + r" \\" for cells in (header, *zip(*columns, strict=True))]
    align = "l" * texts.shape[1] + "r" * len(figures)
    lines = [rf"% Needs \usepackage{{booktabs}}. {note}", rf"\begin{{tabular}}{{{align}}}"]
    lines += [r"\toprule", rows[0], r"\midrule", *rows[1:], r"\bottomrule", r"\end{tabular}", ""]
    write_text(path, "\n".join(lines))
