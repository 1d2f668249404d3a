"""One step's request: make room, send it, and keep whatever comes back."""

import asyncio
import time

from kamchatka_tui.agent.compaction.compactor import Compactor
from kamchatka_tui.agent.runtime import Runtime
from kamchatka_tui.context.budget import Anchor
from kamchatka_tui.context.events import ModelChanged, Replied, Requested, SealsRefused
from kamchatka_tui.context.items import Actor, Entry, Finish, Item, Kind, TurnInfo
from kamchatka_tui.context.phrases import numbers
from kamchatka_tui.errors import SignatureError, WindowError
from kamchatka_tui.providers.reply import Reply

SHORTEST_REPLY = 64


async def query(runtime: Runtime, compactor: Compactor) -> tuple[Item | None, Finish]:
    """The model's next turn, if it said anything, and how its reply ended.

    A refused signature and an overflow are each mended and tried again, once.
    """
    session = runtime.session
    session.check_files(runtime.workspace)
    await compactor.keep_within_window()
    unsealed = compacted = False
    while True:
        _check_fit(runtime)
        replayed = session.request().replayed
        try:
            return await _stream(runtime)
        except SignatureError:
            if unsealed or not replayed:
                raise
            unsealed = True
            session.record(SealsRefused(ids=replayed))
            runtime.notice(
                "warning",
                f"The provider refused the signed reasoning of {numbers(replayed)}. "
                "Asking again without it; you can still read it.",
            )
        except WindowError as error:
            _learn_from(runtime, error)
            budget = session.budget()
            # With no window known, all that is certain is that this request was too large.
            if compacted or not await compactor.make_room(
                budget._replace(window=budget.window or budget.total)
            ):
                raise _too_large(runtime, str(error)) from error
            compacted = True


async def _stream(runtime: Runtime) -> tuple[Item | None, Finish]:
    session, model = runtime.session, runtime.connected_model()
    request, budget, issuer = session.request(), session.budget(), session.meter.target.issuer
    number, counter = session.meter.requests + 1, session.meter.counter
    session.record(Requested(number=number, model=model.name, estimate=budget.total))
    reply, began, turn = Reply(runtime.emit), time.monotonic(), None
    try:
        with runtime.doing("thinking"):
            await model.complete(request, reply)
    except asyncio.CancelledError:
        reply.finish = Finish.INTERRUPTED
        raise
    finally:
        if content := reply.content:
            info = TurnInfo(
                issuer=issuer,
                model=model.name,
                prefix=request.prefix,
                finish=reply.finish,
                thought_seconds=reply.thought_seconds and round(reply.thought_seconds, 1),
            )
            entry = Entry(kind=Kind.ASSISTANT, label="assistant", content=content, turn=info)
            turn = session.add(entry, Actor.MODEL)
        if session.meter.counter is not counter:
            budget = session.meter.measure(session.context, request)
        session.record(
            Replied(
                number=number,
                finish=reply.finish,
                seconds=round(time.monotonic() - began, 3),
                counted=budget.counted,
                usage=reply.usage,
                cost=runtime.account_for(model, reply, budget.total if turn else 0),
            )
        )
    return turn, reply.finish


def _check_fit(runtime: Runtime) -> None:
    budget = runtime.session.budget()
    if budget.window and budget.total + SHORTEST_REPLY > budget.window:
        raise _too_large(runtime, "The request does not fit the window, so it was not sent.")


def _learn_from(runtime: Runtime, error: WindowError) -> None:
    """Correct the window and the estimate by what the server said."""
    meter = runtime.session.meter
    if error.window and error.window < (meter.window or error.window + 1) and meter.model:
        runtime.session.record(ModelChanged(model=meter.model, window=error.window))
    budget = runtime.session.budget()
    size = error.size or max(budget.total, budget.window or 0)
    meter.anchor = Anchor(reported=size, counted=budget.counted)


def _too_large(runtime: Runtime, opening: str) -> WindowError:
    budget, listing = runtime.session.budget(), runtime.session.listing(Actor.USER)
    how_much = f"It is about {budget.total:,} tokens, and the window is unknown."
    if budget.window:
        excess = max(budget.total + budget.reply_room - budget.window, 1)
        how_much = (
            f"It is about {budget.total:,} tokens of {budget.window:,}, so about {excess:,} have "
            "to go to leave room for the reply."
        )
    largest = listing.table(listing.costliest(runtime.session.context, most=5))
    return WindowError(
        f"{opening} {how_much} The largest items:\n{largest}\n"
        "Use /elide, /drop or /compact, and then /retry.",
        size=budget.total,
        window=budget.window,
    )
