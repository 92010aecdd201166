"""What the hardware readings say: GPUs that wait or are held back, and memory that keeps growing."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewer.analysis.findings.finding import Finding, Kind
from viewer.analysis.findings.robust import blocks, median, quantile, row_medians, running_median, stretches
from viewer.analysis.findings.subject import Subject, change, listed
from viewer.model.buffer import Floats
from viewer.model.machine import THROTTLE_TROUBLE_MASK, throttle_reasons
from viewer.model.series import Points
from viewer.model.units import format_bytes, format_duration

_GPU = re.compile(r"(?:(.+)/)?gpu\.(\d{1,6})\.(percent|throttle_mask|mhz|memory_bytes|memory_percent)")
_FEWEST_SAMPLES = 8

_IDLE_PERCENT, _BUSY_PERCENT = 10, 40
_IDLE_SECONDS, _IDLE_SHARE = 120, 0.1
# What the driver and a desktop take of a GPU that no job is using.
_EMPTY_BYTES, _EMPTY_PERCENT = 2**30, 5

_THROTTLED_SAMPLES, _THROTTLED_SHARE = 3, 0.05
_HOT_CELSIUS, _SLOW_CLOCK = 80, 0.85

# The whole host's memory also grows with other people's jobs, so it must do so for longer.
_GROWTH_SECONDS, _HOST_GROWTH_SECONDS, _GROWTH_BLOCKS = 60, 300, 6
_LEAST_GROWTH, _LEAST_GROWTH_BYTES, _LEAST_GROWTH_PERCENT = 0.15, 2**28, 5
# The first that the run has speaks for the host, since the others count other people's jobs too.
_HOST_MEMORY = ("process.memory_bytes", "container.memory_bytes", "memory.used_bytes", "memory.percent")


class _Case(NamedTuple):
    """One device's trouble. `words` follow its name, in the singular or plural."""

    reading: str
    start: float
    end: float
    words: str


def hardware(subject: Subject) -> Iterator[Finding]:
    gpus = dict.fromkeys(name.rpartition(".")[0] for name in subject.run.system if _GPU.fullmatch(name))
    if idle := [case for gpu in gpus if (case := _idle(subject, gpu))]:
        yield _about_gpus(subject, "gpu_idle", "idle", idle)
    if throttled := [case for gpu in gpus if (case := _throttled(subject, gpu))]:
        yield _about_gpus(subject, "gpu_throttled", "throttled", throttled)
    host = next((name for name in _HOST_MEMORY if name in subject.run.system), None)
    if host and (case := _growth(subject, host)):
        whose = "The process's memory" if host.startswith("process") else "Memory in use"
        yield _finding(subject, "memory_growth", case, "Memory keeps growing", f"{whose} {case.words}")
    sizes = (
        f"{gpu}.memory_{'bytes' if f'{gpu}.memory_bytes' in subject.run.system else 'percent'}"
        for gpu in gpus
    )
    if grown := [case for name in sizes if (case := _growth(subject, name))]:
        message = f"The memory of {_named(grown[:1])} {grown[0].words}"
        message += f" So does that of {_named(grown[1:])}." if grown[1:] else ""
        yield _finding(subject, "memory_growth", grown[0], "GPU memory keeps growing", message)


def _while_training(subject: Subject, name: str) -> Points | None:
    """The finite samples of a reading, without those from loading the data and from after the last step."""
    series = subject.run.system.get(name)
    if series is None or len(series) < _FEWEST_SAMPLES:
        return None
    kept = np.isfinite(series.values)
    if period := _period(subject, series.steps):
        kept &= (series.steps >= period[0]) & (series.steps <= period[1])
    return Points(series.steps[kept], series.values[kept]) if kept.sum() >= _FEWEST_SAMPLES else None


def _period(subject: Subject, times: Floats) -> tuple[float, float] | None:
    """When the first and the last step were logged, if that is on the same clock as `times`."""
    clock = subject.clock
    if clock is None or clock.times is None:
        return None
    start, end = float(clock.times[0]), float(clock.times[-1])
    return (start, end) if start <= times[-1] and end >= times[0] else None


def _beside(subject: Subject, name: str, times: Floats) -> Floats | None:
    other = subject.run.system.get(name)
    return np.interp(times, other.steps, other.values) if other is not None and len(other) else None


