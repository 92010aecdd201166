"""Draws the icon in the sizes and formats that the three platforms want."""

import struct
from pathlib import Path

from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

LINUX_SIZES = (16, 24, 32, 48, 64, 128, 256, 512)
_WINDOWS_SIZES = (16, 24, 32, 48, 64, 256)
_MACOS_SIZES = {b"ic11": 32, b"ic12": 64, b"ic07": 128, b"ic08": 256, b"ic09": 512, b"ic10": 1024}


def draw(svg: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pngs = {size: _png(svg, size, folder / f"{size}.png") for size in (*LINUX_SIZES, 1024)}
    # Both formats are a list of PNG files.
    parts = b"".join(kind + struct.pack(">I", 8 + len(pngs[n])) + pngs[n] for kind, n in _MACOS_SIZES.items())
    (folder / "runview.icns").write_bytes(b"icns" + struct.pack(">I", 8 + len(parts)) + parts)
    index, images = struct.pack("<3H", 0, 1, len(_WINDOWS_SIZES)), b""
    for size in _WINDOWS_SIZES:
        offset = 6 + 16 * len(_WINDOWS_SIZES) + len(images)
        index += struct.pack("<4B2H2I", size % 256, size % 256, 0, 0, 1, 32, len(pngs[size]), offset)
        images += pngs[size]
    (folder / "runview.ico").write_bytes(index + images)


def _png(svg: Path, size: int, file: Path) -> bytes:
    image = QImage(size, size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(svg)).render(painter)
    image.save(str(file))
    return file.read_bytes()
