"""Which parts are one run. They join only on evidence; unrelated files side by side stay apart."""

from collections.abc import Iterable, Mapping, Set
from pathlib import Path

import numpy as np

from viewer.readers.part import Part

Groups = dict[str, list[Part]]


def group_parts(
    parts: Iterable[Part], searched: Set[Path], unsettled: Set[Path], attached: Mapping[Path, str]
) -> Groups:
    """Parts by run id.

    `searched` folders were opened whole, so every candidate in them is known. `unsettled` ones still have
    unread files. `attached` maps a side file to the run that the user dropped it on.
    """
    by_key: Groups = {}
    attachments: Groups = {}
    for part in parts:
        if part.is_side_file and part.path in attached:
            attachments.setdefault(attached[part.path], []).append(part)
        else:
            by_key.setdefault(part.key, []).append(part)
    groups: Groups = {}
    for key, members in by_key.items():
        for number, lineage in enumerate(_lineages(members)):
            groups[f"{key}#{number}" if number else key] = lineage
    _join_only_candidates(groups, searched, unsettled)
    for run_id, members in attachments.items():
        groups.setdefault(run_id, []).extend(members)
    return groups


def _lineages(parts: list[Part]) -> list[list[Part]]:
    """One output folder can hold checkpoints of unrelated trainings. Those of one start alike."""
    lineages: list[list[Part]] = []
    others = []
    for part in parts:
        if not (part.is_checkpoint and part.series):
            others.append(part)
        elif lineage := next((known for known in lineages if _start_alike(known[0], part)), None):
            lineage.append(part)
        else:
            lineages.append([part])
    if not lineages:
        return [others]
    max(lineages, key=lambda lineage: max(part.point_count for part in lineage)).extend(others)
    return lineages


def _start_alike(one: Part, other: Part) -> bool:
    pairs = [
        (one.series[name].points(), other.series[name].points()) for name in one.series.keys() & other.series
    ]
    first_step = min((min(a.steps[0], b.steps[0]) for a, b in pairs), default=None)
    return bool(pairs) and all(
        a.steps[0] == b.steps[0] and np.array_equal(a.values[:1], b.values[:1], equal_nan=True)
        for a, b in pairs
        if first_step in (a.steps[0], b.steps[0])
    )


def _join_only_candidates(groups: Groups, searched: Set[Path], unsettled: Set[Path]) -> None:
    """A folder's one run takes the side files beside it, where there is only one of their kind."""
    by_folder: dict[Path, list[str]] = {}
    for run_id, members in groups.items():
        # Of files picked one by one, only those under their producer's name are known to have no rival.
        if members[0].home or members[0].folder in searched:
            by_folder.setdefault(members[0].folder, []).append(run_id)
    for folder, run_ids in by_folder.items():
        sides = [run_id for run_id in run_ids if all(part.is_side_file for part in groups[run_id])]
        hosts = [run_id for run_id in run_ids if run_id not in sides]
        if folder in unsettled and hosts + sides[1:]:
            for run_id in sides:  # Held back, rather than shown as runs and then taken away.
                del groups[run_id]
        elif len(hosts) == 1:
            formats = [groups[run_id][0].format for run_id in sides]
            for run_id, kind in zip(sides, formats, strict=True):
                if formats.count(kind) == 1:
                    groups[hosts[0]] += groups.pop(run_id)
