"""Where a path in a call really leads, and how delicate that place is."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kamchatka_tui.errors import ToolError
from kamchatka_tui.tools.base import Effect, Intent
from kamchatka_tui.tools.permissions import Rules, Verdict, decide
from kamchatka_tui.workspace.files import Workspace
from kamchatka_tui.workspace.sandbox import Sandbox
from kamchatka_tui.workspace.secrets import is_secret


class Place(NamedTuple):
    """A path as the model gave it, where it leads, and the name that it is stored under."""

    given: str
    path: Path
    name: str
    outside: bool
    secret: bool

    def intent(self, tool: str, effect: Effect, preview: str = "", language: str = "") -> Intent:
        """The intent of a call on this place."""
        return Intent(
            tool, effect, self.name, preview, language, self.path, self.outside, self.secret
        )


class Places(NamedTuple):
    """Locates paths for the file tools."""

    workspace: Workspace
    sandbox: Sandbox
    rules: Callable[[], Rules]

    def locate(self, given: str) -> Place:
        """Follow a path's links, since permission is judged on where it ends."""
        path = self.workspace.resolve(given)
        name = self.workspace.name(path)
        ours = self.workspace.contains(path) or self.sandbox.owns(path)
        outside = not ours or self.sandbox.hides(path)
        secret = is_secret(name) or is_secret(given)
        # A virtual environment is often called `.env`.
        if secret and Path(given).name == ".env" and path.is_dir():
            secret = False
        return Place(given, path, name, outside, secret)

    def confirm(self, place: Place) -> None:
        """Refuse a path that has come to lead elsewhere since the call was judged."""
        if self.workspace.resolve(place.given) != place.path:
            raise ToolError(f"{place.given} now leads to another file. Make the call again.")

    def is_denied(self, path: Path) -> bool:
        """Whether a rule's pattern forbids reading this resolved path."""
        patterns = tuple(rule for rule in self.rules().deny if rule.pattern)
        if not patterns:
            return False
        intent = Intent("search", Effect.READ, self.workspace.name(path), path=path)
        return decide(Rules(deny=patterns), intent).verdict is Verdict.DENY
