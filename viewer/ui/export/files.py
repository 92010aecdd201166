"""The kinds of file that a figure can become."""

from collections.abc import Callable
from functools import partial

from viewer.charts.figure import as_csv
from viewer.ui.export.charts import ChartsDrawing
from viewer.ui.export.output import Canvas, Drawing, as_image, pdf_bytes, png_bytes, svg_bytes


def prepare(drawing: Drawing, canvas: Canvas, suffix: str) -> Callable[[], bytes]:
    """Draw now, on the GUI thread. What is returned does the slow encoding, and is safe in any thread."""
    if suffix == ".csv" and isinstance(drawing, ChartsDrawing):
        return partial(as_csv, drawing.figure)
    if suffix in (".svg", ".pdf"):
        return partial(bytes, (svg_bytes if suffix == ".svg" else pdf_bytes)(drawing, canvas))
    return partial(png_bytes, as_image(drawing, canvas))
