"""Delayed work, so that a burst of changes causes it to run once."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable

from textual.widget import Widget

_STEPS_IN_A_BURST = 3
_SECONDS_OF_A_BURST = 1
_SECONDS_A_FRAME_IN_A_BURST = 0.5


class Pace:
    """How quickly the agent's steps come. Painting each of a burst would slow it, and go unread."""

    def __init__(self) -> None:
        self._steps: deque[float] = deque([-math.inf] * _STEPS_IN_A_BURST, _STEPS_IN_A_BURST)

    def step(self, now: float) -> None:
        """Take note of a step."""
        self._steps.append(now)

    def least_delay(self, now: float) -> float:
        """How long painting should wait, at the least."""
        return _SECONDS_A_FRAME_IN_A_BURST if now - self._steps[0] < _SECONDS_OF_A_BURST else 0


class Debouncer:
    """Runs some work a moment after it is asked for, and never twice at once.

    Nothing ticks while there is nothing to do.
    """

    def __init__(
        self,
        owner: Widget,
        seconds: float,
        work: Callable[[], Awaitable[None]],
        pace: Pace | None = None,
    ) -> None:
        self._pace = pace or Pace()
        self._owner = owner
        self.seconds = seconds
        self._work = work
        self._timer: asyncio.TimerHandle | None = None
        self._running = asyncio.Lock()
        self._due = False

    @property
    def pending(self) -> bool:
        """Whether the work is due or under way."""
        return self._due or self._running.locked()

    def soon(self) -> None:
        """Run within the delay, however often this is called meanwhile.

        It runs at a multiple of the delay on the clock, so that several widgets share one paint.
        """
        if not self._due:
            now = time.monotonic()
            seconds = max(self.seconds, self._pace.least_delay(now))
            self._run_in(seconds - now % seconds)

    def after_a_pause(self) -> None:
        """Run once this has not been called for the whole delay."""
        if self._timer:
            self._timer.cancel()
        self._run_in(self.seconds)

    async def now(self) -> None:
        """Do what is due without the delay, and wait for what is under way."""
        async with self._running:
            if self._due:
                self._due = False
                await self._work()

    def _run_in(self, seconds: float) -> None:
        self._due = True
        self._timer = asyncio.get_running_loop().call_later(seconds, self._start)

    def _start(self) -> None:
        self._timer = None
        if self._owner.is_attached and self._owner.is_running:
            self._owner.run_worker(self.now)  # type: ignore[arg-type]
