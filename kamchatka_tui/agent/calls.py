"""Running a turn's calls: check, ask, take a checkpoint, run, and record the result."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from kamchatka_tui.agent.file_history import checkpointed
from kamchatka_tui.agent.outcome import Refusal, Stopped
from kamchatka_tui.agent.oversize import fitted, result_limit
from kamchatka_tui.agent.permission import obtain
from kamchatka_tui.agent.runtime import Runtime
from kamchatka_tui.agent.signals import CallBegan, CallPrinted
from kamchatka_tui.context.content import Call, plain
from kamchatka_tui.context.items import Actor, Entry, Item, Kind, ResultInfo
from kamchatka_tui.context.phrases import one_line
from kamchatka_tui.context.shaping import INTERRUPTED
from kamchatka_tui.errors import (
    DeclinedError,
    KamchatkaError,
    RefusedError,
    StoreError,
    ToolError,
    UnansweredError,
)
from kamchatka_tui.tools.base import Effect, Outcome, Tool
from kamchatka_tui.views.items import call_subject
from kamchatka_tui.workspace.output import Output


class CallRunner:
    """Runs calls one after another, and remembers those that were refused."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.refused: list[Refusal] = []

    async def run(self, turn: Item, tools: Mapping[str, Tool]) -> None:
        """Give each of a turn's calls a result. A stop keeps the output that has come."""
        runtime = self._runtime
        runtime.speaking = turn.id
        try:
            for index, call in enumerate(turn.calls):
                if not runtime.session.context[turn.id].state.whole:
                    return  # The user has put the turn away, so its other calls are not wanted.
                await self._answer(turn, index, call, tools)
        finally:
            runtime.speaking = None

    async def _answer(self, turn: Item, index: int, call: Call, tools: Mapping[str, Tool]) -> None:
        runtime = self._runtime
        output = Output(lambda text: runtime.emit(CallPrinted(text)))
        outcome = None
        try:
            prepared = _tool_for(call, tools).prepare(_arguments_of(call))
            await obtain(runtime, prepared.intent)
            runtime.emit(CallBegan(call.name, call_subject(call)))
            can_write = prepared.intent.effect not in (Effect.NONE, Effect.READ)
            with runtime.doing(f"running {call.name}"):
                async with checkpointed(runtime, turn.id, index, enabled=can_write):
                    outcome = await prepared.run(output)
        except asyncio.CancelledError:
            so_far = f" Its output so far:\n{output.text()}" if output.text() else ""
            outcome = outcome or _failure(INTERRUPTED + so_far, "interrupted")
            raise
        except (StoreError, Stopped):
            raise
        except KamchatkaError as error:
            outcome = self._outcome_of(call, error)
        finally:
            if outcome:
                self._record(turn, index, call, outcome)

    def _outcome_of(self, call: Call, error: KamchatkaError) -> Outcome:
        if not isinstance(error, DeclinedError | RefusedError):
            return _failure(f"Error: {error}", "error")
        refusal = Refusal(call.name, call_subject(call), str(error))
        if isinstance(error, UnansweredError):
            refusal = replace(refusal, unanswered=True, allow=error.allow)
        self.refused.append(refusal)
        return _failure(str(error), "refused")

    def _record(self, turn: Item, index: int, call: Call, outcome: Outcome) -> None:
        session = self._runtime.session
        info = ResultInfo(
            turn=turn.id,
            call=index,
            summary=outcome.summary,
            failed=outcome.failed,
            change=outcome.change,
        )
        entry = Entry(
            kind=Kind.RESULT,
            label=one_line(call.name, 64),
            content=outcome.content,
            result=info,
            read=outcome.read,
        )
        session.add(fitted(session, entry, result_limit(self._runtime)), Actor.MODEL)


def _tool_for(call: Call, tools: Mapping[str, Tool]) -> Tool:
    if call.name not in tools:
        known = ", ".join(tools) or "none"
        raise ToolError(f"There is no tool called {one_line(call.name)!r}. The tools: {known}.")
    return tools[call.name]


def _arguments_of(call: Call) -> dict[str, object]:
    arguments = call.parsed()
    if arguments is None:
        raise ToolError(
            f"The call was not run, because its arguments are not a JSON object: "
            f"{one_line(call.arguments, 200)}\nSend it again with whole, valid JSON."
        )
    return arguments


def _failure(text: str, summary: str) -> Outcome:
    return Outcome(plain(text), summary=summary, failed=True)
