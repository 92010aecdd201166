"""`runview record` as a user's shell sees it."""

import os
import select
import signal
import subprocess
import sys
import time

import pytest

from tests.logs import read
from tests.recordings import console_lines

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell, signals and terminals")
termios = pytest.importorskip("termios")

PROGRAM = """
import sys
sys.modules["PySide6"] = None  # Any import of Qt now fails.
{setup}
from viewer.cli import main
sys.exit(main())
"""
# Says which signals it gets, each time, until its input ends.
LISTENER = """
import os, select, signal
arrivals, bell = os.pipe()
os.set_blocking(bell, False)
signal.set_wakeup_fd(bell)
for name in "INT", "TERM", "USR1", "USR2", "HUP":
    signal.signal(signal.Signals["SIG" + name], lambda *_: None)
os.write(1, b"ready\\n")
while arrivals in select.select([arrivals, 0], [], [])[0]:
    os.write(1, signal.Signals(os.read(arrivals, 1)[0]).name.encode() + b"\\n")
"""
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}


def python(source):
    return [sys.executable, "-S", "-c", source]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "new" / "trial"


@pytest.fixture
def record(folder):
    """Starts a recorder in a session of its own, and leaves none of that session's group behind."""
    started = []

    def start(*command, options=("--interval", "0.05"), setup="", **more):
        words = [sys.executable, "-c", PROGRAM.format(setup=setup), "record", "-o", folder, *options]
        started.append(subprocess.Popen([*words, "--", *command], start_new_session=True, **PIPES | more))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass


@pytest.fixture
def terminal(record):
    """Starts a recorder on a terminal of 30 by 100, and gives the user's end of it too."""
    screen, device = os.openpty()
    termios.tcsetwinsize(screen, (30, 100))
    setup = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)"
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], device)
    yield lambda *command, then="": (record(*command, setup=f"{setup}\n{then}", **streams), screen)
    os.close(screen)
    os.close(device)


def until(source, wanted):
    """What comes out of a descriptor, up to and including `wanted`."""
    seen = b""
    while not seen.endswith(wanted):
        assert select.select([source], [], [], 60)[0], seen
        byte = os.read(source if isinstance(source, int) else source.fileno(), 1)
        assert byte, seen
        seen += byte
    return seen


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def the_run(folder):
    (run,), problems = read(folder)
    assert [problem for problem in problems if problem.severity != "info"] == []
    return run


def sample_count(folder):
    runs, _ = read(folder)
    return len(runs[0].system.get("cpu.percent", ())) if runs else 0


def test_a_training_passes_through_and_becomes_a_run(record, folder, tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        "import sys\n"
        "sys.stderr.buffer.write(b'\\xff\\0' + sys.stdin.buffer.read() + repr(sys.argv[1:]).encode())\n"
        "for step in range(1, 6): print(f'step {step} loss {1 / step:.3f}', sys.stdout.isatty())\n"
        "sys.exit(3)"
    )
    began = time.time()
    environment = os.environ | {"API_TOKEN": "hush-hush", "SLURM_JOB_ID": "77", "CUDA_VISIBLE_DEVICES": "2,3"}
    process = record(sys.executable, script, "--lr", "3e-4", "-o", "x", "--", "-h", env=environment)
    out, err = process.communicate(b"in\r\n")
    assert process.returncode == 3
    assert out.decode() == "".join(f"step {step} loss {1 / step:.3f} False\n" for step in range(1, 6))
    assert err == b"\xff\0in\r\n['--lr', '3e-4', '-o', 'x', '--', '-h']"

    run = the_run(folder)
    assert (run.name, run.state, run.exit_code, run.config["lr"]) == ("trial", "failed", 3, 3e-4)
    assert run.series["loss"].values.tolist() == [1, 0.5, 0.333, 0.25, 0.2]
    assert began - 0.001 <= run.series["loss"].times[0] <= time.time()
    assert {"cpu.percent", "memory.used_bytes", "disk./.used_bytes"} <= run.system.keys()
    assert run.machine.cpu_logical == os.cpu_count()
    assert (run.machine.details["SLURM job"], run.machine.details["CUDA_VISIBLE_DEVICES"]) == ("77", "2,3")
    assert not any(b"hush" in path.read_bytes() for path in folder.iterdir())
    assert [line.stream for line in console_lines(folder)].count("err") == 2


def test_streams_that_go_to_one_place_keep_their_order(record):
    source = "import os\nfor n in range(2000): os.write(1 + n % 2, b'%d\\n' % n)"
    out, _ = record(*python(source), stderr=subprocess.STDOUT).communicate()
    assert out.split() == [b"%d" % n for n in range(2000)]


def test_the_command_inherits_what_we_did_and_no_more(record, tmp_path):
    reading, writing = os.pipe()
    script = tmp_path / "no-interpreter-line"
    script.write_text(f'kill -HUP $$; echo "${{LC_CTYPE-unset}}" >/dev/fd/{writing}; echo lost')
    script.chmod(0o755)
    setup = "import os, signal; signal.signal(signal.SIGHUP, signal.SIG_IGN); os.close(1); sys.stdout = None"
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG"))}
    process = record(script, setup=setup, pass_fds=[writing], env=environment)
    os.close(writing)
    assert process.wait() == 1  # Its standard output is closed too.
    with open(reading) as passed:
        assert passed.read() == "unset\n" or sys.platform != "linux"


