"""Samples as PNG images, and the contact sheet. No torch is loaded."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_TILE, _GAP, _CAPTION = 96, 10, 18
_INK, _ALERT = "#1d2733", "#d55e00"


def is_image(shape: Sequence[int]) -> bool:
    """Whether samples of this shape are [height, width] or [channels, height, width]."""
    return len(shape) in (2, 3)


def picture(sample: np.ndarray) -> Image.Image:
    """One sample, clipped to [-1, 1]. Of other than 3 or 4 channels the first is shown."""
    planes = np.rint((sample.reshape(-1, *sample.shape[-2:]).clip(-1, 1) + 1) * 127.5)
    pixels = planes[:3].transpose(1, 2, 0) if len(planes) in (3, 4) else planes[0]
    return Image.fromarray(pixels.astype(np.uint8))


def contact_sheet(
    plain: np.ndarray,
    corrected: np.ndarray,
    captions: Sequence[str],
    flagged: Sequence[bool],
    columns: int = 4,
) -> Image.Image:
    """Rows of triples: plain, corrected, and their difference stretched to its own range."""
    height, width = plain.shape[-2:]
    zoom = _TILE / max(height, width)
    zoom = math.ceil(zoom) if zoom > 1 else min(1, 2 * zoom)
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    cell = max(3 * (size[0] + 2), 3 * _TILE) + _GAP, size[1] + _CAPTION + _GAP
    columns = min(columns, len(plain))
    whole = columns * cell[0] + _GAP, math.ceil(len(plain) / columns) * cell[1] + _GAP
    sheet, font = Image.new("RGB", whole, "white"), ImageFont.load_default(13)
    pen = ImageDraw.Draw(sheet)
    for i, (before, after) in enumerate(zip(plain, corrected, strict=True)):
        left, top = _GAP + i % columns * cell[0], _GAP + i // columns * cell[1]
        pen.text((left, top), captions[i], _ALERT if flagged[i] else _INK, font)
        change = (after - before) / max(np.abs(after - before).max(), 1e-6)
        for place, tile in enumerate((before, after, change)):
            shown = picture(tile).resize(size, Image.Resampling.NEAREST if zoom >= 1 else None)
            sheet.paste(shown, (left + place * (size[0] + 2), top + _CAPTION))
    return sheet
