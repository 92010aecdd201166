"""The per-core heatmap, as numbers and words."""

import math
from dataclasses import dataclass

from viewer.charts.scales import Range
from viewer.model.machine import Machine
from viewer.model.units import count_of, format_frequency

_MAX_CELLS = 8192
# Frequencies wander a little around the rated one without boosting.
_BOOST_MARGIN = 1.02


@dataclass(frozen=True)
class HeatmapSpec:
    # What the colours mean, and what stands out.
    title: str
    remark: str
    # For each thread: its place on the colour scale from 0 to 1, or None if unknown; its number; its tooltip.
    shades: tuple[float | None, ...]
    numbers: tuple[int, ...]
    tips: tuple[str, ...]
    # What the two ends of the scale stand for. None when nothing was measured.
    scale: tuple[str, str] | None


def heatmap_of(machine: Machine, prefer_frequency: bool = False) -> HeatmapSpec | None:
    loads, speeds = machine.core_percent or (), machine.core_mhz or ()
    count = min(len(loads) or max(len(speeds), machine.cpu_logical or 0), _MAX_CELLS)
    if not count:
        return None
    ids = machine.core_ids
    numbers = ids if ids and len(ids) == count else tuple(range(count))
    # macOS and Windows give one frequency for the whole processor, which says nothing about any one thread.
    if len(speeds) == 1 and count > 1:
        speeds = ()
    speeds = (*speeds[:count], *[None] * (count - len(speeds)))
    tips = tuple(
        _tip(number, loads[index] if loads else None, speeds[index], machine)
        for index, number in enumerate(numbers)
    )
    known = [speed for speed in speeds if speed]
    if loads and not (prefer_frequency and known):
        busy = sum(load >= 50 for load in loads)
        remark = f"{sum(loads) / len(loads):.0f}% on average; {busy} of {count_of(count, 'thread')} over 50%"
        return HeatmapSpec(
            "Load per thread", remark, tuple(load / 100 for load in loads), numbers, tips, ("0%", "100%")
        )
    if not known:
        return HeatmapSpec("Per-core readings were not recorded", "", (None,) * count, numbers, tips, None)
    low, high = _frequency_scale(known, machine)
    shades = tuple(None if speed is None else (speed - low) / (high - low) for speed in speeds)
    title = "Frequency per thread" if loads else "Frequency snapshot per thread, not load"
    scale = format_frequency(low), format_frequency(high)
    return HeatmapSpec(title, _frequency_remark(known, machine), shades, numbers, tips, scale)


def _frequency_scale(known: list[float], machine: Machine) -> Range:
    low = min(*known, machine.cpu_min_mhz or math.inf)
    high = max(*known, machine.cpu_max_mhz or 0)
    # A few MHz of jitter must not be stretched over the whole scale.
    shortfall = max(0.0, 0.2 * high - (high - low)) / 2
    return low - shortfall, high + shortfall


def _frequency_remark(known: list[float], machine: Machine) -> str:
    rated = machine.cpu_max_mhz
    boosting = sum(speed > rated * _BOOST_MARGIN for speed in known) if rated else 0
    if rated and boosting:
        verb = "boosts" if boosting == 1 else "boost"
        return f"{count_of(boosting, 'thread')} {verb} above the rated {format_frequency(rated)}"
    slowest, fastest = format_frequency(min(known)), format_frequency(max(known))
    return f"All at {slowest}" if slowest == fastest else f"From {slowest} to {fastest}"


def _tip(number: int, load: float | None, mhz: float | None, machine: Machine) -> str:
    readings = [f"{load:.0f}% load"] if load is not None else []
    if mhz:
        boosting = machine.cpu_max_mhz and mhz > machine.cpu_max_mhz * _BOOST_MARGIN
        readings.append(f"{mhz:,.3f}".rstrip("0").rstrip(".") + " MHz" + (", boosting" if boosting else ""))
    return f"Thread {number}: {', '.join(readings) or 'not recorded'}"


def grid_columns(count: int) -> int:
    """A power of two where one fits, since sockets and dies come in such sizes."""
    if count <= 8:
        return max(count, 4)
    if count <= 64:
        return next((n for n in (8, 10, 12, 6, 7, 9, 11) if count % n == 0 and count // n <= n), 8)
    return 16 if count <= 256 else 32 if count <= 1024 else 64
