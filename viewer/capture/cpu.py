"""What psutil knows: processors, memory and the mount table."""

import platform
import re
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil

from viewer.capture.disks import Mount
from viewer.model.machine import Machine

_PROC = Path("/proc")
_SYS_CPU = Path("/sys/devices/system/cpu")
# The kernel counts load in 10 ms ticks, so a shorter span gives only a few coarse levels.
_SHORTEST_SPAN_S = 0.2


class Processors:
    """Per-thread load and frequency. psutil keeps its baseline per thread, so stay in one."""

    def __init__(self) -> None:
        self._model = _model_name()
        self._physical: int | None = None
        self._ids: tuple[int, ...] = ()
        self._last_read: float | None = None

    def sample(self) -> Machine:
        percent = self._load()
        # psutil's own count can disagree with its list, and the list is what gets drawn.
        count = len(percent)
        ids = self._ids if len(self._ids) == count else tuple(range(count))
        machine = Machine(
            cpu_model=self._model,
            cpu_physical=self._physical,
            cpu_logical=count or None,
            core_percent=percent or None,
            core_ids=ids or None,
        )
        # Elsewhere psutil gives one nominal figure, and on some Macs a wrong one.
        return _with_frequencies(machine, ids) if sys.platform == "linux" else machine

    def _load(self) -> tuple[float, ...]:
        ids = _online_ids()
        try:
            # psutil pairs rows by position, so its baseline is void once a CPU comes or goes.
            if self._last_read is None or ids != self._ids:
                self._ids = ids
                self._physical = psutil.cpu_count(logical=False)
                psutil.cpu_percent(percpu=True)
                self._last_read = time.monotonic()
            time.sleep(max(0.0, self._last_read + _SHORTEST_SPAN_S - time.monotonic()))
            self._last_read = time.monotonic()
            return tuple(psutil.cpu_percent(percpu=True))
        except OSError:
            return ()


def memory() -> Machine:
    try:
        ram = psutil.virtual_memory()
    except OSError:
        return Machine()
    # psutil's `used` means something else on each system; this is what a new job cannot have.
    return Machine(memory_bytes=ram.total, memory_used_bytes=ram.total - ram.available)


def mounts() -> list[Mount]:
    """Every mount. psutil's own filter would drop NFS, Lustre and a container's root."""
    try:
        listed = [Mount(p.mountpoint, p.device, p.fstype) for p in psutil.disk_partitions(all=True)]
    except OSError:
        listed = []
    # A chroot's table has no root. Where there is one, it comes later and hides this entry.
    return listed if sys.platform == "win32" else [Mount("/", "", ""), *listed]


def _online_ids() -> tuple[int, ...]:
    """The labels that psutil drops from the rows of /proc/stat. Empty where there is no such file."""
    return tuple(int(number) for number in re.findall(r"^cpu(\d+) ", _text(_PROC / "stat"), re.MULTILINE))


def _with_frequencies(machine: Machine, ids: tuple[int, ...]) -> Machine:
    try:
        policies = psutil.cpu_freq(percpu=True) or []
    except (OSError, ValueError, NotImplementedError):
        policies = []
    if len(policies) == len(ids):
        current = tuple(_mhz(policy.current) for policy in policies)
    else:
        # One policy covers several CPUs, or some are offline: position no longer tells which is which.
        current = tuple(_sysfs_mhz(cpu) for cpu in ids)
    return replace(
        machine,
        core_mhz=current if any(current) else None,
        cpu_min_mhz=min((policy.min for policy in policies if policy.min), default=None),
        cpu_max_mhz=max((policy.max for policy in policies if policy.max), default=None),
    )


def _mhz(value: float) -> float | None:
    if not value:
        return None
    # Some kernels report GHz here, and no CPU that runs Python is slower than 20 MHz.
    return value * 1000 if value < 20 else value


def _sysfs_mhz(cpu: int) -> float | None:
    khz = _text(_SYS_CPU / f"cpu{cpu}/cpufreq/scaling_cur_freq").strip()
    return _mhz(int(khz) / 1000) if khz.isdigit() else None


def _model_name() -> str | None:
    if sys.platform == "linux":
        found = re.search(r"^model name[ \t]*:(.*)", _text(_PROC / "cpuinfo"), re.MULTILINE)
        name = found[1] if found else ""
    else:
        name = platform.processor()
    return " ".join(name.split()) or None


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
