import os
from types import SimpleNamespace

import pytest

from viewer.capture import container
from viewer.model.machine import Machine

HOST = Machine(cpu_logical=8, memory_bytes=1000)


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    state = SimpleNamespace(now=0.0, allowed=range(8))

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    def mount(root, place, kind, options):
        return f"30 20 0:9 {root} {tmp_path}/{place} rw shared:4 - {kind} {kind} {options}"

    monkeypatch.setattr(container, "_SELF", tmp_path)
    monkeypatch.setattr(container, "time", SimpleNamespace(monotonic=lambda: state.now))
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(state.allowed), raising=False)
    state.write, state.mount = write, mount
    return state


def test_version_2_takes_the_tightest_limit_above_it(kernel):
    kernel.write(
        {
            "cgroup": "0::/job/step",
            "mountinfo": kernel.mount("/", r"all\040groups", "cgroup2", "rw"),
            "all groups/job/step/cpu.max": "max 100000",
            "all groups/job/step/memory.max": 800,
            "all groups/job/cpu.max": "250000 100000",
            "all groups/job/cpu.stat": "usage_usec 1000000",
            "all groups/job/memory.max": 500,
            "all groups/job/memory.current": 450,
            "all groups/job/memory.stat": "active_file 7\ninactive_file 150",
        }
    )
    limits = container.Container()
    kernel.now, kernel.allowed = 2.0, [5, 1, 2]
    kernel.write({"all groups/job/cpu.stat": "usage_usec 4000000"})
    assert limits.sample(HOST) == Machine(
        cpu_limit=2.5,
        cpu_affinity=(1, 2, 5),
        container_cpus_used=1.5,
        memory_limit_bytes=500,
        container_memory_used_bytes=300,
    )


def test_version_1_in_a_container_that_mounts_only_its_own_group(kernel):
    mounts = [
        kernel.mount("/docker/a", name, "cgroup", f"rw,{name}")
        for name in ("cpu,cpuacct", "cpuset", "memory")
    ]
    kernel.write(
        {
            "cgroup": "4:memory:/docker/a\n3:cpuset:/docker/a\n2:cpu,cpuacct:/docker/a\n0::/",
            "mountinfo": "\n".join([*mounts, kernel.mount("/", "unified", "cgroup2", "rw")]),
            "cpu,cpuacct/cpu.cfs_quota_us": 50000,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "cpu,cpuacct/cpuacct.usage": 0,
            "memory/memory.limit_in_bytes": 600,
            "memory/memory.usage_in_bytes": 400,
            "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 100",
        }
    )
    limits = container.Container()
    kernel.now = 4.0
    kernel.write({"cpu,cpuacct/cpuacct.usage": 10**9})
    assert limits.sample(HOST) == Machine(
        cpu_limit=0.5, container_cpus_used=0.25, memory_limit_bytes=600, container_memory_used_bytes=300
    )

    kernel.write({"cpu,cpuacct/cpu.cfs_quota_us": -1, "memory/memory.limit_in_bytes": 2**63 - 4096})
    assert limits.sample(HOST) == Machine()


def test_a_system_without_control_groups_has_no_limits(kernel):
    assert container.Container().sample(HOST) == Machine()
