"""Work that the user and the deadline can stop."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

from kamchatka_tui.agent.limits import Limits
from kamchatka_tui.agent.run_result import RunStopped, StopReason

_Value = TypeVar("_Value")


class StoppableTasks:
    """All that is under way in one thread. It is false while there is nothing."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def __bool__(self) -> bool:
        return bool(self._tasks)

    async def run(self, work: Awaitable[_Value], limits: Limits) -> _Value:
        """The work's result. A stop and the deadline each raise `RunStopped`."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        try:
            await _wait_until_deadline(task, limits)
        finally:
            self._tasks.discard(task)
        if task.cancelled():
            raise RunStopped(StopReason.INTERRUPTED, "Stopped.")
        return task.result()

    def stop(self) -> None:
        for task in self._tasks:
            _cancel_once(task)

    async def wait(self) -> None:
        """Wait until all have ended."""
        if self._tasks:
            await asyncio.wait(self._tasks)


async def _wait_until_deadline(task: asyncio.Task[Any], limits: Limits) -> None:
    """However the wait ends, the task has ended too."""
    try:
        await asyncio.wait([task], timeout=limits.seconds_left())
        while not task.done():  # The deadline moves if a subagent is paused meanwhile.
            if (left := limits.seconds_left()) is not None and left <= 0:
                raise limits.past_deadline()
            await asyncio.wait([task], timeout=left)
    finally:
        if not task.done():
            _cancel_once(task)
            await asyncio.wait([task])


def _cancel_once(task: asyncio.Task[Any]) -> None:
    """A second cancellation would cut the task's clean-up short.

    A subagent's run is stopped both by itself and through the call that waits for it.
    """
    if not task.cancelling():
        task.cancel()
