"""Judging pictures by where their colours are."""

import numpy as np
from PySide6.QtGui import QColor, QImage


def pixels_of(image):
    """Rows, columns, and red, green and blue."""
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(float)


def strength(pixels, colour, background="#ffffff"):
    """How much of `colour` lies over the background in each pixel. 0 for any other hue, and for greys."""
    front, back = (np.array(QColor(each).getRgb()[:3], dtype=float) for each in (colour, background))
    offset, direction = pixels - back, front - back
    share = offset @ direction / (direction @ direction)
    # Curves cross the grid's pale lines.
    error = np.abs(offset - share[..., None] * direction).max(axis=-1)
    coloured = np.ptp(pixels, axis=-1) > 0.12 * np.ptp(front) + np.ptp(back)
    return np.where((error < 20) & coloured, share, 0)


def count_stretches(flags):
    return int(np.count_nonzero(np.diff(flags.astype(int), prepend=0) == 1))


class Plot:
    """The pixels inside a chart's axes, addressed by data. On a log axis, y is the logarithm."""

    def __init__(self, picture, area, x_range, y_range, background="#ffffff"):
        area = area.toRect()
        self.pixels = picture[area.top() : area.bottom() + 1, area.left() : area.right() + 1]
        self.height, self.width = self.pixels.shape[:2]
        self.x_range, self.y_range, self._background = x_range, y_range, background

    def column(self, x):
        return (x - self.x_range[0]) / (self.x_range[1] - self.x_range[0]) * self.width

    def row(self, y):
        return (self.y_range[1] - y) / (self.y_range[1] - self.y_range[0]) * self.height

    def ink(self, colour):
        return strength(self.pixels, colour, self._background)

    def ink_at(self, colour, x, y, reach=2):
        """The strongest trace of `colour` close to a point, which must be in view."""
        column, row = int(self.column(x)), int(self.row(y))
        assert 0 <= column < self.width and 0 <= row < self.height, f"({x}, {y}) is out of view"
        near = self.pixels[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]
        return strength(near, colour, self._background).max()
