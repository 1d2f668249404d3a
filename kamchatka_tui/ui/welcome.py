"""What stands over an empty chat: what this is, five things to know, and what was found."""

from collections.abc import Sequence
from contextlib import suppress

from textual.geometry import Size
from textual.strip import Strip

from kamchatka_tui.context.phrases import counted, listed
from kamchatka_tui.errors import StoreError
from kamchatka_tui.program.program import Program
from kamchatka_tui.ui.colours import BOLD, Palette
from kamchatka_tui.ui.keys import Keymap
from kamchatka_tui.ui.lines.text import BLANK, columns, wrap, wrap_spans
from kamchatka_tui.ui.static_lines import StaticLines

_MOST_NAMED = 3


class Welcome(StaticLines):
    """The greeting, which begins hidden. Short of rows, it leaves out its blank ones."""

    def __init__(self, keymap: Keymap) -> None:
        super().__init__(self._draw_welcome)
        self._keymap = keymap
        self._found = ""
        self.display = False

    def tell(self, found: str) -> None:
        """Show what was found on this machine, in place of any earlier such text."""
        if found != self._found:
            self._found = found
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._spaced_lines(width, self.palette))

    def _draw_welcome(self, width: int, palette: Palette) -> Sequence[Strip]:
        lines = self._spaced_lines(width, palette)
        while len(lines) > self.size.height and BLANK in lines:
            lines.remove(BLANK)
        return lines

    def _spaced_lines(self, width: int, palette: Palette) -> list[Strip]:
        key = self._keymap.first
        title = [
            ("kamchatka-tui", palette.model + BOLD),
            (" is a coding agent whose context is a list that you can edit.", palette.text),
        ]
        edits = f"{key('item.revise')} corrects an item, {key('item.drop')} drops it"
        things = [
            (key("prompt.send"), f"send a message; {key('prompt.stop')} stops the work"),
            (key("app.context"), f"see the list: {edits}, {key('item.undo')} undoes"),
            ("/rewind", "go back to an earlier message, and put the files back"),
            (key("app.timeline"), "see where the tokens and the money went"),
            (key("app.help"), "the rest of the first day, on one page"),
        ]
        return [
            BLANK,
            *wrap_spans(title, width),
            BLANK,
            *columns(things, width, palette.accent, palette.text),
            BLANK,
            *([*wrap(self._found, width, palette.success), BLANK] if self._found else ()),
        ]


def is_first_start(program: Program) -> bool:
    """Whether this is a new session with no model, or the first one in its folder."""
    if program.options.session or program.options.imported:
        return False
    earlier = {*program.opener.saved.paths()} - {program.thread.session.log.path}
    return not (program.has_model and earlier)


def what_was_found(program: Program, other_agents: Sequence[str]) -> str:
    """A line on API keys if there is no model yet, and one on past sessions. It reads files."""
    said = []
    if not program.has_model:
        connection = program.connection
        with suppress(StoreError):  # It is reported when a key is needed.
            names = [
                n for n, e in connection.endpoints.items() if connection.keyring.find(e).origin
            ]
            said.append(
                f"Found a key for {listed(names, _MOST_NAMED)}."
                if names
                else "Found no key. You can paste one, sign in or use a local server."
            )
    earlier = sum(one.path != program.thread.session.log.path for one in program.opener.saved)
    sessions = [counted(earlier, "earlier session")] if earlier else []
    sessions += (f"sessions of {name}" for name in other_agents)
    if sessions:
        said.append(f"This folder has {listed(sessions, _MOST_NAMED)}: /resume opens one.")
    return "\n".join(said)
