"""The kinds of file that a figure can become."""

from viewer.charts.figure import as_csv
from viewer.ui.export.charts import ChartsDrawing
from viewer.ui.export.output import Canvas, Drawing, as_image, pdf_bytes, png_bytes, svg_bytes


def encoded(drawing: Drawing, canvas: Canvas, suffix: str) -> bytes:
    if suffix == ".csv" and isinstance(drawing, ChartsDrawing):
        return as_csv(drawing.figure)
    if suffix in (".svg", ".pdf"):
        return (svg_bytes if suffix == ".svg" else pdf_bytes)(drawing, canvas)
    return png_bytes(as_image(drawing, canvas))
