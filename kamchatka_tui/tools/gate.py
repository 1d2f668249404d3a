"""Where a path really leads, how sensitive that place is, and whether it may be read."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kamchatka_tui.errors import ToolError
from kamchatka_tui.tools.base import Alias, Effect, Intent
from kamchatka_tui.tools.permissions import Decision, Rules, Verdict, decide
from kamchatka_tui.workspace.files import Workspace
from kamchatka_tui.workspace.sandbox import Sandbox
from kamchatka_tui.workspace.secrets import is_secret


class ResolvedPath(NamedTuple):
    """A path as it was given, where it leads, and the name that it is stored under."""

    given: str
    path: Path
    name: str
    outside: bool
    secret: bool
    private: bool
    aliases: tuple[Alias, ...]

    def intent(self, tool: str, effect: Effect, preview: str = "", language: str = "") -> Intent:
        """The intent of a call on this place."""
        return Intent(
            tool,
            effect,
            self.name,
            preview,
            language,
            self.path,
            outside=self.outside,
            secret=self.secret,
            private=self.private,
            aliases=self.aliases,
        )


class FileGate(NamedTuple):
    """Locates paths, and judges every route by which a file's text enters the context."""

    workspace: Workspace
    sandbox: Sandbox
    rules: Callable[[], Rules]

    def may_read(self, given: str | Path) -> Decision:
        """Whether a file may be read, by the rules as they are now. The file need not exist."""
        return decide(self.rules(), self.locate(str(given)).intent("read", Effect.READ))

    def locate(self, given: str) -> ResolvedPath:
        """Follow a path's links, since permission is judged on where it ends."""
        workspace = self.workspace
        path = workspace.resolve(given)
        name = workspace.name(path)
        ours = workspace.contains(path) or self.sandbox.owns(path)
        outside = not ours or self.sandbox.hides(path)
        written = Path(os.path.normpath(workspace.root / os.path.expanduser(given)))
        links = self.sandbox.inventory.hard_links(path) if os.path.isfile(path) else ()
        aliases = tuple(Alias(workspace.name(one), one) for one in (written, *links) if one != path)
        secret = is_secret(name) or any(is_secret(alias.name) for alias in aliases)
        # A virtual environment is often called `.env`.
        if secret and Path(given).name == ".env" and path.is_dir():
            secret = False
        return ResolvedPath(
            given, path, name, outside, secret, self.sandbox.is_private(path), aliases
        )

    def change(self, tool: str, place: ResolvedPath, diff: str) -> Intent:
        """The intent of a change to a file."""
        control = self.sandbox.control_at(place.path)
        intent = place.intent(tool, Effect.WRITE, diff, "diff")
        return intent._replace(control=self.workspace.name(control) if control else "")

    def confirm(self, place: ResolvedPath) -> None:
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
