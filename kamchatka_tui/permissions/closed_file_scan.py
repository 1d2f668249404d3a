"""Finding the secrets in closed files and their history, so that copies of them are masked."""

import asyncio
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from queue import SimpleQueue

from kamchatka_tui.files.git_contents import GitHistory
from kamchatka_tui.files.git_repository import Repository
from kamchatka_tui.files.text import TextFile
from kamchatka_tui.files.workspace import Stamp, read_file
from kamchatka_tui.permissions.closed_files import find_closed_files
from kamchatka_tui.permissions.decision import Verdict
from kamchatka_tui.permissions.paths import FileGate
from kamchatka_tui.permissions.ruled_paths import RuleMatcher, path_rules, paths_of
from kamchatka_tui.permissions.rules import Rule
from kamchatka_tui.secrets.file_patterns import home_files_with_secrets, is_secret
from kamchatka_tui.secrets.mask import Mask
from kamchatka_tui.secrets.value_patterns import in_secret_file, in_settings, looks_random

_GIT = re.compile(r"(?<![a-z])git(?![a-z])")
_PATIENCE_SECONDS = 2.0
_MOST_BYTES = 1_000_000
_MOST_IN_A_FOLDER = 100
_MOST_NAMES_REMEMBERED = 2_000
_MOST_DENIED = 500
_FEW_REPOSITORIES = 3
_LONGEST_KEY_FILE = 20_000
_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".xml")

_Order = tuple[Future[None], bool]
"""Where a scan's outcome goes, and whether it is of every repository."""


