"""The open runs, and how the user has dressed them."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.analysis.direction import flip
from viewer.analysis.progress import Progress, Sightings, progress_of
from viewer.charts.labels import short_labels
from viewer.charts.palette import Colour, least_used_hue, resolve_colour
from viewer.charts.spec import ShownRun
from viewer.model.run import Run
from viewer.ui.theme import Theme

_AGEING_MILLISECONDS = 20_000


@dataclass(eq=False)
class Entry:
    run: Run
    colour: Colour
    visible: bool = True
    given_name: str | None = None
    short_name: str = ""
    sightings: Sightings = field(default_factory=Sightings)
    _progress: Progress | None = None

    @property
    def has_charts(self) -> bool:
        return bool(self.run.series or self.run.system)

    @property
    def progress(self) -> Progress:
        self._progress = self._progress or progress_of(self.run, time.time(), self.sightings)
        return self._progress

    def age(self) -> None:
        self._progress = None

    @property
    def name(self) -> str:
        return self.given_name or self.run.name


class Workspace(QObject):
    # The runs, their data or their looks.
    changed = Signal()
    selection_changed = Signal()
    highlight_changed = Signal()
    secrets_changed = Signal()
    # Time has passed, which may have changed a run's state.
    aged = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.entries: dict[str, Entry] = {}
        self.highlighted_id: str | None = None
        self.secrets_revealed = False
        # The user's corrections to which way is better for a metric.
        self.flipped: frozenset[str] = frozenset()
        self._selected_id: str | None = None
        self._chosen_by_user = False
        # A run can be gone for a moment, as when its reader restarts. It comes back as it was.
        self._absent: dict[str, tuple[Colour, bool, str | None]] = {}
        self._closing: set[str] = set()
        self._ageing = QTimer(self, interval=_AGEING_MILLISECONDS)
        self._ageing.timeout.connect(self.age)
        self._ageing.start()

    @property
    def selected(self) -> Entry | None:
        return self.entries.get(self._selected_id or "")

    def shown(self, theme: Theme, short: bool = True) -> list[ShownRun]:
        return [
            ShownRun(
                entry.run,
                entry.short_name if short else entry.name,
                resolve_colour(entry.colour, theme.is_dark),
            )
            for entry in self.entries.values()
            if entry.visible
        ]

    def apply(self, runs: Sequence[Run]) -> None:
        """`runs` are all that are open now."""
        if list(runs) == [entry.run for entry in self.entries.values()]:
            return
        for run_id in self.entries.keys() - {run.id for run in runs}:
            gone = self.entries.pop(run_id)
            self._absent[run_id] = gone.colour, gone.visible or run_id in self._closing, gone.given_name
            self._closing.discard(run_id)
        arrivals = []
        # Runs without curves draw no line, so they do not use up the most distinct colours.
        in_use = Counter(entry.colour for entry in self.entries.values() if entry.run.series)
        for run in runs:
            entry = self.entries.get(run.id)
            if entry is None:
                colour, visible, given_name = self._absent.pop(run.id, (0, True, None))
                entry = self.entries[run.id] = Entry(replace(run, series={}), colour, visible, given_name)
                arrivals.append(entry)
            if run.series and not entry.run.series:
                if isinstance(entry.colour, int) and in_use[entry.colour]:
                    entry.colour = least_used_hue(in_use)
                in_use[entry.colour] += 1
            if run is not entry.run:
                entry.run = run
                entry.sightings.note(run)
                entry.age()
        self.entries = {run.id: self.entries[run.id] for run in runs}
        self._announce()
        if self.selected is None or (arrivals and not self._chosen_by_user):
            candidates = arrivals or list(self.entries.values())
            self.select(candidates[0].run.id if candidates else None)

    def age(self) -> None:
        for entry in self.entries.values():
            entry.age()
        self.aged.emit()

    def forget(self, run_ids: Iterable[str]) -> None:
        """The user is closing these, so they should show when opened again."""
        self._closing.update(run_ids)

    def expect_arrivals(self) -> None:
        """The user is opening something, and will want to see it selected."""
        self._chosen_by_user = False

    def select(self, run_id: str | None) -> None:
        self._chosen_by_user = run_id is not None
        if run_id != self._selected_id:
            self._selected_id = run_id
            self.selection_changed.emit()

    def highlight(self, run_id: str | None) -> None:
        entry = self.entries.get(run_id or "")
        run_id = run_id if entry and entry.visible and entry.run.series else None
        if run_id != self.highlighted_id:
            self.highlighted_id = run_id
            self.highlight_changed.emit()

    def set_visible(self, run_ids: Iterable[str], visible: bool) -> None:
        for entry in self._known(run_ids):
            entry.visible = visible
        self._announce()

    def solo(self, run_ids: Iterable[str]) -> None:
        """Show only these. If that is already so, show all again."""
        chosen = self._known(run_ids)
        already = {entry for entry in self.entries.values() if entry.visible} == set(chosen)
        for entry in self.entries.values():
            entry.visible = already or entry in chosen
        self._announce()

    def rename(self, run_id: str, name: str) -> None:
        """An empty name brings back the run's own."""
        for entry in self._known([run_id]):
            entry.given_name = name.strip() if name.strip() != entry.run.name else None
        self._announce()

    def recolour(self, run_ids: Iterable[str], colour: Colour) -> None:
        for entry in self._known(run_ids):
            entry.colour = colour
        self._announce()

    def flip(self, name: str) -> None:
        self.flipped = flip(self.flipped, name)
        self.changed.emit()

    def reveal_secrets(self, revealed: bool) -> None:
        self.secrets_revealed = revealed
        self.secrets_changed.emit()

    def _known(self, run_ids: Iterable[str]) -> list[Entry]:
        return [self.entries[run_id] for run_id in run_ids if run_id in self.entries]

    def _announce(self) -> None:
        entries = list(self.entries.values())
        for entry, label in zip(entries, short_labels([entry.name for entry in entries]), strict=True):
            entry.short_name = entry.given_name or label
        self.highlight(self.highlighted_id)
        self.changed.emit()
