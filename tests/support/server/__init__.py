"""A scripted model behind a real socket, in all four dialects.

    with ScriptedServer([Turn(calls=[call("shell", command="ls")]), "Done."]) as server:
        ...  # point the program at server.url
    assert server.requests[-1].messages[-1].role == "tool"
    assert not server.refusals

It is written from the vendors' rules and shares no code with the product, so that it can disagree.
"""

from tests.support.server.received import Received, Said
from tests.support.server.script import ToolCall, Turn, call, shell
from tests.support.server.server import APIS, ScriptedServer

__all__ = ["APIS", "Received", "Said", "ScriptedServer", "ToolCall", "Turn", "call", "shell"]
