"""One configured server, through all its connections."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from kamchatka_tui.context.content import JsonObject, ToolSpec
from kamchatka_tui.errors import SessionLostError, ToolError, UsageError
from kamchatka_tui.loading import preload
from kamchatka_tui.tools.base import ToolResult
from kamchatka_tui.tools.mcp.server import McpServer, ServerEnvironment
from kamchatka_tui.tools.mcp.tool import McpTool, safe_name

if TYPE_CHECKING:
    from kamchatka_tui.tools.mcp.connection import McpConnection
    from kamchatka_tui.tools.mcp.oauth import McpSignIn

MAX_TOOLS = 200

_State = Literal["starting", "ready", "disconnected", "signed out", "failed"]


class McpStatus(NamedTuple):
    """How a server is doing. `detail` is what the user should know of that, if anything.

    One that is disconnected was ready before. One that has failed never was.
    """

    name: str
    state: _State = "starting"
    detail: str = ""
    tool_names: tuple[str, ...] = ()


class McpLink:
    """A server and its tools. They outlast a connection, so that requests stay the same."""

    def __init__(
        self,
        name: str,
        server: McpServer,
        server_env: ServerEnvironment,
        on_change: Callable[[McpStatus], None],
    ) -> None:
        self.name = name
        self.server = server
        self.status = McpStatus(name)
        self.tools: list[McpTool] = []
        self.instructions = ""
        self.last_error = ""
        self._server_env = server_env
        self._on_change = on_change
        self._connection: McpConnection | None = None
        self._task: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._settled.set()

    @property
    def sign_in(self) -> "McpSignIn":
        """The way to sign in to this server, or an error that says why there is none."""
        if self._connection and self._connection.sign_in:
            return self._connection.sign_in
        raise UsageError(
            f"There is no signing in to {self.name}. That is for a server with a url, whose "
            "settings give no credentials. /mcp shows its state."
        )

    def start(self) -> None:
        """Begin to connect, unless there is a connection or one is being made."""
        if self._task is None or self._task.done():
            self._settled.clear()
            self._task = asyncio.create_task(self._serve())

    async def settled(self, seconds: float | None = None) -> None:
        """Wait until the attempt to connect has come out either way, or the time is up."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._settled.wait(), seconds)

    async def restart(self) -> None:
        """Connect afresh, and wait for the outcome."""
        await self.stop()
        self.tools = []
        self._report("starting", "")
        self.start()
        await self.settled()

    async def stop(self) -> None:
        """End the connection, and the server if we started it."""
        if task := self._task:
            if not task.cancelling():
                task.cancel()
            await asyncio.wait([task])
        self._settled.set()

    async def _call(self, tool: str, arguments: JsonObject) -> ToolResult:
        # Only a call that the server cannot have run is ever made twice.
        with suppress(SessionLostError):
            return await (await self._connected()).call(tool, arguments)
        return await (await self._connected()).call(tool, arguments)

    async def _connected(self) -> "McpConnection":
        if self._task and self._connection and self._connection.ended and self._settled.is_set():
            await asyncio.wait([self._task])
        self.start()
        await self.settled()
        if self._connection is None or self.status.state != "ready":
            raise ToolError(f"The MCP server {self.name} cannot be used. {self.status.detail}")
        return self._connection

    async def _serve(self) -> None:
        try:
            await preload("kamchatka_tui.tools.mcp.connection")
        except ImportError:
            detail = "MCP needs an extra package. Run: pip install 'kamchatka-tui[mcp]'"
            self._end("failed", detail)
            return
        from kamchatka_tui.tools.mcp.connection import McpConnection

        connection = self._connection = McpConnection(self.server, self._server_env)
        detail = await connection.serve(self._offer)
        if connection.sign_in and connection.sign_in.is_wanted:
            or_else = ", or check its headers" if self.server.headers else ""
            self._end("signed out", f"{detail} Type /mcp login {self.name}{or_else}.")
        else:
            self._end("disconnected" if self.tools else "failed", detail)

    def _offer(self, specs: list[ToolSpec], instructions: str) -> None:
        wanted = [s for s in specs if any(fnmatchcase(s.name, one) for one in self.server.tools)]
        by_name = {safe_name(self.name, spec.name): spec for spec in wanted[:MAX_TOOLS]}
        self.instructions = instructions
        self.tools = [
            McpTool(spec.model_copy(update={"name": name}), partial(self._call, spec.name))
            for name, spec in sorted(by_name.items())
        ]
        too_many = (
            f"Only the first {MAX_TOOLS} of its {len(wanted)} tools are offered. "
            f"Name those that you need in mcpServers.{self.name}.tools."
        )
        self._settled.set()
        self._report("ready", too_many if len(wanted) > MAX_TOOLS else "")

    def _end(self, state: _State, detail: str) -> None:
        self.last_error = detail
        self._settled.set()
        self._report(state, detail)

    def _report(self, state: _State, detail: str) -> None:
        status = McpStatus(self.name, state, detail, tuple(tool.spec.name for tool in self.tools))
        if status != self.status:
            self.status = status
            self._on_change(status)
