"""A drawing to an image or to a file's bytes."""

from dataclasses import dataclass
from typing import Protocol

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QRect, QSize, QSizeF
from PySide6.QtGui import QColor, QImage, QImageWriter, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from viewer.ui.theme import Theme

_SCREEN_DPI = 96
_INCHES_PER_METRE = 1 / 0.0254
# What a PDF page is divided into. Qt rounds text positions to these.
_PDF_DPI = 1200


@dataclass(frozen=True)
class Canvas:
    """The size in pixels. `dpi` gives the printed size, and so how large text and lines are."""

    width: int
    height: int
    dpi: int
    theme: Theme


class Drawing(Protocol):
    def scale_for(self, canvas: Canvas, wanted: float) -> float:
        """Pixels per logical pixel: `wanted`, or less if the content would not fit."""

    def paint(self, painter: QPainter, size: QSize, theme: Theme, density: float) -> None:
        """`size` is in logical pixels."""


def as_image(drawing: Drawing, canvas: Canvas, shrink: float = 1.0) -> QImage:
    """`shrink` gives the same layout with fewer pixels, for a preview."""
    image = QImage(
        max(round(canvas.width * shrink), 1),
        max(round(canvas.height * shrink), 1),
        QImage.Format.Format_RGB32,
    )
    if image.isNull():
        raise MemoryError(f"no room for an image of {canvas.width} x {canvas.height}")
    with QPainter(image) as painter:
        _paint(painter, drawing, canvas, shrink)
    # Only now, since Qt would scale the axes' text by it.
    image.setDotsPerMeterX(round(canvas.dpi * _INCHES_PER_METRE))
    image.setDotsPerMeterY(image.dotsPerMeterX())
    return image


def png_bytes(image: QImage) -> bytes:
    """Safe in any thread."""
    buffer = _open_buffer()
    writer = QImageWriter(buffer, b"png")
    if not writer.write(image):
        raise OSError(writer.errorString())
    return bytes(buffer.data().data())


def svg_bytes(drawing: Drawing, canvas: Canvas) -> bytes:
    buffer, generator = _open_buffer(), QSvgGenerator()
    generator.setOutputDevice(buffer)
    generator.setResolution(_SCREEN_DPI)
    generator.setSize(QSize(canvas.width, canvas.height) * (_SCREEN_DPI / canvas.dpi))
    generator.setViewBox(QRect(0, 0, canvas.width, canvas.height))
    generator.setTitle("Runview figure")
    with QPainter(generator) as painter:
        _paint(painter, drawing, canvas, 1.0)
    return bytes(buffer.data().data())


def pdf_bytes(drawing: Drawing, canvas: Canvas) -> bytes:
    buffer = _open_buffer()
    writer = QPdfWriter(buffer)
    writer.setCreator("Runview")
    writer.setResolution(_PDF_DPI)
    inches = QSizeF(canvas.width, canvas.height) / canvas.dpi
    writer.setPageSize(QPageSize(inches, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        painter.scale(_PDF_DPI / canvas.dpi, _PDF_DPI / canvas.dpi)
        _paint(painter, drawing, canvas, 1.0)
    return bytes(buffer.data().data())


def _paint(painter: QPainter, drawing: Drawing, canvas: Canvas, shrink: float) -> None:
    scale = drawing.scale_for(canvas, canvas.dpi / _SCREEN_DPI)
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
    painter.fillRect(-2, -2, canvas.width + 4, canvas.height + 4, QColor(canvas.theme.surface))
    painter.scale(scale * shrink, scale * shrink)
    drawing.paint(
        painter, QSize(int(canvas.width / scale), int(canvas.height / scale)), canvas.theme, scale * shrink
    )


def _open_buffer() -> QBuffer:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    return buffer
