"""Names that tell runs apart."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from viewer.model.run import Run
from viewer.readers.part import Part

# Names that every project uses, and that say nothing about one run.
_GENERIC = re.compile(
    r"(out|outputs?|results?|logs?|runs?|files|train|data|metrics|history|wandb|latest-run"
    r"|trainer_state|wandb-metadata)",
    re.IGNORECASE,
)


def name_of(best_first: Sequence[Part]) -> str:
    given = next((part.name for part in best_first if part.name), None)
    if given:
        return given
    best = best_first[0]
    place = best.home or best.path.with_suffix("")
    telling = (
        step.name for step in (place, *place.parents[:2]) if step.name and not _GENERIC.fullmatch(step.name)
    )
    return next(telling, place.name or str(place))


def with_distinct_names(runs: Sequence[Run]) -> list[Run]:
    """Runs that share a name get the part of their path that differs."""
    namesakes: dict[str, list[Run]] = {}
    for run in runs:
        namesakes.setdefault(run.name, []).append(run)
    names: dict[str, str] = {}
    for same in namesakes.values():
        if len(same) > 1:
            names.update(zip((run.id for run in same), _distinguished(same), strict=True))
    return [replace(run, name=names[run.id]) if run.id in names else run for run in runs]


def _distinguished(same: list[Run]) -> list[str]:
    name = same[0].name
    for paths in ([Path(run.path) for run in same], [Path(run.files[0]) for run in same]):
        shared = set.intersection(*(set(path.parts) for path in paths))
        labels = ["/".join(step for step in path.parts if step not in shared) for path in paths]
        labels = [label.removesuffix("/trainer_state.json") for label in labels]
        if len(set(labels)) == len(same):
            return [f"{name} ({label})" if label else name for label in labels]
    return [f"{name} ({number})" for number in range(1, len(same) + 1)]
