"""How the CPU time and the memory of opening a log grow from 2 million points to 20 million."""

from statistics import median

from tests.benchmarks.opening import STEPS, TITLES, open_once
from tests.benchmarks.result import Result
from tests.benchmarks.workloads import KINDS, METRICS

MOST_TIMES_AS_LONG = 12
MOST_BYTES_A_POINT = 40


def run(workloads):
    for kind in KINDS:
        first, second, large, last = (open_once(workloads, kind, STEPS * size) for size in (1, 1, 10, 1))
        small = first, second, last
        seconds = median(opening.cpu_seconds for opening in small)
        ratio = large.cpu_seconds / seconds
        yield Result(
            f"{TITLES[kind]}, CPU time for 10x the data",
            f"**{ratio:.1f}x**: {seconds:.2f} s, then {large.cpu_seconds:.2f} s",
            f"{MOST_TIMES_AS_LONG}x",
            ratio <= MOST_TIMES_AS_LONG,
        )
        points = STEPS * len(METRICS)
        peaks = max(opening.peak_bytes for opening in small) / points, large.peak_bytes / (10 * points)
        yield Result(
            f"{TITLES[kind]}, peak bytes a point",
            f"**{peaks[0]:.0f}** at 2M points, **{peaks[1]:.0f}** at 20M",
            f"{MOST_BYTES_A_POINT}",
            max(peaks) <= MOST_BYTES_A_POINT,
        )
