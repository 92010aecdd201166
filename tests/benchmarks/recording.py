"""What recording costs the training, and how fast a long recording opens and replays. Linux only."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from tests.benchmarks.result import Result, check
from tests.capture import fake_nvml
from tests.logs import read
from tests.recordings import START, write_recording
from viewer.model import recording
from viewer.model.readings import machine_at

SECONDS = 30
THREADS, GPUS, DAY = 256, 8, 86_400
TRAINING = """
import itertools, sys, time
for step in itertools.count(1):
    print(f"step {step} loss {1 / step:.4f}", flush=True)
    time.sleep(0.1)
"""
# The real code on a made-up /proc, which leaves out what a kernel spends on writing those files.
LARGE_NODE = """
import pathlib, psutil
from viewer.capture import cpu
real_times = psutil.cpu_times
def made_up_times(percpu=False):
    psutil.PROCFS_PATH = {0!r}
    try:
        return real_times(percpu)
    finally:
        psutil.PROCFS_PATH = "/proc"
psutil.cpu_times = made_up_times
cpu._PROC = pathlib.Path({0!r})
psutil.cpu_freq = lambda percpu: [type("Policy", (), dict(current=2000, min=0, max=0))] * {1}
"""


def run(workloads):
    with tempfile.TemporaryDirectory(dir=workloads) as scratch:
        scratch = Path(scratch)
        yield _cost("this machine", scratch / "here")
        gpus = fake_nvml.environment(fake_nvml.build(scratch), [fake_nvml.gpu(n) for n in range(GPUS)])
        setup = LARGE_NODE.format(str(_large_proc(scratch / "proc")), THREADS)
        yield _cost(f"a made-up node of {THREADS} threads and {GPUS} GPUs", scratch / "large", setup, gpus)
        yield from _opening(scratch)


def _cost(what, folder, setup="", variables=None):
    program = f"{setup}\nimport sys\nfrom viewer.cli import main\nsys.exit(main())"
    command = [sys.executable, "-c", program, "record", "-o", folder, "--", sys.executable, "-c", TRAINING]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | (variables or {})) as process:
        time.sleep(3)
        before = _cpu_seconds(process.pid)
        time.sleep(SECONDS)
        percent = 100 * (_cpu_seconds(process.pid) - before) / SECONDS
        memory = psutil.Process(process.pid).memory_info().rss
        process.terminate()
    (found,), _ = read(folder)
    check(len(found.system["cpu.0.percent"]) >= SECONDS, "samples are missing")
    check(len(found.series["loss"]) >= 5 * SECONDS, "losses are missing")
    check(not setup or f"cpu.{THREADS - 1}.mhz" in found.system, "the made-up node was not read")
    measured = f"{percent:.2f}% of a core, {memory / 2**20:.0f} MiB, {len(found.system)} readings"
    return Result(f"Recording at 1 Hz, 10 lines a second, {what}", measured, "1%", percent <= 1)


def _cpu_seconds(pid):
    # The process's CPU clock, which unlike /proc counts in nanoseconds.
    return time.clock_gettime(~pid << 3 | 2)


def _large_proc(folder):
    folder.mkdir()
    total, first, *rest = Path("/proc/stat").read_text().splitlines()
    rows = [f"cpu{n} {first.partition(' ')[2]}" for n in range(THREADS)]
    (folder / "stat").write_text("\n".join([total, *rows, *(r for r in rest if not r.startswith("cpu")), ""]))
    (folder / "cpuinfo").write_text(
        f"{Path('/proc/cpuinfo').read_text().split(chr(10) * 2)[0]}\n\n" * THREADS
    )
    return folder


def _opening(scratch):
    names = [f"cpu.{n}.{quantity}" for quantity in ("percent", "mhz") for n in range(THREADS)]
    names += [
        f"gpu.{n}.{quantity}" for n in range(GPUS) for quantity in ("percent", "watts", "celsius", "mhz")
    ]
    random = np.random.default_rng(0)
    minute = [
        (n, dict(zip(names, random.integers(0, 100, len(names)).tolist(), strict=True))) for n in range(60)
    ]
    path = write_recording(scratch / "day", minute) / recording.READINGS_FILE
    *head, data = path.read_bytes().split(b"\n", 2)
    rows = np.tile(np.frombuffer(data, np.uint8).reshape(60, -1), (DAY // 60, 1))
    rows[:, 1:9] = (START + np.arange(DAY, dtype="<f8")).view(np.uint8).reshape(DAY, 8)
    path.write_bytes(b"\n".join([*head, rows.tobytes()]))
    del rows

    began = time.process_time()
    (day,), _ = read(path.parent)
    ours = time.process_time() - began
    check(day.system[names[7]].values[-1] == minute[-1][1][names[7]], "the last sample differs")
    check({len(series) for series in day.system.values()} == {DAY}, "samples are missing")
    text = scratch / "hour.csv"
    np.savetxt(text, np.array([series.values[:3600] for series in day.system.values()]).T, "%g", ",")
    began = time.process_time()
    np.loadtxt(text, delimiter=",")
    peer = 24 * (time.process_time() - began)
    size = f"{path.stat().st_size / 1e6:.0f} MB, {len(names) * DAY / 1e6:.0f}M values"
    yield Result(
        f"Open {THREADS} threads × 24 h at 1 Hz ({size})",
        f"{ours:.2f} s; {ours / peer:.2f} × numpy's `loadtxt` on the same values (one hour, times 24)",
    )

    costs = []
    for moment in START + random.uniform(0, DAY, 200):
        began = time.process_time()
        machine = machine_at(day.machine, day.system, moment)
        costs.append(time.process_time() - began)
        check(len(machine.core_percent) == THREADS, "threads are missing")
    cost = 1000 * statistics.median(costs)
    yield Result("Replay that machine at one moment", f"{cost:.1f} ms", "4 ms", cost <= 4)
