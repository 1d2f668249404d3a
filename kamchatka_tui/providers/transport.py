"""HTTP for every dialect, with server-sent events that are read in batches.

Lines are split before they are decoded: text methods also split at U+2028, which may stand raw
inside a JSON string, and a network read may end in the middle of a character.
"""

import asyncio
import codecs
import json
import logging
import ssl
import time
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Mapping,
)
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TypeVar

import httpx
from pydantic_core import to_json
from socksio import SOCKSError

from kamchatka_tui.context.content import JsonObject
from kamchatka_tui.context.surrogates import scrub
from kamchatka_tui.errors import (
    KamchatkaError,
    KeyRefusedError,
    NetworkError,
    ProviderError,
    UsageError,
)
from kamchatka_tui.network import client_options
from kamchatka_tui.providers.endpoints import Endpoint, UnusableEndpoint
from kamchatka_tui.providers.failures import BrokenStreamError, Explainer, TransientError
from kamchatka_tui.providers.json_access import parse
from kamchatka_tui.providers.keys import Key, fixed_key, is_well_formed, key_headers

SECONDS_BEFORE_BATCHING = 0.5
SECONDS_A_BATCH = 0.06
_SECONDS_THAT_ARE_A_WAIT = 0.001
MAX_EVENT_BYTES = 16 * 2**20
CONNECT_SECONDS = 15
MAX_STREAM_BYTES = 256 * 2**20
MAX_DOCUMENT_BYTES = 32 * 2**20
MAX_ERROR_BYTES = 64 * 2**10

_Value = TypeVar("_Value")
_log = logging.getLogger(__name__)


async def in_batches(
    chunks: AsyncIterable[bytes],
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
) -> AsyncIterator[bytes]:
    """The same chunks, with a rest after any that had to be waited for, so that more gather.

    A backlog is never slowed, and neither is a short reply.
    """
    began: float | None = None
    asked = clock()
    async for chunk in chunks:
        arrived = clock()
        began = arrived if began is None else began
        yield chunk
        if arrived - asked > _SECONDS_THAT_ARE_A_WAIT and arrived - began > SECONDS_BEFORE_BATCHING:
            await sleep(SECONDS_A_BATCH)
            asked = float("inf")  # The first read after a rest goes to the socket, and is no wait.
        else:
            asked = clock()


class EventParser:
    """Turns chunks of a stream into the data of its events. Every dialect types its own data."""

    def __init__(self, limit: int = MAX_EVENT_BYTES) -> None:
        self._limit = limit
        self._line = bytearray()
        self._data: list[bytes] = []
        self._size = 0
        self._after_return = False

    def feed(self, chunk: bytes) -> list[str]:
        """The events that this chunk completes."""
        if not chunk:
            return []
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        events = []
        for piece in chunk.splitlines(keepends=True):
            self._line += piece.rstrip(b"\r\n")
            if self._size + len(self._line) > self._limit:
                raise ProviderError(
                    f"The server sent an event of more than {self._limit:,} bytes. "
                    "Check that the address is a model's API."
                )
            if piece.endswith((b"\n", b"\r")) and (data := self._end_line()):
                events.append(data)
        return events

    def close(self) -> str:
        """The data of a last event that no blank line ended. It may be only part of one."""
        return "".join(self.feed(b"\r\r"))

    def _end_line(self) -> str:
        line = bytes(self._line).removeprefix(codecs.BOM_UTF8)
        self._line.clear()
        if line:
            name, _, value = line.partition(b":")
            if name == b"data":
                self._data.append(value.removeprefix(b" "))
                self._size += len(line)
            return ""
        data = b"\n".join(self._data)
        self._data.clear()
        self._size = 0
        return data.decode(errors="replace")


