"""The folder beside a log, for outputs that are too long for the window."""

import shutil
from pathlib import Path

from kamchatka_tui.store.folders import make_private, storing


class Payloads:
    """Outputs too long for the window, kept whole in a folder named after the log."""

    def __init__(self, log_path: Path) -> None:
        self._folder = log_path.with_name(log_path.name + ".d")

    def write(self, name: str, data: bytes) -> Path:
        """Keep some bytes under a name."""
        path = self._path(name)
        with storing(f"write {path}"):
            make_private(self._folder)
            path.touch(mode=0o600)
            path.write_bytes(data)
        return path

    def read(self, name: str) -> str | None:
        """A kept output, or None if it is gone, as when a log was moved without its folder."""
        try:
            return self._path(name).read_bytes().decode(errors="replace")
        except OSError:
            return None

    def erase(self, name: str | None) -> None:
        """Delete a kept output, and every torn line, since one might hold the same text."""
        with storing(f"clear {self._folder}"):
            for path in (*self._folder.glob("torn-*"), *([self._path(name)] if name else [])):
                path.unlink(missing_ok=True)

    def copy_to(self, other: "Payloads") -> None:
        """Give another session all of these."""
        if self._folder.is_dir():
            with storing(f"copy {self._folder}"):
                shutil.copytree(self._folder, other._folder, dirs_exist_ok=True)

    def _path(self, name: str) -> Path:
        # The name comes from a log, which may come from anywhere.
        return self._folder / Path(name).name
