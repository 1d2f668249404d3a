"""A process with all that it starts, treated as one thing that can be watched and ended."""

import asyncio
import codecs
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from kamchatka_tui.workspace.files import explained

GRACE_SECONDS = 1.0

_DRAIN_SECONDS = 0.2
_FIRST_POLL_SECONDS = 0.002
_LONGEST_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Launch:
    """How to start a program. `restrict` runs in the new process, just before the program."""

    argv: tuple[str, ...]
    variables: Mapping[str, str] = field(default_factory=dict)
    restrict: Callable[[], None] | None = None


class Process(asyncio.SubprocessProtocol):
    """A program in a session of its own, so with no terminal. Its text goes to `sink`."""

    _transport: asyncio.SubprocessTransport

    def __init__(self, sink: Callable[[str], None]) -> None:
        self.sink = sink
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()

    @classmethod
    async def start(
        cls, launch: Launch, cwd: Path, environment: Mapping[str, str], sink: Callable[[str], None]
    ) -> Self:
        """Start a program with no input, and with stdout and stderr in one stream."""
        with explained(f"start {launch.argv[0]} in {cwd}"):
            _, process = await asyncio.get_running_loop().subprocess_exec(
                lambda: cls(sink),
                *launch.argv,
                cwd=cwd,
                env={**environment, **launch.variables},
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=launch.restrict,
            )
        return process

    async def wait(self) -> int:
        """The program's own exit status, as a shell gives it. Its children may still run."""
        await self._exited.wait()
        status = self._transport.get_returncode() or 0
        return status if status >= 0 else 128 - status

    async def has_survivors(self) -> bool:
        """After the program's exit, let its last output arrive and see if anything still runs."""
        await self._drain()
        return not await session_ended(self._transport.get_pid(), _DRAIN_SECONDS)

    async def wait_for_survivors(self) -> None:
        """Wait until nothing that the program started is running."""
        await session_ended(self._transport.get_pid(), float("inf"))

    async def stop(self) -> None:
        """End whatever still runs, keep its last words, and let go of the pipe."""
        try:
            await end_session(self._transport.get_pid())
            await self._drain()
            await self._exited.wait()
        finally:
            with suppress(PermissionError):
                self._transport.close()

    async def _drain(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                await self._drained.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        """Keep the handle on the new process."""
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        """Pass on text, holding back half a character until the rest comes."""
        self.sink(self._decoder.decode(data))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        """Note that every writer has closed the pipe."""
        self.sink(self._decoder.decode(b"", final=True))
        self._drained.set()

    def process_exited(self) -> None:
        """Note the exit. `asyncio.subprocess` would also wait for children that hold the pipe."""
        self._exited.set()


async def end_session(leader: int) -> None:
    """Ask every process of a session to end, and kill those that have not in a moment."""
    if not _signal_session(leader, signal.SIGTERM):
        return
    try:
        await session_ended(leader, GRACE_SECONDS)
    finally:  # A second interrupt cuts the grace short, but spares nothing.
        _signal_session(leader, signal.SIGKILL)
    await session_ended(leader, GRACE_SECONDS)


async def session_ended(leader: int, seconds: float) -> bool:
    """Wait for a session to empty. No event tells of the end of another process's child."""
    deadline, pause = time.monotonic() + seconds, _FIRST_POLL_SECONDS
    while _signal_session(leader, 0):
        if (left := deadline - time.monotonic()) <= 0:
            return False
        await asyncio.sleep(min(pause, left))
        pause = min(pause * 2, _LONGEST_POLL_SECONDS)
    return True


def _signal_session(leader: int, number: int) -> bool:
    """Signal each process group of a session, and say whether there was any."""
    reached = False
    for group in _groups_of(leader):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached = True
    return reached


def _groups_of(leader: int) -> set[int]:
    """The groups with a living member. Programs such as `timeout` make one of their own."""
    if sys.platform != "linux":
        return {leader}
    groups = set()
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 (a third of the time)
        with suppress(OSError):
            if os.getsid(int(name)) == leader:
                record = Path("/proc", name, "stat").read_bytes()
                state, _, group, *_ = record.rpartition(b")")[2].split()
                if state != b"Z":
                    groups.add(int(group))
    return groups
