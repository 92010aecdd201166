"""This machine, now."""

import platform
from functools import reduce
from typing import Self

from viewer.capture import cpu
from viewer.capture.disks import Disks
from viewer.capture.nvidia import Nvidia
from viewer.model.machine import Machine


class Sampler:
    """Create, use and close it in one thread, and not the GUI's: a sample can take most of a second."""

    def __init__(self) -> None:
        self._identity = Machine(
            host=platform.node() or None,
            os=platform.platform(),
            python=f"{platform.python_implementation()} {platform.python_version()}".removeprefix("CPython "),
        )
        self._processors = cpu.Processors()
        self._disks = Disks()
        self._nvidia = Nvidia()

    def sample(self) -> Machine:
        """Load covers the time since the previous call; the first call measures for a moment."""
        # Each source fills its own fields of an otherwise empty machine.
        parts = (
            self._processors.sample(),
            cpu.memory(),
            Machine(disks=self._disks.sample(cpu.mounts())),
            self._nvidia.sample(),
        )
        return reduce(Machine.completed_by, parts, self._identity)

    def close(self) -> None:
        self._nvidia.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
