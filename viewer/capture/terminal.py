"""The pseudo-terminal that a recorded command writes to. POSIX."""

import os
import sys
import termios
from contextlib import suppress

assert sys.platform != "win32"


class Terminal:
    """A pseudo-terminal for output only. The command keeps the real one for its input and its signals."""

    def __init__(self, real: int) -> None:
        self._real = real
        self.ends = os.openpty()
        modes = termios.tcgetattr(real)
        modes[1] &= ~termios.OPOST  # The real terminal will turn the line ends.
        termios.tcsetattr(self.ends[1], termios.TCSANOW, modes)
        self._modes = termios.tcgetattr(self.ends[1])
        self.copy_size()

    @classmethod
    def like(cls, target: int) -> "Terminal | None":
        if not os.isatty(target):
            return None
        try:
            return cls(target)
        except (OSError, termios.error):
            return None

    def copy_size(self) -> bool:
        with suppress(OSError, termios.error):
            size = termios.tcgetwinsize(self._real)
            if size != termios.tcgetwinsize(self.ends[0]):
                termios.tcsetwinsize(self.ends[0], size)
                return True
        return False

    def copy_modes(self) -> None:
        """Curses sets how keys are read on its output, which is this terminal and not the keyboard's."""
        with suppress(OSError, termios.error):
            modes = termios.tcgetattr(self.ends[0])
            if modes != self._modes:
                self._modes = modes
                output_modes = modes[1] | (termios.tcgetattr(self._real)[1] & termios.OPOST)
                termios.tcsetattr(self._real, termios.TCSANOW, [modes[0], output_modes, *modes[2:]])
