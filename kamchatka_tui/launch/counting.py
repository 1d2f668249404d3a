"""Changing from estimated token counts to exact ones, without holding anything up."""

import asyncio
import os
import threading
from contextlib import suppress
from pathlib import Path

from kamchatka_tui.agent.runtime import Runtime
from kamchatka_tui.agent.signals import Signal, StatusChanged
from kamchatka_tui.context.events import Requested
from kamchatka_tui.context.tokens import Counter
from kamchatka_tui.store.vocabulary import load_counter

_SECONDS_AFTER_REQUEST = 0.3


def offline() -> bool:
    """Whether the user wants no traffic but that to the chosen endpoint."""
    return os.environ.get("KAMCHATKA_OFFLINE", "") not in ("", "0")


class VocabularyLoader:
    """Loads the vocabulary once the first request is out, when the user is waiting anyway.

    Loading holds the interpreter for a moment, which at launch would delay the first keys.
    """

    def __init__(self, runtime: Runtime, cache: Path) -> None:
        self._runtime = runtime
        self._cache = cache
        self._timer: asyncio.TimerHandle | None = None

    def hear(self, signal: Signal) -> None:
        """Listen for the first request."""
        if self._timer is None and isinstance(signal, Requested):
            loop = asyncio.get_running_loop()
            # A daemon, so that a slow download cannot keep the program from ending.
            thread = threading.Thread(target=self._load, args=(loop,), daemon=True)
            self._timer = loop.call_later(_SECONDS_AFTER_REQUEST, thread.start)

    def close(self) -> None:
        """Do not start loading any more."""
        if self._timer:
            self._timer.cancel()

    def _load(self, loop: asyncio.AbstractEventLoop) -> None:
        if counter := load_counter(self._cache, offline=offline()):
            with suppress(RuntimeError):  # The loop has ended meanwhile.
                loop.call_soon_threadsafe(self._use, counter)

    def _use(self, counter: Counter) -> None:
        session = self._runtime.session
        session.meter.recount(session.context, counter)
        self._runtime.emit(StatusChanged())