def test_each_signal_arrives_once_whoever_it_was_sent_to(record):
    process = record(*python(LISTENER))
    until(process.stdout, b"ready\n")
    sent = [(os.kill, "SIGTERM"), (os.killpg, "SIGTERM"), (os.killpg, "SIGINT"), (os.kill, "SIGUSR1")]
    sent += [(os.killpg, "SIGHUP"), (os.kill, "SIGUSR2")]
    for send, name in sent:
        send(process.pid, signal.Signals[name])
        assert until(process.stdout, b"\n") == f"{name}\n".encode()
    assert (*process.communicate(), process.returncode) == (b"", b"", 0)


def test_death_by_a_signal_is_passed_on(record, folder):
    process = record("sh", "-c", "printf 'last words'; kill -KILL $$")
    assert (*process.communicate(), process.returncode) == (b"last words", b"", -signal.SIGKILL)
    run = the_run(folder)
    assert (run.state, run.exit_code, run.last_error.cause) == ("killed", 137, "killed")
    assert [line.text for line in console_lines(folder)] == ["last words"]


def test_a_terminal_stays_a_terminal(terminal, folder):
    source = """
import os, signal, sys, time, tty
os.environ["PYTHON_COLORS"] = "0"  # From 3.13 on, a traceback on a terminal is coloured.
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"now %d %d" % tuple(os.get_terminal_size(1))))
print("\\x1b[1mtty", *map(os.isatty, range(3)), *os.get_terminal_size(2))
print("got", input())
tty.setcbreak(1)
print("key?")
print("key", os.read(0, 1), flush=True)
time.sleep(60)
"""
    process, screen = terminal(*python(source))
    assert until(screen, b"\n") == b"\x1b[1mtty True True True 100 30\r\n"
    os.write(screen, b"hello\n")
    assert until(screen, b"key?\r\n") == b"hello\r\ngot hello\r\nkey?\r\n"
    os.write(screen, b"q")
    assert until(screen, b"\n") == b"key b'q'\r\n"
    termios.tcsetwinsize(screen, (40, 120))
    until(screen, b"now 120 40")
    os.write(screen, b"\x03")
    until(screen, b"KeyboardInterrupt\r\n")
    assert process.wait() == -signal.SIGINT
    assert the_run(folder).exit_code == 130


def test_job_control_stops_and_resumes_both_and_ctrl_c_comes_once(terminal):
    # A shell in brief: the recorder is its foreground job, and a stopped job gets `fg` at once.
    shell = """
import os, signal
if job := os.fork():
    _, status = os.waitpid(job, os.WUNTRACED)
    print("stopped by", os.WSTOPSIG(status), flush=True)
    os.killpg(job, signal.SIGCONT)
    os._exit(os.waitstatus_to_exitcode(os.waitpid(job, 0)[1]))
os.setpgid(0, 0)
signal.signal(signal.SIGTTOU, signal.SIG_IGN)
os.tcsetpgrp(0, os.getpid())
print("job", os.getpid(), flush=True)
"""
    process, screen = terminal(*python(LISTENER), then=shell)
    job = int(until(screen, b"ready\r\n").split()[1])
    os.write(screen, b"\x1a")
    until(screen, b"stopped by %d\r\n" % signal.SIGTSTP)
    os.write(screen, b"\x03")
    seen = until(screen, b"SIGINT\r\n")
    os.kill(job, signal.SIGTERM)
    assert (seen + until(screen, b"SIGTERM\r\n")).count(b"SIGINT") == 1
    os.write(screen, b"\x04")
    assert process.wait() == 0


def test_a_missing_command_leaves_no_recording(record, folder):
    process = record("no-such-program")
    assert process.communicate() == (b"", b"runview: no-such-program: command not found\n")
    assert (process.returncode, list(folder.iterdir())) == (127, [])


def test_a_background_process_neither_holds_us_nor_loses_its_output(record):
    process = record("sh", "-c", "exec 3<&0; (read word <&3; echo late $word) & echo early")
    assert process.wait(60) == 0
    process.stdin.write(b"news\n")
    assert process.stdout.read() == b"early\nlate news\n"


def test_a_reader_that_leaves_ends_the_command_as_it_would_have(record):
    process = record("yes")
    until(process.stdout, b"y\n")
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize(
    ("room", "words"), [(0, "the command runs unrecorded"), (10**6, "the command runs on")]
)
def test_a_full_disk_stops_the_recording_and_not_the_command(record, folder, room, words):
    setup = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    process = record(*python("for n in range(20000): print(n, 'x' * 60)\nraise SystemExit(5)"), setup=setup)
    out, err = process.communicate()
    assert (process.returncode, out.count(b"\n"), err.count(b"\n")) == (5, 20000, 1)
    assert f"File too large; {words}" in err.decode()
    if room:
        assert console_lines(folder)[0].text == f"0 {'x' * 60}"


def test_a_kill_keeps_the_samples_and_a_second_try_changes_nothing(record, folder):
    process = record()
    wait_for(lambda: sample_count(folder) >= 3)
    process.kill()
    process.wait()
    assert sample_count(folder) >= 3
    assert the_run(folder).state is None

    before = {path: path.read_bytes() for path in folder.iterdir()}
    again = record("echo", "ran")
    assert again.communicate() == (
        b"",
        f"runview: cannot record into {folder}: it already holds a recording\n".encode(),
    )
    assert again.returncode == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("duration", ["0.3", None])
def test_with_no_command_it_ends_on_time_or_on_ctrl_c(record, folder, duration):
    process = record(options=["--interval", "0.05", *(["--duration", duration] if duration else [])])
    if not duration:
        wait_for(lambda: sample_count(folder))
        process.send_signal(signal.SIGINT)
    assert (*process.communicate(), process.returncode) == (b"", b"", 0)
    run = the_run(folder)
    assert (run.state, run.exit_code, run.series) == ("finished", None, {})
    assert 1 <= len(run.system["cpu.percent"]) <= (7 if duration else 10**6)
