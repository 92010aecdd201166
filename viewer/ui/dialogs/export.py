"""Export: choose what, how large and in which theme, and see it before it is saved."""

import os
import re
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QDialog,
    QFormLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QSpinBox,
    QWidget,
)

from viewer.locations import write_atomically
from viewer.ui.background import Background
from viewer.ui.controls import STRETCH, Chooser, column, row
from viewer.ui.dialogs.files import choose_to_save
from viewer.ui.export.files import encoded
from viewer.ui.export.output import Canvas, Drawing, as_image
from viewer.ui.export.sources import ExportSources, Subject
from viewer.ui.settings import Settings
from viewer.ui.text import Label, one_line
from viewer.ui.theme import SMALL_PIXELS, THEMES

_PICTURES = (("PNG image", ".png"), ("PDF document", ".pdf"), ("SVG drawing", ".svg"))
_DATA = ("The plotted points as CSV", ".csv")


def remembered_canvas(settings: Settings) -> Canvas:
    theme = THEMES.get(settings.export_theme, THEMES["light"])
    return Canvas(settings.export_width, settings.export_height, settings.export_dpi, theme)


class ExportDialog(QDialog):
    copied = Signal()

    def __init__(
        self, sources: ExportSources, first: str, settings: Settings, background: Background, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._sources, self._settings, self._background = sources, settings, background
        self._subjects = sources.subjects()
        self.subject, self.theme = Chooser("What to export"), Chooser("Theme")
        self.subject.addItems([one_line(subject.label, 50) for subject in self._subjects])
        self.subject.setCurrentIndex(
            next((n for n, each in enumerate(self._subjects) if each.key == first), 0)
        )
        self.subject.setFixedWidth(200)
        self.theme.addItems(["Light", "Dark"])
        self.theme.setCurrentIndex(settings.export_theme == "dark")
        self.width_box = _number_box("Width", settings.export_width, 200, 12000, " px")
        self.height_box = _number_box("Height", settings.export_height, 150, 12000, " px")
        self.dpi_box = _number_box("Resolution", settings.export_dpi, 50, 1200, " dpi")
        self.identifying = QCheckBox("Include host and command")
        self._printed = Label(tone="muted", pixels=SMALL_PIXELS)
        self.preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.preview.setObjectName("canvas")
        self.preview.setAccessibleName("Preview")
        self.preview.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.preview.setMinimumSize(360, 280)
        self.copy_button, self.save_button, cancel = (
            QPushButton("&Copy"),
            QPushButton("&Save…"),
            QPushButton("Cancel"),
        )
        for button in (self.copy_button, cancel):
            button.setAutoDefault(False)
        self.save_button.setDefault(True)

        form = QFormLayout()
        form.setSpacing(8)
        rows = {
            "&What": self.subject,
            "W&idth": self.width_box,
            "&Height": self.height_box,
            "&Resolution": self.dpi_box,
        }
        for label, widget in (rows | {"": self._printed, "&Theme": self.theme}).items():
            form.addRow(label, widget)
        form.addRow("", self.identifying)
        layout = row(spacing=18, margins=(14, 14, 14, 14))
        layout.addWidget(self.preview, 1)
        layout.addLayout(column(form, STRETCH, row(STRETCH, cancel, self.copy_button, self.save_button)))
        self.setLayout(layout)
        self.resize(QSize(1060, 560).boundedTo(parent.size()))

        self._redraw = QTimer(self, singleShot=True, interval=80)
        self._redraw.timeout.connect(self._show_preview)
        for box in (self.width_box, self.height_box, self.dpi_box):
            box.valueChanged.connect(self._changed)
        for signal in (
            self.subject.currentIndexChanged,
            self.theme.currentIndexChanged,
            self.identifying.toggled,
        ):
            signal.connect(self._changed)
        cancel.clicked.connect(self.reject)
        self.copy_button.clicked.connect(self._copy)
        self.save_button.clicked.connect(self._ask_where)
        self._changed()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw.start()

    def save(self, path: str) -> None:
        target, canvas = Path(path), self._canvas()
        data = encoded(self._drawing(canvas), canvas, target.suffix.lower())
        self._background.write(path, lambda: write_atomically(target, data), f"Saved {path}")
        self._settings.last_export_folder = os.path.dirname(path)
        self.accept()

    def accept(self) -> None:
        settings = self._settings
        settings.export_width, settings.export_height = self.width_box.value(), self.height_box.value()
        settings.export_dpi, settings.export_theme = self.dpi_box.value(), self.theme.currentText().lower()
        super().accept()

    def _chosen(self) -> Subject:
        return self._subjects[self.subject.currentIndex()]

    def _canvas(self) -> Canvas:
        theme = THEMES[self.theme.currentText().lower()]
        return Canvas(self.width_box.value(), self.height_box.value(), self.dpi_box.value(), theme)

    def _drawing(self, canvas: Canvas) -> Drawing:
        return self._sources.drawing(self._chosen(), canvas.theme, self.identifying.isChecked())

    def _changed(self) -> None:
        canvas = self._canvas()
        wide, tall = canvas.width / canvas.dpi, canvas.height / canvas.dpi
        self._printed.setText(f"{wide:.1f} × {tall:.1f} in, {wide * 2.54:.1f} × {tall * 2.54:.1f} cm")
        self.identifying.setVisible(self._chosen().kind == "hardware")
        self._redraw.start()

    def _show_preview(self) -> None:
        canvas, density = self._canvas(), self.devicePixelRatioF()
        room = self.preview.size() - QSize(24, 24)
        shrink = min(room.width() / canvas.width, room.height() / canvas.height) * density
        picture = QPixmap.fromImage(as_image(self._drawing(canvas), canvas, shrink))
        picture.setDevicePixelRatio(density)
        self.preview.setPixmap(picture)

    def _copy(self) -> None:
        canvas = self._canvas()
        QApplication.clipboard().setImage(as_image(self._drawing(canvas), canvas))
        self.copied.emit()
        self.accept()

    def _ask_where(self) -> None:
        subject = self._chosen()
        name = (
            re.sub(r"[^\w.-]+", "_", subject.label)[:80]
            if subject.kind == "chart"
            else "hardware"
            if subject.kind == "hardware"
            else "curves"
        )
        folder = self._settings.last_export_folder or os.path.expanduser("~")
        kinds = _PICTURES if subject.kind == "hardware" else (*_PICTURES, _DATA)
        choose_to_save(self, "Save the figure", os.path.join(folder, f"{name}.png"), kinds, self.save)


def _number_box(name: str, value: int, lowest: int, highest: int, suffix: str) -> QSpinBox:
    box = QSpinBox(minimum=lowest, maximum=highest, singleStep=50, suffix=suffix, value=value)
    box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    box.setAccessibleName(name)
    return box
