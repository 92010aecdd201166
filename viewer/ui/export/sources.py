"""What the window can export just now."""

from dataclasses import dataclass
from typing import Literal

from viewer.charts.catalogue import Metric, main_metrics
from viewer.charts.figure import figure_of
from viewer.charts.spec import ChartBuilder
from viewer.ui.chart_state import ChartState
from viewer.ui.export.charts import ChartsDrawing
from viewer.ui.export.hardware import HardwareDrawing
from viewer.ui.export.output import Drawing
from viewer.ui.panels.charts import ChartGrid
from viewer.ui.panels.hardware import HardwarePanel
from viewer.ui.theme import Theme
from viewer.ui.workspace import Workspace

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
    def __init__(
        self, workspace: Workspace, state: ChartState, grid: ChartGrid, hardware: HardwarePanel
    ) -> None:
        self._workspace, self._state, self._grid, self._hardware = workspace, state, grid, hardware

    def subjects(self) -> list[Subject]:
        self._grid.refresh()
        every = [metric for section in self._grid.sections for metric in section.metrics]
        main = main_metrics(self._grid.metrics)
        subjects = []
        if 1 < len(main) < len(every) and not self._state.filter:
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
        """The charts as they are zoomed, smoothed and scaled in the window."""
        state, panel = self._state, self._hardware
        if subject.kind == "hardware" and panel.machine:
            return HardwareDrawing(
                panel.machine, panel.subject, identifying, panel.frequency_button.isChecked()
            )
        runs = self._workspace.shown(theme, short=False)
        specs = [
            ChartBuilder().build(metric, runs, state.x_axis, state.options(metric.key), state.smoothing)
            for metric in subject.metrics
        ]
        return ChartsDrawing(figure_of(specs, state.x_range, state.y_ranges))
