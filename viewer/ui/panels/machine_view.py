"""One machine: CPU, GPUs, memory and software. The hardware panel shows it, and its export paints it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from viewer.charts import machine_facts as facts
from viewer.charts.heatmap import heatmap_of
from viewer.model.machine import Machine
from viewer.ui.controls import STRETCH, column, row
from viewer.ui.panels.copy_text import CopyText
from viewer.ui.plots.heatmap import Heatmap
from viewer.ui.text import Label
from viewer.ui.theme import BODY_PIXELS, SMALL_PIXELS, Theme

_RowWidget = TypeVar("_RowWidget", bound=QWidget)
_SECTION_GAP, _COLUMN_GAP = 16, 36
_LABEL_WIDTH = 76
_NEARLY_FULL = 0.95


class _Meter(QWidget):
    def __init__(self, theme: Theme, warns: bool = False) -> None:
        super().__init__()
        self._theme, self._warns, self._share = theme, warns, 0.0
        self.setFixedHeight(8)

    def show_share(self, share: float | None) -> None:
        self._share = min(max(share or 0, 0), 1)
        self.setVisible(share is not None)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        fill = self._theme.warning if self._warns and self._share > _NEARLY_FULL else self._theme.accent
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for colour, share in ((self._theme.grid, 1), (fill, self._share)):
                painter.setBrush(QColor(colour))
                painter.drawRoundedRect(QRectF(0, 1, self.width() * share, 5), 2.5, 2.5)


class _FactRow(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._label, self._value = (
            Label(tone="muted", pixels=SMALL_PIXELS, wrap=True),
            CopyText(theme, lines=7),
        )
        self._label.setFixedWidth(_LABEL_WIDTH)
        self._label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._label.setContentsMargins(0, 1, 0, 0)
        layout = row(self._label)
        layout.addWidget(self._value, 1, Qt.AlignmentFlag.AlignTop)
        self.setLayout(layout)

    def show_fact(self, fact: facts.Fact) -> None:
        self._label.setText(fact.label)
        self._value.show_text(fact.text, fact.whole)


class _StorageRow(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._label, self._value = CopyText(theme, muted=True), CopyText(theme)
        self._meter = _Meter(theme, warns=True)
        self.setLayout(column(row(self._label, STRETCH, self._value), self._meter, spacing=2))

    def show_fact(self, fact: facts.Fact) -> None:
        self._label.show_text(fact.label)
        self._value.show_text(fact.text)
        self._value.setMinimumWidth(self._value.sizeHint().width())
        self._meter.show_share(fact.share)


class _GpuRow(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._number = Label(tone="muted", pixels=SMALL_PIXELS)
        self._number.setFixedWidth(16)
        self._name, self._memory, self._readings = (
            CopyText(theme),
            CopyText(theme),
            CopyText(theme, muted=True),
        )
        self._build, self._uuid = CopyText(theme, muted=True, lines=4), CopyText(theme, muted=True, pixels=10)
        self._busy, self._filled = _Meter(theme), _Meter(theme, warns=True)
        self._busy.setToolTip("Utilisation")
        self._filled.setToolTip("Memory in use")
        meters = row(self._busy, self._filled, spacing=8)
        below = column(meters, self._readings, self._build, self._uuid, spacing=0, margins=(16, 0, 0, 0))
        self.setLayout(
            column(row(self._number, self._name, 8, STRETCH, self._memory, spacing=0), below, spacing=0)
        )

    def show_gpu(self, number: int, gpu: facts.GpuFacts) -> None:
        self._number.setText(str(number))
        self._name.show_text(gpu.name.removeprefix("NVIDIA "), gpu.name)
        self._memory.show_text(gpu.memory)
        self._memory.setMinimumWidth(self._memory.sizeHint().width())
        self._build.show_text(gpu.build)
        self._uuid.show_text(gpu.uuid)
        self._readings.show_text(gpu.readings)
        self._busy.show_share(gpu.busy_share)
        self._filled.show_share(gpu.memory_share)


class MachineView(QWidget):
    """Its rows are kept and refilled, so a live machine does not flicker."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.heatmap = Heatmap(theme)
        self._cpu_counts, self._gpu_counts = (CopyText(theme, True, BODY_PIXELS) for _ in range(2))
        self._cpu_model, self._gpu_remark = (CopyText(theme, muted=True, lines=4) for _ in range(2))
        self._meaning, self._remark = (Label(tone="muted", pixels=SMALL_PIXELS, wrap=True) for _ in range(2))
        self._gpus, self._storage, self._system = column(spacing=5), column(spacing=5), column(spacing=3)
        self._gpu_rows: list[_GpuRow] = []
        self._storage_rows: list[_StorageRow] = []
        self._system_rows: list[_FactRow] = []
        self._sections = (
            _section("CPU", self._cpu_counts, self._cpu_model, self._meaning, self.heatmap, self._remark),
            _section("GPU", self._gpu_counts, self._gpu_remark, self._gpus),
            _section("Memory and disks", None, self._storage),
            _section("System", None, self._system),
        )
        self._columns = [column(spacing=_SECTION_GAP) for _ in range(3)]
        self._across = row(*self._columns, spacing=0)
        self._column_count = 0
        self.setLayout(self._across)
        self.set_columns(1)

    def set_columns(self, count: int) -> None:
        if count == self._column_count:
            return
        self._column_count = count
        for layout in self._columns:
            while layout.count():
                layout.takeAt(0)
        homes = {1: (0, 0, 0, 0), 2: (0, 1, 0, 1), 3: (0, 1, 2, 2)}[count]
        for section, home in zip(self._sections, homes, strict=True):
            self._columns[home].addWidget(section)
        for number, layout in enumerate(self._columns):
            layout.addStretch(1)
            layout.setContentsMargins(_COLUMN_GAP if 0 < number < count else 0, 0, 0, 0)
            self._across.setStretch(number, number < count)

    def show_machine(
        self, machine: Machine, identifying: bool = True, prefer_frequency: bool = False
    ) -> None:
        heatmap = heatmap_of(machine, prefer_frequency)
        self._cpu_counts.show_text(facts.cpu_heading(machine) or "not recorded")
        self._cpu_model.show_text(machine.cpu_model or "")
        for label, text in (
            (self._meaning, heatmap and heatmap.title),
            (self._remark, heatmap and heatmap.remark),
        ):
            label.setText(text or "")
            label.setVisible(bool(text))
        self.heatmap.setVisible(heatmap is not None)
        if heatmap:
            self.heatmap.show_spec(heatmap)

        self._gpu_counts.show_text(facts.gpu_heading(machine))
        self._gpu_remark.show_text(facts.gpu_remark(machine))
        gpus, storage, system = (
            facts.gpu_facts(machine),
            facts.storage_facts(machine),
            facts.system_facts(machine, identifying),
        )
        for number, gpu_row in enumerate(self._rows(self._gpu_rows, self._gpus, _GpuRow, len(gpus))):
            gpu_row.show_gpu(number, gpus[number])
        for number, storage_row in enumerate(
            self._rows(self._storage_rows, self._storage, _StorageRow, len(storage))
        ):
            storage_row.show_fact(storage[number])
        for number, fact_row in enumerate(self._rows(self._system_rows, self._system, _FactRow, len(system))):
            fact_row.show_fact(system[number])
        self._sections[2].setVisible(bool(storage))
        self._sections[3].setVisible(bool(system))

    def _rows(
        self, rows: list[_RowWidget], layout: QBoxLayout, make: Callable[[Theme], _RowWidget], count: int
    ) -> Sequence[_RowWidget]:
        while len(rows) < count:
            rows.append(make(self._theme))
            layout.addWidget(rows[-1])
        for number, each in enumerate(rows):
            each.setVisible(number < count)
        return rows[:count]


def _section(title: str, beside: QWidget | None, *content: QWidget | QBoxLayout) -> QWidget:
    section = QWidget()
    heading = row(Label(title, bold=True), *([beside] if beside else []), STRETCH)
    section.setLayout(column(heading, *content, spacing=5))
    return section
