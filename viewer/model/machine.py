"""The computer behind a run. Unknown is None, never 0, and units are in the field's name."""

from dataclasses import dataclass, field, fields, replace
from datetime import datetime


@dataclass(frozen=True)
class Disk:
    mount: str | None = None
    total_bytes: int | None = None
    used_bytes: int | None = None


@dataclass(frozen=True)
class Gpu:
    name: str | None = None
    memory_bytes: int | None = None
    uuid: str | None = None
    architecture: str | None = None
    cores: int | None = None
    # Readings of one moment, which only a live sample has.
    percent: float | None = None
    memory_used_bytes: int | None = None
    celsius: float | None = None
    watts: float | None = None
    watts_limit: float | None = None
    # A state worth a few words, such as a lost device or memory shared with the system.
    note: str | None = None


@dataclass(frozen=True)
class Machine:
    host: str | None = None
    os: str | None = None
    python: str | None = None
    cuda: str | None = None

    cpu_model: str | None = None
    cpu_physical: int | None = None
    cpu_logical: int | None = None
    # One entry per thread. `core_ids` numbers them where some are offline; otherwise they count from 0.
    core_mhz: tuple[float | None, ...] | None = None
    core_percent: tuple[float, ...] | None = None
    core_ids: tuple[int, ...] | None = None
    cpu_min_mhz: float | None = None
    cpu_max_mhz: float | None = None

    memory_bytes: int | None = None
    memory_used_bytes: int | None = None
    disks: tuple[Disk, ...] = ()

    gpus: tuple[Gpu, ...] = ()
    # One calm sentence on why `gpus` is empty, where that is known.
    gpu_note: str | None = None

    started_at: datetime | None = None
    git_commit: str | None = None
    git_remote: str | None = None
    command: str | None = None
    # Further facts, as label and text: a SLURM job, a TPU slice, a Mac model.
    details: dict[str, str] = field(default_factory=dict)

    def completed_by(self, other: "Machine") -> "Machine":
        """This machine, with whatever it does not know taken from `other`."""
        gaps = {f.name: getattr(other, f.name) for f in fields(self) if getattr(self, f.name) in (None, ())}
        return replace(self, **gaps, details=other.details | self.details)
