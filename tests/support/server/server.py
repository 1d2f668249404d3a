"""The scripted server: routes a request, has its vendor check it, and plays the next turn."""

import json
import threading
from itertools import count
from urllib.parse import urlsplit

from tests.support.server.anthropic import Anthropic
from tests.support.server.chat import FLAVOURS, Chat
from tests.support.server.gemini import Gemini
from tests.support.server.listener import Listener
from tests.support.server.received import Received
from tests.support.server.responses import Responses
from tests.support.server.rules import takes_its_efforts
from tests.support.server.script import Turn
from tests.support.server.vendor import Answer, RefusalError, require

VENDORS = {"chat": Chat, "responses": Responses, "anthropic": Anthropic, "gemini": Gemini}
APIS = tuple(VENDORS)

_ROUTES = {
    "/v1/chat/completions": "chat",
    "/v1/responses": "responses",
    "/v1/messages": "anthropic",
}


class ScriptedServer:
    """Plays a script: a list of turns, or one callable that is asked for every turn.

    An entry of the list is a `Turn`, a string, or a callable from `Received` to either. Entries are
    taken off `script` as they are played, and a refused request takes none.

    `window` makes it refuse larger requests, and the model list tells it unless `tells_window` is
    off. `key` must come with every request. `flavour` applies to Chat Completions: "deepseek",
    "mistral", "openrouter" (which signs reasoning) or "template" (a strict local chat template).
    `documents` maps further paths to what a GET of them returns. `tls` is a server's SSL context.
    """

    def __init__(
        self,
        script=(),
        window=None,
        key=None,
        *,
        flavour=None,
        models=("scripted",),
        tells_window=True,
        documents=(),
        port=0,
        tls=None,
    ):
        assert flavour in FLAVOURS, f"The flavours are {FLAVOURS}"
        self.script = script if callable(script) else list(script)
        self.window, self.key, self.flavour = window, key, flavour
        self.models, self.tells_window, self.documents = models, tells_window, dict(documents)
        self.port, self._tls = port, tls
        self.requests: list[Received] = []
        """Every request for a reply, refused or not."""
        self.refusals: list[tuple[Received, str]] = []
        self.rules = []
        """Further checks of each request, such as those in `rules`."""
        self.truncates = False
        """Count only what fits the window, as Ollama does, and refuse nothing for its size."""
        self.holding = threading.Event()
        """Set while a turn waits at its hold."""
        self._numbers = count(1)
        self._lock = threading.Lock()
        self._last_answered = None
        self._faults = []

    def __enter__(self):
        self._listener = Listener(self._respond, self.port, self._tls)
        self.port = self._listener.server_address[1]
        return self

    def __exit__(self, *_):
        self._listener.stop()
        if self._faults:
            raise self._faults[0]

    @property
    def url(self):
        return self.url_for("chat")

    def url_for(self, api):
        scheme, version = "https" if self._tls else "http", "v1beta" if api == "gemini" else "v1"
        return f"{scheme}://127.0.0.1:{self.port}/{version}"

    def _respond(self, exchange):
        path = urlsplit(exchange.path).path
        gemini = path.startswith("/v1beta/models/") and path.endswith(":streamGenerateContent")
        api = "gemini" if gemini else _ROUTES.get(path)
        if exchange.command == "POST" and api:
            self._answer(exchange, api)
        elif path in self.documents:
            exchange.send_whole(200, self.documents[path])
        elif path in ("/v1/models", "/v1beta/models"):
            self._list_models(exchange, path)
        else:
            exchange.send_whole(404, "<html><h1>404 Not Found</h1></html>")

    def _list_models(self, exchange, path):
        on_v1 = Anthropic if "anthropic-version" in exchange.fields else Chat
        vendor = Gemini if path.startswith("/v1beta") else on_v1
        try:
            self._check_key(vendor, exchange)
        except RefusalError as refusal:
            exchange.send_whole(refusal.status, vendor.error(refusal))
        else:
            window = self.window if self.tells_window else None
            exchange.send_whole(200, vendor.listing(self.models, window))

    def _check_key(self, vendor, exchange):
        given = vendor.key_in(exchange.fields)
        require(self.key in (None, given), f"Incorrect API key provided: {given}", 401)

    def _answer(self, exchange, api):
        request = Received(api, exchange.path, exchange.fields, json.loads(exchange.content))
        vendor = VENDORS[api](request, self.port, self.flavour)
        try:
            self._admit(vendor, exchange)
            turn = self._next_turn(request)
        except RefusalError as refusal:
            self.refusals.append((request, refusal.why))
            exchange.send_whole(refusal.status, vendor.error(refusal))
            return
        if turn.status != 200 or turn.body is not None:
            usual = vendor.error(RefusalError("A scripted failure", turn.status))
            exchange.send_whole(
                turn.status, usual if turn.body is None else turn.body, turn.headers
            )
        elif turn.raw is not None:
            self._play(exchange, vendor, turn, [turn.raw] if type(turn.raw) is bytes else turn.raw)
        else:
            cached, self._last_answered = request.tokens_shared_with(self._last_answered), request
            read = min(request.tokens, self.window) if self.truncates else request.tokens
            answer = Answer(turn, next(self._numbers), read, min(cached, read))
            self._play(exchange, vendor, turn, vendor.stream(answer))

    def _admit(self, vendor, exchange):
        request = vendor.request
        try:
            vendor.read()
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise RefusalError(f"The request is malformed: {error!r}") from error
        finally:
            self.requests.append(request)
        self._check_key(vendor, exchange)
        for rule in (takes_its_efforts, *self.rules):
            rule(request)
        if self.window and request.tokens > self.window and not self.truncates:
            raise vendor.overflow(request.tokens, self.window)

    def _next_turn(self, request):
        with self._lock:
            require(self.script, "The script has no turn left")
            turn = self.script if callable(self.script) else self.script.pop(0)
        try:
            turn = turn(request) if callable(turn) else turn
        except Exception as error:
            self._faults.append(error)  # Raised again on the test's own thread, at the end.
            raise RefusalError(f"The script failed: {error!r}") from error
        return Turn(turn) if isinstance(turn, str) else turn

    def _play(self, exchange, vendor, turn, events):
        exchange.begin_stream(turn.headers)
        for event in filter(None, events):
            if not isinstance(event, str):
                is_raw = isinstance(event, bytes)
                chunk = event if is_raw else _framed(event, vendor)
                exchange.send_chunk(chunk, at_once=is_raw or bool(turn.pace))
                if turn.pace:
                    self._listener.stopping.wait(turn.pace)
                continue
            if turn.hold and event == turn.hold_at:
                exchange.flush()
                self._hold(turn.hold)
            if turn.cut and event == "text":
                break
            if turn.error and event == "text":
                exchange.send_chunk(_framed({"type": "error", "error": turn.error}, vendor))
                break
        if turn.cut:
            exchange.flush()
            exchange.close_connection = True
        else:
            exchange.send_chunk(b"")

    def _hold(self, release):
        self.holding.set()
        while not release.wait(0.02) and not self._listener.stopping.is_set():
            pass
        self.holding.clear()


def _framed(event, vendor):
    name = f"event: {event['type']}\n" if vendor.names_events else ""
    text = f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"
    return text.encode(errors="backslashreplace")
