"""Carrying out lines with nobody at the keyboard, where a pause ends the line that was running."""

import asyncio
from collections.abc import Awaitable, Callable

from kamchatka_tui.agent.loop import Agent
from kamchatka_tui.agent.run_result import RunResult, StopReason
from kamchatka_tui.agent.signals import ChildSignal, Signal, StatusChanged
from kamchatka_tui.context.events import Paused
from kamchatka_tui.launch.program import Program

_Line = asyncio.Future[RunResult | None]


class LineRunner:
    """A line whose run pauses is left waiting. Its result goes to the line that ends that run."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._waiting: list[_Line] = []
        self._pauses = 0
        self._changed = asyncio.Event()
        program.listeners.append(self._on_signal)

    @property
    def agent(self) -> Agent:
        """The agent that the next line is for: the first that is paused, or else the main one."""
        return next(iter(self._program.paused()), self._program.agent)

    async def run(self, work: Awaitable[RunResult | None]) -> RunResult | None:
        """Wait until a line, and any run that it lets go on, has ended or paused."""
        line, pauses = asyncio.ensure_future(work), self._pauses
        line.add_done_callback(lambda _: self._changed.set())
        await self._until(
            lambda: line.done() or (self._pauses > pauses and self._is_paused()), line
        )
        if not line.done():
            self._waiting.append(line)
            return self._result_so_far()
        result, waiting = line.result(), self._waiting
        if not waiting:
            return result
        await self._until(lambda: self._is_paused() or all(one.done() for one in waiting), *waiting)
        if self._program.paused():
            return self._result_so_far() if self._pauses > pauses else None
        self._waiting = []
        return waiting[0].result()

    def _result_so_far(self) -> RunResult:
        agent = self._program.agent
        return (agent if agent.running else self.agent).latest_run.result(StopReason.PAUSED)

    def _is_paused(self) -> bool:
        """Whether a thread is paused, and no subagent is still on its way to a pause or its end."""
        children = self._program.subagents.open.values()
        return bool(self._program.paused()) and not any(child.busy for child in children)

    async def _until(self, holds: Callable[[], bool], *lines: _Line) -> None:
        """If the wait is cancelled, so are the lines that it is for."""
        try:
            while not holds():
                self._changed.clear()
                await self._changed.wait()
        except asyncio.CancelledError:
            for line in lines:
                line.cancel()
            await asyncio.wait(lines)
            self._waiting = [line for line in self._waiting if not line.done()]
            raise

    def _on_signal(self, signal: Signal) -> None:
        heard = signal.signal if isinstance(signal, ChildSignal) else signal
        self._pauses += isinstance(heard, Paused)
        if self._pauses and isinstance(heard, Paused | StatusChanged):
            self._changed.set()
