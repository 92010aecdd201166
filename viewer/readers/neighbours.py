"""Records of one run that no layout or id links, such as a job's console log beside its output folder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from viewer.readers.launches import main_curve
from viewer.readers.part import Part, Rank
from viewer.readers.twins import same_training

Groups = dict[str, list[Part]]
# Fewer equal values could be chance, or one seed.
_LEAST_EQUAL_POINTS = 3
# With more candidates than this, only those that open with nearly the same values are compared.
_FEW = 8


def join_neighbours(groups: Groups) -> None:
    """A console log, an event folder or a W&B run joins the one run near it whose values it repeats."""
    leaders = {run_id: leader for run_id, parts in groups.items() if (leader := _leader(parts))}
    if len({leader.format for leader in leaders.values()}) < 2:
        return
    hosts: dict[Path, list[str]] = {}
    for run_id, leader in leaders.items():
        for folder in _surroundings(leader):
            hosts.setdefault(folder, []).append(run_id)
    openings = _Openings(leaders)
    for run_id, guest in sorted(leaders.items(), key=lambda item: -_standing(item[1])):
        if guest.rank < Rank.EVENTS and not _is_wandb(guest):
            continue
        near = dict.fromkeys(host for folder in _places(guest) for host in hosts.get(folder, ()))
        better = [host for host in near if host in groups and _standing(leaders[host]) < _standing(guest)]
        if guest.rank != Rank.CONSOLE:
            better = [host for host in better if leaders[host].home]
        if len(better) > _FEW:
            better = openings.nearest(run_id, better)
        matches = [host for host in better if _repeats(groups[run_id], groups[host])]
        if len(matches) > 1:  # They may be one run themselves, and about to be joined.
            matches = _one_of_each_format(matches, leaders)
        if len(matches) == 1:
            groups[matches[0]] += groups.pop(run_id)


def _leader(parts: list[Part]) -> Part | None:
    return min((part for part in parts if part.series), key=lambda part: part.rank, default=None)


def _is_wandb(part: Part) -> bool:
    return part.key.startswith("wandb:")


def _standing(part: Part) -> float:
    return part.rank + 1.5 if _is_wandb(part) and part.rank == Rank.PRIMARY else part.rank


def _working_folder(part: Part) -> Path:
    return part.folder.parent.parent if _is_wandb(part) and part.home else part.folder


def _surroundings(host: Part) -> list[Path]:
    """The folders that its job may have been started in."""
    folder = _working_folder(host)
    return [folder, *folder.parents[:3]] if host.home and not _is_wandb(host) else [folder]


def _places(guest: Part) -> Iterator[Path]:
    folder = _working_folder(guest)
    yield folder
    for step in (folder, folder.parent):
        if step.name.lower().endswith(("log", "logs", "runs", "tensorboard", "tb", "slurm")):
            yield step.parent


def _repeats(guests: list[Part], hosts: list[Part]) -> bool:
    return any(
        same_training(guest, host, _LEAST_EQUAL_POINTS)
        for guest in guests
        for host in hosts[-_FEW:]
        if guest.series and host.series
    )


def _one_of_each_format(matches: list[str], leaders: dict[str, Part]) -> list[str]:
    if len({leaders[host].format for host in matches}) < len(matches):
        return matches
    return [min(matches, key=lambda host: _standing(leaders[host]))]


class _Openings:
    """The first values of each run's main curve, so that a sweep of a thousand is searched at once."""

    _LENGTH = 16

    def __init__(self, leaders: dict[str, Part]) -> None:
        self._leaders = leaders
        self._rows = {run_id: row for row, run_id in enumerate(leaders)}
        self._values: np.ndarray | None = None

    def nearest(self, run_id: str, candidates: list[str]) -> list[str]:
        if self._values is None:
            self._values = np.full((len(self._rows), self._LENGTH), np.nan)
            for row, part in enumerate(self._leaders.values()):
                if name := main_curve(part):
                    values = part.series[name].points().values[: self._LENGTH]
                    self._values[row, : len(values)] = values
        own = self._values[self._rows[run_id]]
        with np.errstate(all="ignore"):
            gaps = np.abs(self._values[[self._rows[host] for host in candidates]] - own)
            worst = np.fmax.reduce(gaps / (np.abs(own) + 0.5), axis=1)
        return [candidates[index] for index in np.argsort(worst)[:2] if worst[index] < 0.02]
