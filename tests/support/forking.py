"""Runs the command in a fork of a process that has already imported it.

Most of a short run is imports. Each fork has its own arguments, folder, environment and pipes,
and ends as Python ends. Tests of the launch itself start a new Python instead.
"""

import atexit
import gc
import os
import runpy
import signal
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from typing import NamedTuple, TextIO

LOADED = (
    "kamchatka_tui.cli",
    "kamchatka_tui.headless.entry",
    "kamchatka_tui.agent.run",
    "kamchatka_tui.agent.built_in_tools",
    "kamchatka_tui.permissions.closed_file_scan",
    "kamchatka_tui.sandbox.bubblewrap",
    "kamchatka_tui.sandbox.network.port_forwarding",
    "kamchatka_tui.subagents.task",
    "kamchatka_tui.providers.client",
    "kamchatka_tui.providers.discovery",
    "anyio._backends._asyncio",
    "httpcore",
)


class Fork(NamedTuple):
    pid: int
    stdin: TextIO
    stdout: TextIO
    stderr: TextIO
    wait: Callable[[], int]


@contextmanager
def forked(arguments, cwd):
    """As `subprocess.Popen` with three pipes. If the block raises, the command is killed."""
    parent = _parent()
    try:
        parent.connection.send(([*map(str, arguments)], cwd, dict(os.environ)))
        with parent.pipe("w") as stdin, parent.pipe("r") as stdout, parent.pipe("r") as stderr:
            fork = Fork(
                parent.connection.recv(), stdin, stdout, stderr, cache(parent.connection.recv)
            )
            yield fork
        fork.wait()
    except BaseException:
        _parent.cache_clear()
        parent.close()
        raise


def run_forked(arguments, cwd, stdin):
    """As `subprocess.run` with text and captured output."""
    with forked(arguments, cwd) as fork, ThreadPoolExecutor() as threads:
        texts = [threads.submit(output.read) for output in (fork.stdout, fork.stderr)]
        try:
            with suppress(BrokenPipeError), fork.stdin:
                fork.stdin.write(stdin)
            status = fork.wait()
        except BaseException:
            os.kill(fork.pid, signal.SIGKILL)  # Else the threads would read for ever.
            raise
        return subprocess.CompletedProcess(arguments, status, *(text.result() for text in texts))


class _Parent:
    """The process that forks. It has one child at a time."""

    def __init__(self):
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                cwd=Path(__file__).parents[2],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        atexit.register(self.close)

    def close(self):
        atexit.unregister(self.close)
        with self.process, self.connection:
            os.killpg(self.process.pid, signal.SIGKILL)
            sys.stderr.write(self.process.stderr.read().decode())

    def pipe(self, mode):
        """Hand one end of a new pipe to the next child, and give the other."""
        reading, writing = os.pipe()
        ours, theirs = (writing, reading) if mode == "w" else (reading, writing)
        send_handle(self.connection, theirs, self.process.pid)
        os.close(theirs)
        return os.fdopen(ours, mode, encoding="utf-8")


_parent = cache(_Parent)


def _load():
    from pydantic import BaseModel

    gc.disable()
    for name in LOADED:
        import_module(name)
    models = BaseModel.__subclasses__()
    for model in models:
        models += model.__subclasses__()
        model.model_rebuild(raise_errors=False)
    gc.freeze()
    gc.enable()


def _serve(connection):
    """Fork for each order. This returns only in a child, which is then ready to be the command."""
    while True:
        arguments, cwd, environment = connection.recv()
        streams = [recv_handle(connection) for _ in range(3)]
        child = os.fork()
        for number, stream in enumerate(streams):
            if not child:
                os.dup2(stream, number)
            os.close(stream)
        if not child:
            os.chdir(cwd)
            os.environ.clear()
            os.environ.update(environment)
            sys.argv[1:], sys.path[0] = arguments, str(cwd)
            return
        connection.send(child)
        connection.send(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    _load()
    with Connection(int(sys.argv[1])) as orders:
        _serve(orders)
    runpy.run_module("kamchatka_tui", run_name="__main__", alter_sys=True)
