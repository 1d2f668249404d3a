"""Notes that a project carries from one session to the next."""

import secrets
from collections.abc import Mapping
from pathlib import Path

from kamchatka_tui.store.documents import Document, Stored


class _Notes(Stored):
    notes: Mapping[str, str] = {}


class Notes:
    """A project's carried notes, by key, oldest first."""

    def __init__(self, project_folder: Path) -> None:
        self._document = Document(project_folder / "notes.json", _Notes)

    @staticmethod
    def new_key() -> str:
        """A key that no other session will pick."""
        return secrets.token_hex(6)

    def all(self) -> Mapping[str, str]:
        """Every note's text."""
        return self._document.read().notes

    def update(self, changes: Mapping[str, str | None]) -> None:
        """Set some notes and remove those given as None, leaving all others as they are."""

        def merged(stored: _Notes) -> dict[str, object]:
            notes = {**stored.notes, **changes}
            return {"notes": {key: text for key, text in notes.items() if text is not None}}

        self._document.update(merged)
