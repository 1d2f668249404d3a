"""Watching and ending a Unix session: a process and all that it has started."""

import asyncio
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

GRACE_SECONDS = 1.0
_FIRST_POLL_SECONDS = 0.002
_LONGEST_POLL_SECONDS = 0.5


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
