"""The command on a pseudo-terminal, timed from a key to the output that shows it."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path

from tests.support.rig import COMMAND


class PtyProgram:
    def __init__(self, folder, command, env):
        self.fd, child = pty.openpty()
        self._set_size(160, 48)
        self.began = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            stdin=child,
            stdout=child,
            stderr=child,
            cwd=folder,
            env={**env, "TERM": "xterm-256color"},
        )
        os.close(child)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)

    def send(self, keys):
        os.write(self.fd, keys.encode())

    def wait_for(self, text, seconds=60):
        """Read until some output holds the text. Gives the time at which it came."""
        seen, deadline = b"", time.perf_counter() + seconds
        while text.encode() not in seen:
            assert select.select([self.fd], [], [], max(deadline - time.perf_counter(), 0))[0], text
            seen = seen[-100:] + os.read(self.fd, 1 << 16)
        return time.perf_counter()

    def read_for(self, seconds):
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            if select.select([self.fd], [], [], left)[0]:
                with suppress(OSError):  # The program has ended.
                    os.read(self.fd, 1 << 16)

    def settle(self, quiet=0.5):
        """Read until there has been no output for a while, and no work either."""
        while True:
            before = self.cpu()
            if select.select([self.fd], [], [], quiet)[0]:
                os.read(self.fd, 1 << 16)
            elif self.cpu() - before < 0.02:
                return

    def latency(self, keys, text):
        began = time.perf_counter()
        self.send(keys)
        return self.wait_for(text) - began

    def resize(self, width, height, text):
        self._set_size(width, height)
        began = time.perf_counter()
        self.process.send_signal(signal.SIGWINCH)
        return self.wait_for(text) - began

    def cpu(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) / 1024

    def _set_size(self, width, height):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))


class PtyApp(PtyProgram):
    def __init__(self, folder, *arguments, home=None):
        ours = {"KAMCHATKA_HOME": str(home or folder / "home"), "KAMCHATKA_OFFLINE": "1"}
        ours["PYTHONDONTWRITEBYTECODE"] = ""  # An install has bytecode, and a checkout may not.
        super().__init__(folder, [*COMMAND, *map(str, arguments)], {**os.environ, **ours})