def _seconds(times: Floats, mask: NDArray[np.bool_]) -> float:
    """By the usual interval, so that the time between two launches does not count."""
    return float(mask.sum()) * median(np.diff(times[:4096]))


def _idle(subject: Subject, gpu: str) -> _Case | None:
    name = f"{gpu}.percent"
    if not (load := _while_training(subject, name)):
        return None
    times, percent = load.steps, load.values
    is_idle = running_median(percent) < _IDLE_PERCENT
    busy = np.flatnonzero(percent >= _BUSY_PERCENT)
    if len(busy) and not _period(subject, times):
        is_idle[: busy[0]] = False  # The job had not begun.
    if _seconds(times, is_idle) < _IDLE_SECONDS:
        return None
    # A GPU with nothing in its memory is someone else's, or free: loggers read all of a node's.
    size, share = (_beside(subject, f"{gpu}.memory_{unit}", times) for unit in ("bytes", "percent"))
    is_empty = (
        size < _EMPTY_BYTES if size is not None else share < _EMPTY_PERCENT if share is not None else None
    )
    if is_empty is not None:
        is_idle &= ~is_empty
    elif not len(busy) and not subject.series:
        return None
    if is_idle.mean() > 0.6 and _seconds(times, is_idle) >= _IDLE_SECONDS:
        words = f"idle for {is_idle.mean():.0%} of the run, at a mean load of {percent.mean():.0f}%."
        return _Case(name, float(times[is_idle][0]), float(times[is_idle][-1]), words)
    starts, ends = stretches(is_idle)
    if not len(starts) or not len(busy):
        return None
    lengths = ends - starts
    start, end = int(starts[np.argmax(lengths)]), int(ends[np.argmax(lengths)])
    seconds = _seconds(times, is_idle[start:end])
    # Pauses for evaluation come again and again.
    is_routine = (lengths > lengths.max() / 2).sum() >= (3 if end - start > len(times) / 4 else 2)
    if is_routine or seconds < _IDLE_SECONDS or end - start < _IDLE_SHARE * len(times):
        return None
    if _is_evaluating(subject, float(times[start]), float(times[end - 1])):
        return None
    words = f"idle for {format_duration(seconds)}, at {percent[start:end].mean():.0f}% load"
    words += f" against {median(percent[~is_idle]):.0f}% otherwise."
    return _Case(name, float(times[start]), float(times[end - 1]), words)


def _is_evaluating(subject: Subject, start: float, end: float) -> bool:
    """Whether no step was logged in that time, and an evaluation was at its edge."""
    clock = subject.clock
    if clock is None or clock.times is None or ((clock.times > start) & (clock.times < end)).any():
        return False
    before = clock.steps[clock.times <= start][-1:]
    after = clock.steps[clock.times >= end][:1]
    evaluated = (series.steps for series in subject.series.values() if series.role == "eval")
    return len(before) == len(after) == 1 and any(((at >= before) & (at <= after)).any() for at in evaluated)


def _throttled(subject: Subject, gpu: str) -> _Case | None:
    """By the driver's own reasons, or else by a clock that sinks while the GPU is hot and busy."""
    mask = _while_training(subject, name := f"{gpu}.throttle_mask")
    samples = mask or _while_training(subject, name := f"{gpu}.mhz")
    if not samples:
        return None
    times = samples.steps
    celsius, mhz, load = (_beside(subject, f"{gpu}.{what}", times) for what in ("celsius", "mhz", "percent"))
    if mask:
        bits = np.clip(mask.values, 0, 2**52).astype(np.int64) & THROTTLE_TROUBLE_MASK
        held = bits != 0
        reasons = throttle_reasons(reduce(or_, np.unique(bits).tolist()))
        why = "; ".join(reason.words for reason in reasons).lower()
    elif celsius is not None and load is not None and (busy := load >= _BUSY_PERCENT).any():
        held = (
            busy
            & (celsius >= _HOT_CELSIUS)
            & (samples.values < _SLOW_CLOCK * quantile(samples.values[busy], 0.95))
        )
        why = "probably too hot"
    else:
        return None
    if held.sum() < max(_THROTTLED_SAMPLES, _THROTTLED_SHARE * len(times)):
        return None
    words = f"throttled for {format_duration(_seconds(times, held))}, {held.mean():.0%} of the run: {why}."
    if celsius is not None:
        words += f" The temperature reaches {celsius[held].max():.0f} °C."
    if mhz is not None and not held.all() and median(mhz[held]) < quantile(mhz[~held], 0.9):
        words += f" The clock falls from {quantile(mhz[~held], 0.9):,.0f} to {median(mhz[held]):,.0f} MHz."
    return _Case(name, float(times[held][0]), float(times[held][-1]), words)


