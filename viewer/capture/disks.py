"""The mounts that can hold data, and how full they are."""

import os
import shutil
import threading
import time
from collections.abc import Iterable
from typing import NamedTuple

from viewer.capture.kernel_files import valid_text
from viewer.model.machine import Disk

_PATIENCE_S = 0.5
# Most pseudo file systems have no size and drop out by themselves. These claim one, or, like autofs,
# mount something when asked.
_NOT_STORAGE = frozenset(
    {
        "",  # An empty drive on Windows.
        "autofs",
        "cgroup",
        "cgroup2",
        "devfs",
        "devpts",
        "devtmpfs",
        "efivarfs",
        "fuse.snapfuse",
        "hugetlbfs",
        "iso9660",
        "nsfs",
        "overlay",
        "proc",
        "ramfs",
        "rootfs",
        "squashfs",
        "sysfs",
        "tmpfs",
    }
)
_SYSTEM_FOLDERS = (
    "/boot/",
    "/dev/",
    "/efi/",
    "/proc/",
    "/run/",
    "/snap/",
    "/sys/",
    "/System/Volumes/",
    "/usr/lib/wsl/",
    "/var/lib/docker/",
    "/var/lib/kubelet/",
    "/var/snap/",
)
_REMOVABLE_FOLDER = "/run/media/"


class Mount(NamedTuple):
    path: str
    device: str
    kind: str


class Disks:
    """Measures mounts without ever waiting long: asking a dead network mount can block for good."""

    def __init__(self) -> None:
        self._unanswered: dict[Mount, _Probe] = {}

    def sample(self, mounts: Iterable[Mount]) -> tuple[Disk, ...]:
        # A later mount hides an earlier one at the same path.
        visible = {mount.path: mount for mount in mounts}.values()
        wanted = sorted(filter(_holds_data, visible), key=lambda mount: (len(mount.path), mount.path))
        # A mount that is still stuck is neither asked nor waited for again.
        probes = {mount: self._unanswered.get(mount) or _Probe(mount.path) for mount in wanted}
        deadline = time.monotonic() + _PATIENCE_S
        for mount, probe in probes.items():
            if mount not in self._unanswered:
                probe.done.wait(max(0.0, deadline - time.monotonic()))
        self._unanswered = {mount: probe for mount, probe in probes.items() if not probe.done.is_set()}

        # Bind mounts and subvolumes repeat a volume; its shortest path stands for it.
        volumes: dict[str, Disk] = {}
        for mount, probe in probes.items():
            if disk := probe.disk:
                volumes.setdefault(_volume(mount), disk)
        return tuple(sorted(volumes.values(), key=lambda disk: disk.mount or ""))


class _Probe:
    """One question to one mount, on a daemon thread so that it cannot hold up the exit."""

    def __init__(self, path: str) -> None:
        # Listed with no sizes until it answers; None once it turns out to be no disk.
        self.disk: Disk | None = Disk(valid_text(path))
        self.done = threading.Event()
        threading.Thread(target=self._measure, args=(path,), name="disk probe", daemon=True).start()

    def _measure(self, path: str) -> None:
        try:
            usage = shutil.disk_usage(path)
            # Containers mount single files too, such as /etc/hosts.
            is_disk = usage.total > 0 and os.path.isdir(path)
            self.disk = Disk(valid_text(path), usage.total, usage.used) if is_disk else None
        except OSError:
            self.disk = None
        finally:
            self.done.set()


def _holds_data(mount: Mount) -> bool:
    # The root counts whatever it is: an overlay in a container, memory on a diskless node.
    if mount.path == "/":
        return True
    system = f"{mount.path}/".startswith(_SYSTEM_FOLDERS) and not mount.path.startswith(_REMOVABLE_FOLDER)
    return mount.kind not in _NOT_STORAGE and not system


def _volume(mount: Mount) -> str:
    # A bare word such as "none" or "s3fs" names the driver, which unrelated mounts share.
    return mount.device if "/" in mount.device else mount.path