class Transport:
    """The connections to one endpoint. Every failure leaves it as a `ProviderError`."""

    def __init__(self, endpoint: Endpoint, key: Key | str | None) -> None:
        if isinstance(endpoint, UnusableEndpoint):
            raise UsageError(endpoint.problem)
        self.explain = Explainer(endpoint, None)
        self._endpoint = endpoint
        self._key = key if isinstance(key, Key) else fixed_key(endpoint, key)
        self._check(self._key.value, UsageError)
        self._client: httpx.AsyncClient | None = None
        self._opening = asyncio.Lock()
        self._reuses_connections = True

    async def get(self, url: str, seconds: float) -> object:
        """The JSON at an address, or None if it is not JSON."""

        async def fetch(key: str | None) -> object:
            async with asyncio.timeout(seconds), self._exchange("GET", url, key) as response:
                return parse(await _read(response, MAX_DOCUMENT_BYTES))

        await self._open()
        try:
            return await self._with_key(fetch)
        except TimeoutError:
            raise ProviderError(f"{self._endpoint.host} did not answer in {seconds:g} s.") from None

    async def events(self, url: str, body: JsonObject) -> AsyncGenerator[str, None]:
        """Post a body, and yield the data of each event that comes back."""
        parser, opening, any_event = EventParser(), b"", False
        content = serialise(body)
        async with AsyncExitStack() as stack:
            response = await self._with_key(
                lambda key: stack.enter_async_context(self._exchange("POST", url, key, content))
            )
            async for chunk in in_batches(response.aiter_bytes()):
                if response.num_bytes_downloaded > MAX_STREAM_BYTES:
                    raise ProviderError(f"The reply was stopped at {MAX_STREAM_BYTES:,} bytes.")
                if not any_event:
                    opening += chunk[: MAX_ERROR_BYTES - len(opening)]
                for data in parser.feed(chunk):
                    any_event = True
                    yield data
        if parse(last := parser.close()):
            yield last
        elif not any_event and not opening.lstrip().startswith((b":", b"event:", b"data:")):
            raise self.explain.not_a_stream(opening.decode(errors="replace").strip() or "nothing")

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    async def _open(self) -> httpx.AsyncClient:
        async with self._opening:
            if self._client is None:
                self._client = await asyncio.to_thread(_new_client, self._endpoint)
            return self._client

    async def _with_key(self, attempt: Callable[[str | None], Awaitable[_Value]]) -> _Value:
        """Make an attempt, and one more if the key is refused and there is a new one."""
        key = await self._key.current()
        try:
            return await attempt(key)
        except KeyRefusedError:
            if (renewed := await self._key.current(refused=key)) == key:
                raise
        return await attempt(renewed)

    def _check(self, key: str | None, error: type[KamchatkaError]) -> None:
        if key and not is_well_formed(key.strip()):
            raise error(
                f"The key for {self._endpoint.name} has a line break or a character that no key "
                f"has. {self._key.advice}"
            )

    def _headers(self, key: str | None) -> Mapping[str, str]:
        endpoint = self._endpoint
        self._check(key, ProviderError)
        headers = {"content-type": "application/json", "user-agent": "kamchatka-tui"}
        if not self._reuses_connections:
            headers["connection"] = "close"
        if endpoint.api == "anthropic":
            # The version that every compatible server knows. The catalogue names the latest.
            headers["anthropic-version"] = "2023-06-01"
        own = {name.lower(): value for name, value in endpoint.headers.items()}
        return {**headers, **key_headers(endpoint, self._key, key), **own}

    @asynccontextmanager
    async def _exchange(
        self, method: str, url: str, key: str | None, content: bytes | None = None
    ) -> AsyncIterator[httpx.Response]:
        client = await self._open()
        key = key and key.strip()
        headers = self._headers(key)
        explain = self.explain = Explainer(self._endpoint, key, self._key.advice)
        if version := self._endpoint.api_version:
            url += f"{'&' if '?' in url else '?'}api-version={version}"
        _log.info("%s %s, %d bytes", method, url, len(content or b""))
        began = time.monotonic()
        try:
            async with client.stream(method, url, content=content, headers=headers) as response:
                _log.info(
                    "%s: %d after %.3f s", url, response.status_code, time.monotonic() - began
                )
                # It often drops a connection that is reused straight after a stream.
                if response.headers.get("server") == "llama.cpp":
                    self._reuses_connections = False
                if not response.is_success:
                    body = await _read(response, MAX_ERROR_BYTES)
                    _log.info("%s: %s", url, explain.quote(body))
                    raise explain.refusal(body, response.status_code, response.headers)
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError, SOCKSError, UnicodeError) as error:
            _log.info("%s: %s", url, self.explain.quote(repr(error)))
            raise self._network_error(error) from None
        finally:
            _log.info("%s: ended after %.3f s", url, time.monotonic() - began)

    def _network_error(self, error: Exception) -> ProviderError:
        endpoint, why = self._endpoint, self.explain.quote(str(error)).rstrip(".")
        unreachable = f"{endpoint.host} cannot be reached: {why or 'it does not answer'}."
        match error:
            case httpx.ReadTimeout() | httpx.WriteTimeout():
                return TransientError(
                    f"{endpoint.host} sent nothing for {endpoint.stall_seconds:g} s. "
                    "If it is only slow, raise the provider's stall_seconds in config.toml."
                )
            case httpx.ConnectError() if "CERTIFICATE" in why:
                return ProviderError(f"{unreachable} Name its authority in SSL_CERT_FILE.")
            case httpx.ConnectError() if endpoint.on_loopback:
                return ProviderError(f"{unreachable} Start the server, or check the address.")
            case httpx.ConnectError() | httpx.ConnectTimeout():
                return TransientError(
                    f"{unreachable} Check the address, the network and any proxy."
                )
            case httpx.ProxyError() if why.startswith("5"):  # Its message begins with the status.
                return TransientError(f"{unreachable} Check the address and any proxy.")
            case httpx.NetworkError() | httpx.RemoteProtocolError() | ssl.SSLError():
                return BrokenStreamError(f"The connection to {endpoint.host} broke.")
            case _:
                return ProviderError(f"{unreachable} Check the address and any proxy.")


def serialise(body: JsonObject) -> bytes:
    """A request's body as it goes on the wire."""
    try:
        return to_json(body)
    except ValueError:  # A call's arguments can spell a lone surrogate, or nest too deep for it.
        return scrub(json.dumps(body, ensure_ascii=False, separators=(",", ":"))).encode()


async def _read(response: httpx.Response, limit: int) -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) >= limit:
            break
    return body[:limit].decode(errors="replace")


def _new_client(endpoint: Endpoint) -> httpx.AsyncClient:
    try:
        options = client_options(endpoint.base_url)
    except NetworkError as error:
        raise ProviderError(str(error)) from None
    return httpx.AsyncClient(
        **options,
        timeout=httpx.Timeout(endpoint.stall_seconds, connect=CONNECT_SECONDS),
        limits=httpx.Limits(max_keepalive_connections=8),
    )
