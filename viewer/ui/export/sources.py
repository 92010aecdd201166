"""What the window can export just now."""

from dataclasses import dataclass
from typing import Literal

from viewer.charts.catalogue import Metric
from viewer.ui.export.charts import ChartsDrawing
from viewer.ui.export.hardware import HardwareDrawing
from viewer.ui.export.output import Drawing
from viewer.ui.panels.charts import ChartGrid
from viewer.ui.panels.hardware import HardwarePanel
from viewer.ui.theme import Theme

# More than these in one picture could not be read.
_MOST_CHARTS = 48


@dataclass(frozen=True)
class Subject:
    kind: Literal["main", "all", "chart", "hardware"]
    label: str
    metrics: tuple[Metric, ...] = ()

    @property
    def key(self) -> str:
        return f"chart:{self.metrics[0].key}" if self.kind == "chart" else self.kind


class ExportSources:
    def __init__(self, grid: ChartGrid, hardware: HardwarePanel) -> None:
        self._grid, self._hardware = grid, hardware

    def subjects(self) -> list[Subject]:
        self._grid.refresh()
        sheet = self._grid.sheet
        every = [metric for section in sheet.sections for metric in section.metrics]
        main = sheet.main_metrics()
        subjects = []
        if 1 < len(main) < len(every) and not sheet.state.filter:
            subjects.append(Subject("main", f"Main charts ({len(main)})", tuple(main)))
        if len(every) > 1:
            too_many = len(every) > _MOST_CHARTS
            label = (
                f"The first {_MOST_CHARTS} of {len(every):,} charts"
                if too_many
                else f"All charts ({len(every)})"
            )
            subjects.append(Subject("all", label, tuple(every[:_MOST_CHARTS])))
        hardware = [Subject("hardware", "Hardware panel")] if self._hardware.machine else []
        charts = [Subject("chart", metric.title, (metric,)) for metric in every]
        # The first is the default, and curves are what most figures are of.
        return subjects + hardware + charts if subjects else charts + hardware

    def drawing(self, subject: Subject, theme: Theme, identifying: bool = False) -> Drawing:
        panel = self._hardware
        if subject.kind == "hardware" and panel.machine:
            return HardwareDrawing(
                panel.machine, panel.subject, identifying, panel.frequency_button.isChecked()
            )
        return ChartsDrawing(self._grid.sheet.figure([metric.key for metric in subject.metrics], theme))