class SecretScan:
    """Tells the mask what the closed files hold. Only what has changed is read again."""

    def __init__(self, gate: FileGate, mask: Mask) -> None:
        self._gate = gate
        self._mask = mask
        self._running: Future[None] | None = None
        self._orders: SimpleQueue[_Order | None] = SimpleQueue()
        self._began = 0.0
        self._files: dict[str, tuple[Stamp, frozenset[str]]] = {}
        self._committed: dict[str, set[str]] = {}
        self._histories: dict[str, GitHistory] = {}
        self._denying: list[Rule] = []
        self._at_top: tuple[Stamp, list[str]] | None = None

    def start(self, *, every_repository: bool = False) -> Future[None]:
        """Begin a scan, unless one is under way. Quitting does not wait for it."""
        if self._running is None:
            self._orders = SimpleQueue()
            serve = partial(self._serve, self._orders)
            threading.Thread(target=serve, name="secret scan", daemon=True).start()
        if self._running is None or self._running.done():
            self._running, self._began = Future(), time.monotonic()
            self._running.set_running_or_notify_cancel()
            self._orders.put((self._running, every_repository))
        return self._running

    def close(self) -> None:
        """Let the thread that scans end. A later scan starts another."""
        self._orders.put(None)
        self._running = None

    async def finish(self, printing: str = "") -> None:
        """Wait for the scan under way. `printing` is the command or call whose output comes next.

        The first scan of a huge repository takes long, so only what names git waits for all of it.
        """
        if self._running and not self._running.done():
            await self._outcome(self._running, printing)

    async def refresh(self, printing: str = "") -> None:
        """Scan anew, before what a command or a call has printed is recorded."""
        await self.finish(printing)
        await self._outcome(self.start(every_repository=bool(_GIT.search(printing))), printing)

    def wait(self) -> None:
        """Block for a scan, for what the launch adds to a session before there is a loop."""
        wait([self.start()], _PATIENCE_SECONDS)

    async def _outcome(self, scan: Future[None], printing: str) -> None:
        left = self._began + _PATIENCE_SECONDS - time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.wrap_future(scan), None if _GIT.search(printing) else left
            )

    def _serve(self, orders: SimpleQueue[_Order | None]) -> None:
        """One thread does them all, since to start one takes as long as most scans do."""
        while order := orders.get():
            self._run(*order)

    def _run(self, future: Future[None], every_repository: bool) -> None:
        try:
            self._scan(every_repository)
        except Exception as error:  # noqa: BLE001 (whoever waits gets it)
            future.set_exception(error)
        else:
            future.set_result(None)

    def _scan(self, every_repository: bool) -> None:
        """Read the nearest files first, and last the history, which takes longest."""
        root, rules = self._gate.workspace.root, self._gate.rules()
        self._read([*_files_in(home_files_with_secrets()), *self._secret_files_at(root)])
        self._tell_mask()
        found = find_closed_files(self._gate)
        denying = [r for r in path_rules(rules) if r in rules.deny and r.is_for("read")]
        if denying != self._denying:
            self._histories, self._denying = {}, denying
        # Of hundreds of nested repositories, each is looked at once, and again when git is run.
        tops = (
            top
            for place, top in enumerate(found.repositories)
            if every_repository or place < _FEW_REPOSITORIES or top not in self._histories
        )
        repositories = list(filter(None, (Repository.around(Path(top)) for top in tops)))
        denied = islice(_files_in(paths_of(denying, found, root)), _MOST_DENIED)
        self._read([*found.secrets, *(str(one.common / "config") for one in repositories), *denied])
        self._tell_mask()
        for repository in repositories:
            self._read_history(repository)
        self._tell_mask()

    def _secret_files_at(self, root: Path) -> list[str]:
        """The likely secrets at the project's top, known long before a huge project is listed."""
        with suppress(OSError):
            info = root.stat()
            if not (self._at_top and self._at_top[0].holds(info)):
                stamp = Stamp.of(info)
                self._at_top = (
                    stamp,
                    [e.path for e in os.scandir(root) if _is_secret_name(e.name)],
                )
            return self._at_top[1]
        return []

    def _read(self, paths: list[str]) -> None:
        for path in paths:
            with suppress(OSError):
                info = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
                if not ((known := self._files.get(path)) and known[0].holds(info)):
                    stamp = Stamp.of(info)
                    data = read_file(path, _MOST_BYTES, follow=True)
                    self._files[path] = (stamp, self._secrets_in(path, data))

    def _read_history(self, repository: Repository) -> None:
        top = repository.top
        history = self._histories.setdefault(str(top), GitHistory(repository, _MOST_BYTES))
        denied = RuleMatcher.of(self._denying, self._gate.workspace.root)

        def is_closed(name: str) -> bool:
            path = f"{top}/{name}"
            inside = path.removeprefix(denied.root)
            return is_secret(name) or any(one.covers(inside, path) for one in denied.matchers)

        for name, data in history.new_versions(is_closed):
            path = str(top / name)
            self._committed.setdefault(path, set()).update(self._secrets_in(path, data))

    def _secrets_in(self, path: str, data: bytes) -> frozenset[str]:
        """A file's secrets. In code, a shell's history or a large file, only clear ones count."""
        text = file.text if (file := TextFile.decode(data)) else ""
        is_for_keys = is_secret(self._gate.workspace.name(Path(path)))
        if is_for_keys and len(text) <= _LONGEST_KEY_FILE and not path.endswith("history"):
            return frozenset(in_secret_file(text))
        if path.endswith((*_SETTINGS, ".env", "/config")):
            return frozenset(in_settings(text))
        return frozenset(filter(looks_random, in_settings(text)))

    def _tell_mask(self) -> None:
        held = [
            *((path, values) for path, (_, values) in self._files.items()),
            *self._committed.items(),
        ]
        opened = (
            value for path, values in held if values and self._is_open(path) for value in values
        )
        self._mask.learn((value for _, values in held for value in values), opened=opened)

    def _is_open(self, path: str) -> bool:
        """Whether the user has let a likely secret be sent, by a rule or a setting."""
        gate, rules = self._gate, self._gate.rules()
        if rules.hide_secrets and not any(rule.names_secret for rule in rules.allow):
            return False
        verdict = gate.may_read(path).verdict
        by_setting = verdict is Verdict.ASK and not rules.hide_secrets
        return gate.locate(path).secret and (verdict is Verdict.ALLOW or by_setting)


_is_secret_name = lru_cache(_MOST_NAMES_REMEMBERED)(is_secret)


def _files_in(places: Iterable[str]) -> Iterator[str]:
    """Each file, and the nearest files of each folder."""
    for place in places:
        below = (f"{folder}/{name}" for folder, _, names in os.walk(place) for name in names)
        yield from islice(below, _MOST_IN_A_FOLDER) if os.path.isdir(place) else [place]