def _growth(subject: Subject, name: str) -> _Case | None:
    """Caches fill early and level off, and an allocator grows in a few jumps. A leak rises all the way."""
    samples = _while_training(subject, name)
    in_bytes = name.endswith("bytes")
    if not samples:
        return None
    least_seconds = _HOST_GROWTH_SECONDS if name.startswith("memory.") else _GROWTH_SECONDS
    for skipped in (0.2, 0.6):
        late = samples.select(slice(int(skipped * len(samples)), None))
        if len(late) < 2 * _GROWTH_BLOCKS or late.steps[-1] - late.steps[0] < least_seconds:
            break
        rows, starts = blocks(late.values, _GROWTH_BLOCKS)
        levels, times = row_medians(rows), late.steps[starts + rows.shape[1] // 2]
        grown, rises = float(levels[-1] - levels[0]), np.diff(levels)
        if grown < max(_LEAST_GROWTH * levels[0], _LEAST_GROWTH_BYTES if in_bytes else _LEAST_GROWTH_PERCENT):
            continue
        if rises.min() < 0.25 * rises.mean() or rises[-2:].mean() < 0.6 * rises[:2].mean():
            continue
        rate = grown / float(times[-1] - times[0])
        shown = format_bytes if in_bytes else "{:.0f}%".format
        words = (
            f"grows steadily from {shown(levels[0])} to {shown(levels[-1])} ({change(levels[0], levels[-1])})"
        )
        words += f" in {format_duration(times[-1] - times[0])}."
        capacity = _capacity(subject, name) if in_bytes else 100
        if capacity and capacity > late.values[-1]:
            left = format_duration((capacity - late.values[-1]) / rate)
            words += f" At that rate, {f'all {format_bytes(capacity)}' if in_bytes else 'it'} would be full in {left}."
        return _Case(name, float(late.steps[0]), float(late.steps[-1]), words)
    return None


def _capacity(subject: Subject, name: str) -> int | None:
    machine, gpu = subject.run.machine, _GPU.fullmatch(name)
    if machine is None or not gpu:
        return machine.memory_bytes if machine else None
    return machine.gpus[int(gpu[2])].memory_bytes if not gpu[1] and int(gpu[2]) < len(machine.gpus) else None


def _named(cases: list[_Case]) -> str:
    found = [gpu for case in cases if (gpu := _GPU.fullmatch(case.reading))]
    numbers = [f"{gpu[2]} of {gpu[1]}" if gpu[1] else gpu[2] for gpu in found]
    return f"GPU{'s' if len(numbers) > 1 else ''} {listed(numbers, 7)}"


def _about_gpus(subject: Subject, kind: Kind, state: str, cases: list[_Case]) -> Finding:
    worst = max(cases, key=lambda case: case.end - case.start)
    others = [case for case in cases if case is not worst]
    message = f"{_named([worst])} is {worst.words}"
    if others:
        message += f" {_named(others)} {'is' if len(others) == 1 else 'are'} {state} too."
    return _finding(
        subject, kind, worst, f"{f'{len(cases)} GPUs' if others else _named(cases)} {state}", message
    )


def _finding(subject: Subject, kind: Kind, case: _Case, title: str, message: str) -> Finding:
    times, clock = (case.start, case.end), subject.clock
    if clock is None or clock.times is None or not _period(subject, np.array(times)):
        since = case.start - subject.run.system[case.reading].steps[0]
        message += f" It begins {format_duration(since)} into the recording." if since else ""
        return Finding(kind, case.reading, None, None, title, message, times)
    first, last = (float(clock.steps[np.argmax(clock.times >= min(time, clock.times[-1]))]) for time in times)
    stretch = subject.around(subject.main or "", first, max(first, last))
    return Finding(kind, case.reading, first, stretch, f"{title} from {subject.at(first)}", message, times)
