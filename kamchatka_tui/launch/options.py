"""What a program is started with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kamchatka_tui.providers.model import Model
from kamchatka_tui.store.folders import Folders


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """The folder to work in, the session to open, and the settings that were given directly."""

    root: Path
    flags: Mapping[str, Any] = field(default_factory=dict)
    folders: Folders = field(default_factory=Folders.find)
    session: Path | None = None
    branch: bool = False
    """Work in a copy of `session`, which may be in use."""
    files: tuple[str, ...] = ()
    trust_project: bool = False
    interactive: bool = False
    stand_in: Model | None = None
    """A model to use in place of the configured one. Nothing is fetched while it is given."""
