"""Real servers on loopback, with throwaway keys, for the tests and the benchmark."""

import contextlib
import getpass
import os
import queue
import socket
import subprocess
import threading
import time
import warnings
from pathlib import Path

with warnings.catch_warnings(action="ignore"):
    import asyncssh

SSHD = "/usr/sbin/sshd"


def new_key(path, passphrase=None):
    key = asyncssh.generate_private_key("ssh-ed25519")
    key.write_private_key(path, passphrase=passphrase, rounds=1, ignore_few_rounds=True)
    key.write_public_key(f"{path}.pub")
    path.chmod(0o600)
    return key


class Sshd:
    """OpenSSH's server, one for each connection, behind a line that can be slowed, counted and cut."""

    def __init__(self, folder, round_trip=0.0):
        self.folder, self.home, self.round_trip = folder, folder / "home", round_trip
        self.home.mkdir(parents=True)
        self.key, self.known_hosts = folder / "user_key", folder / "known_hosts"
        new_key(self.key)
        self.change_host_key()
        self.sent = self.connections = 0
        # The server is killed when it has sent this many bytes in all.
        self.kill_at = None
        self.is_down = False
        self._processes, self._threads = [], []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {(folder / 'host_key.pub').read_text()}")
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host_key\nAuthorizedKeysFile {self.key}.pub\nStrictModes no\n"
            f"UsePAM {_needs_pam()}\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\n"
            f"PermitOpen 127.0.0.1:*\nSubsystem sftp internal-sftp -d {self.home}\n"
        )
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # Root's sshd will not start without it.
        self._start(self._accept)

    def change_host_key(self):
        new_key(self.folder / "host_key")

    def entry(self, alias, **more):
        """Its part of a client's config. Nothing falls back to the user's own keys, hosts or agent."""
        settings = {
            "HostName": "127.0.0.1",
            "Port": self.port,
            "User": getpass.getuser(),
            "IdentityFile": self.key,
            "IdentityAgent": "none",
            "UserKnownHostsFile": self.known_hosts,
            "GlobalKnownHostsFile": os.devnull,
        }
        return f"Host {alias}\n" + "".join(f"  {name} {value}\n" for name, value in (settings | more).items())

    def kill(self):
        while self._processes:
            process, line = self._processes.pop()
            with contextlib.suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)
            process.kill()
            process.wait()

    def stop(self):
        self.is_down = None
        socket.create_connection(("127.0.0.1", self.port)).close()
        self._threads[0].join()
        self.kill()
        for thread in self._threads:
            thread.join()

    def _start(self, job, *arguments):
        thread = threading.Thread(target=job, args=arguments, daemon=True)
        thread.start()
        self._threads.append(thread)
        return thread

    def _accept(self):
        with self._listener:
            while (client := self._listener.accept()[0]) and self.is_down is not None:
                if self.is_down:
                    client.close()
                    continue
                self.connections += 1
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                line, far_end = socket.socketpair()
                with far_end:
                    command = [SSHD, "-i", "-f", self.folder / "sshd_config", "-E", self.folder / "log"]
                    self._processes.append((subprocess.Popen(command, stdin=far_end, stdout=far_end), line))
                self._start(self._join, client, line)
            client.close()

    def _join(self, client, line):
        with client, line:
            upstream = self._start(self._carry, client, line, False)
            self._carry(line, client, True)
            upstream.join()

    def _carry(self, source, target, counts):
        on_the_way = queue.SimpleQueue()
        delivery = self._start(_deliver, on_the_way, target)
        with contextlib.suppress(OSError):
            while data := source.recv(2**18):
                self.sent += len(data) * counts
                if counts and self.kill_at is not None and self.sent > self.kill_at:
                    self.kill_at = None
                    self.kill()
                    break
                on_the_way.put((time.monotonic() + self.round_trip / 2, data))
        on_the_way.put(None)
        delivery.join()


def _needs_pam():
    """Without it, sshd turns away a root whose password is locked, even with a key."""
    with contextlib.suppress(OSError):
        return "yes" if os.geteuid() == 0 and "\nroot:!" in "\n" + Path("/etc/shadow").read_text() else "no"
    return "no"


def _deliver(on_the_way, target):
    with contextlib.suppress(OSError):
        while packet := on_the_way.get():
            time.sleep(max(packet[0] - time.monotonic(), 0))
            target.sendall(packet[1])
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def write_log(path: Path, steps, value=0.5):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(f'{{"step": {step}, "loss": {value + 1 / (step + 1)}}}\n' for step in steps)
    return path
