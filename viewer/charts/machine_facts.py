"""A machine in words, for the hardware panel and its export."""

import re
from dataclasses import dataclass

from viewer.model.machine import Gpu, Machine
from viewer.model.units import count_of, format_bytes, format_share


@dataclass(frozen=True)
class Fact:
    label: str
    text: str
    # What copying gives, where `text` is a short form of it.
    whole: str | None = None
    # The share in use, for a bar.
    share: float | None = None


@dataclass(frozen=True)
class GpuFacts:
    name: str
    memory: str
    # Architecture and cores, unless every GPU has the same and the heading says them once.
    build: str
    uuid: str
    readings: str
    busy_share: float | None
    memory_share: float | None


def cpu_heading(machine: Machine) -> str:
    counts = ((machine.cpu_physical, "core"), (machine.cpu_logical, "thread"))
    return ", ".join(count_of(count, noun) for count, noun in counts if count)


def gpu_heading(machine: Machine) -> str:
    if not machine.gpus:
        return ""
    sizes = [gpu.memory_bytes or 0 for gpu in machine.gpus]
    total = (
        f", {format_bytes(sum(sizes))}" if all(sizes) and not any(gpu.note for gpu in machine.gpus) else ""
    )
    return count_of(len(sizes), "device") + total


def gpu_remark(machine: Machine) -> str:
    if not machine.gpus:
        return machine.gpu_note or "None recorded"
    return _joined(_shared_build(machine), machine.cuda and f"CUDA {machine.cuda}", machine.gpu_note)


def gpu_facts(machine: Machine) -> list[GpuFacts]:
    shared = _shared_build(machine)
    return [
        GpuFacts(
            name=gpu.name or "Unknown GPU",
            memory=_usage(gpu.memory_used_bytes, gpu.memory_bytes),
            build=_joined("" if shared else _build(gpu), gpu.note),
            uuid=gpu.uuid or "",
            readings=_readings(gpu),
            busy_share=None if gpu.percent is None else gpu.percent / 100,
            memory_share=_share(gpu.memory_used_bytes, gpu.memory_bytes),
        )
        for gpu in machine.gpus
    ]


def storage_facts(machine: Machine) -> list[Fact]:
    stores = [("RAM", machine.memory_used_bytes, machine.memory_bytes)]
    stores += [
        (f"Disk {disk.mount or ''}".strip(), disk.used_bytes, disk.total_bytes) for disk in machine.disks
    ]
    return [
        Fact(label, _usage(used, total), share=_share(used, total)) for label, used, total in stores if total
    ]


def system_facts(machine: Machine, identifying: bool = True) -> list[Fact]:
    """`identifying` facts can give away a person, a host or a key."""
    started = machine.started_at
    facts = [
        Fact("OS", _short_os(machine.os or ""), machine.os),
        Fact("Python", machine.python or ""),
        Fact("CUDA", "" if machine.gpus else machine.cuda or ""),
        Fact("Host", machine.host or "" if identifying else ""),
        Fact("Started", f"{started:%Y-%m-%d %H:%M:%S} UTC" if started else ""),
        Fact("Git commit", (machine.git_commit or "")[:12], machine.git_commit),
        *(Fact(label, text) for label, text in machine.details.items() if label != "Note" and identifying),
        Fact("Command", machine.command or "" if identifying else ""),
    ]
    return [fact for fact in facts if fact.text]


def as_text(machine: Machine) -> str:
    """Everything, for the clipboard."""
    lines = [
        f"CPU: {_joined(machine.cpu_model, cpu_heading(machine))}",
        f"GPU: {_joined(gpu_heading(machine), gpu_remark(machine))}",
    ]
    lines += [
        f"  {n}: {_joined(g.name, g.memory, g.build, g.readings, g.uuid)}"
        for n, g in enumerate(gpu_facts(machine))
    ]
    lines += [
        f"{fact.label}: {fact.whole or fact.text}" for fact in storage_facts(machine) + system_facts(machine)
    ]
    return "\n".join(lines)


def _joined(*pieces: str | None) -> str:
    return " · ".join(piece for piece in pieces if piece)


def _build(gpu: Gpu) -> str:
    kind = "CUDA core" if gpu.architecture else "core"
    return _joined(gpu.architecture, count_of(gpu.cores, kind) if gpu.cores else None)


def _shared_build(machine: Machine) -> str:
    builds = set(map(_build, machine.gpus))
    return builds.pop() if len(builds) == 1 else ""


def _readings(gpu: Gpu) -> str:
    power = None
    if gpu.watts is not None:
        power = f"{gpu.watts:.0f} of {gpu.watts_limit:.0f} W" if gpu.watts_limit else f"{gpu.watts:.0f} W"
    busy = None if gpu.percent is None else f"{gpu.percent:.0f}% busy"
    return _joined(busy, None if gpu.celsius is None else f"{gpu.celsius:.0f} °C", power)


def _usage(used: int | None, total: int | None) -> str:
    if not total:
        return ""
    return format_bytes(total) if used is None else format_share(used, total)


def _share(used: int | None, total: int | None) -> float | None:
    return used / total if used is not None and total else None


def _short_os(platform: str) -> str:
    """`Linux-6.8.0-106-generic-x86_64-with-glibc2.39` is `Linux 6.8.0, x86_64`."""
    known = re.match(r"(Linux|macOS|Darwin|Windows)-([\d.]*\d)", platform)
    processor = re.search(r"x86_64|aarch64|arm64|ppc64le", platform)
    return f"{known[1]} {known[2]}" + (f", {processor[0]}" if processor else "") if known else platform
