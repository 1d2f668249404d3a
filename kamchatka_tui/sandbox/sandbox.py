"""The sandbox: which back end works on this machine, and what it really enforces."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Final, Literal, NamedTuple

from kamchatka_tui.errors import WorkspaceError, explained
from kamchatka_tui.files.caseless_names import comparable
from kamchatka_tui.files.git_repository import Controls, Filler, Repository
from kamchatka_tui.files.workspace import Workspace, holder, real_path, repository_root
from kamchatka_tui.processes.process import Launch
from kamchatka_tui.sandbox.caches import Caches
from kamchatka_tui.sandbox.confinement import Access, Backend, Policy
from kamchatka_tui.sandbox.control_files import controls_of
from kamchatka_tui.sandbox.inventory import Inventory
from kamchatka_tui.sandbox.mounts import is_emptied, users_folders
from kamchatka_tui.sandbox.temporary import TMP, Temporary
from kamchatka_tui.secrets.file_patterns import is_part_of_log

if TYPE_CHECKING:
    from kamchatka_tui.sandbox.network.namespace import Relay


class SandboxOptions(NamedTuple):
    """The user's settings, and in `hidden` our own folders, which no command may see into."""

    enabled: bool = True
    network: bool = False
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    keys: Path | None = None
    caches: Path | None = None
    """Where this project's commands keep theirs. It lies in a hidden folder."""
    backend: Literal["auto", "bubblewrap", "landlock"] = "auto"
    setup_controls: Mapping[Path, Filler] = MappingProxyType({})
    """The control files of the user's set-up for other agents. They need not exist."""
    trusts_setup: bool = False
    """This launch trusted whatever set-up it found, so the next may do the same."""
    trusts_project: bool = False
    """Likewise for the project file."""


class _Unconfined:
    """Takes the place of a back end where there is none, and says why."""

    summary = "no sandbox"
    closes_writable = closes_network = False
    mounts = False
    relay = None
    reaches_services = True

    def __init__(self, why: str) -> None:
        self.details = f"Commands are not confined. {why}"

    def confine(self, argv: tuple[str, ...], policy: Policy) -> Launch:
        return Launch(argv)

    def close(self) -> None:
        """There is nothing to let go of."""


class Sandbox:
    """Confines commands with the best back end that works. It finds out which on first use."""

    def __init__(self, workspace: Workspace, options: SandboxOptions) -> None:
        self.options: Final = options
        self.inventory: Final = Inventory(workspace.root)
        self._logs: frozenset[Path] = frozenset()
        self._workspace = workspace
        self._caches = Caches(real_path(options.caches)) if options.caches else None
        self._lock = threading.RLock()
        self._scratch: Path | None = None
        self._temporary: Temporary | None = None
        self._probed: Backend | None = None
        self._passed_over: list[str] = []

    @property
    def logs(self) -> frozenset[Path]:
        """The logs that were opened by name, and so may lie anywhere."""
        return self._logs

    def add_logs(self, logs: Iterable[Path]) -> None:
        """Close these from now on. Nothing opens one again."""
        self._logs = self._logs.union(logs)

    @property
    def is_probed(self) -> bool:
        """Whether the back end is known. The first question about it takes a trial of each."""
        return self._probed is not None

    @property
    def confines(self) -> bool:
        """Whether anything is enforced."""
        return not isinstance(self._backend(), _Unconfined)

    @property
    def summary(self) -> str:
        """What is enforced, in a few words."""
        return self._backend().summary

    @property
    def details(self) -> str:
        """What is and is not enforced, or why nothing is."""
        return " ".join((self._backend().details, *self._passed_over))

    @property
    def passed_over(self) -> str:
        """Why a better back end is not in use, and how to get it."""
        self._backend()
        return " ".join(self._passed_over)

    @property
    def warning(self) -> str:
        """What it means for questions that the best back end is not to be had, if that is so."""
        if not self.options.enabled or self.options.backend == "landlock":
            return ""
        if self.confines:
            return self.passed_over and f"{self.passed_over} Until then, more commands ask first."
        return (
            f"{self.details} So a command asks first, in auto mode too, unless a rule allows it. "
            "With --no-sandbox, auto mode runs them unasked, with all your rights."
        )

    @property
    def closes_writable(self) -> bool:
        """Whether a file can be closed in a folder that commands may write in."""
        return self._backend().closes_writable

    @property
    def closes_network(self) -> bool:
        """Whether a command reaches no host unless it is let through."""
        return self._backend().closes_network

    @property
    def mounts(self) -> bool:
        """Whether commands have a /tmp of their own, and can be shown one file for another."""
        return self._backend().mounts

    @property
    def reaches_services(self) -> bool:
        """Whether a command can reach the system's sockets, such as Docker's."""
        return self._backend().reaches_services

    @property
    def relay(self) -> "Relay | None":
        """The way into the commands' own network, where hosts can be granted one by one."""
        return self._backend().relay

    @property
    def opened(self) -> tuple[Path, ...]:
        """The folders that a command may write in, besides its temporary one."""
        root = self._workspace.root
        folders = [root, *(self._workspace.resolve(str(path)) for path in self.options.writable)]
        repository = Repository.around(root)
        if repository and repository.is_genuine and not holder(repository.common, folders):
            folders.append(repository.common)
        return tuple(folders)

    @property
    def scratch(self) -> Path:
        """A private folder for job logs and commands' temporary files. `close` removes it."""
        with self._lock, explained("make a temporary folder"):
            if self._scratch is None or not _made_again(self._scratch):
                self._scratch = Path(tempfile.mkdtemp(prefix="kamchatka-")).resolve()
                self._temporary = Temporary(self._scratch / "tmp")
            return self._scratch

    @cached_property
    def hidden(self) -> tuple[Path, ...]:
        """The hidden folders, resolved."""
        return tuple(self._workspace.resolve(str(path)) for path in self.options.hidden)

    def owns(self, path: Path) -> bool:
        """Whether a resolved path is in the scratch folder."""
        return self._scratch is not None and path.is_relative_to(self._scratch)

    def is_out_of_sight(self, path: Path) -> bool:
        """Whether a resolved path is in the part of /tmp or /run that commands do not see."""
        root = self._workspace.root
        if self.owns(path) or not is_emptied(path, [root]):
            return False
        shown = (repository_root(root) or root, *self.opened, *users_folders(self.opened))
        return is_emptied(path, shown) and self.mounts

    def as_commands_see(self, path: Path) -> Path:
        """Where the file really is that a command means by a resolved path."""
        if self.is_in_own_tmp(path) and self._temporary:
            return self._temporary.place_of(path)
        return real_path(self._caches.ours_for(path)) if self._caches else path

    def is_in_own_tmp(self, path: Path) -> bool:
        """Whether, to a command, a resolved path is in a /tmp of its own."""
        return TMP in path.parents and self.is_out_of_sight(path)

    def file_saved(self, path: Path, *, is_new: bool) -> None:
        """Let commands see what a file tool has created in the user's /tmp, and its changes."""
        if self.is_in_own_tmp(path) and self._temporary:
            if is_new:
                self._temporary.share(path)
            self._temporary.exchange()

    def hides(self, path: Path) -> bool:
        """Whether a resolved path is hidden. A workspace inside a hidden folder is not."""
        root, inside = self._workspace.root, self._workspace.contains(path)
        return any(
            path.is_relative_to(folder) and not (inside and folder in root.parents)
            for folder in self.hidden
        )

    def is_private(self, path: Path) -> bool:
        """Whether a resolved path is part of a log or is the keys file, under any name."""
        if keys := self.options.keys:
            with suppress(OSError):
                if path == keys.resolve() or path.samefile(keys):
                    return True
        return is_part_of_log(path, self.logs)

    def control_at(self, path: Path, *, ignores_case: bool) -> Path | None:
        """The control file, or the folder of them, that a resolved path is or lies in."""
        root = self._workspace.root
        repositories = set(filter(None, map(Repository.around, (root, path.parent))))
        controls = [*controls_of(root, repositories), *self.options.setup_controls]
        by_form = {Path(comparable(str(one), ignores_case=ignores_case)): one for one in controls}
        found = holder(Path(comparable(str(path), ignores_case=ignores_case)), by_form)
        return by_form[found] if found else None

    def setup_controls_for(self, command: str) -> Controls:
        """Those to guard from a command. A new one would need trust, so few need a placeholder."""
        options, name = self.options, self._workspace.name
        return {
            path: filler
            for path, filler in options.setup_controls.items()
            if options.trusts_setup or os.path.lexists(path) or name(path) in command
        }

    def confine(self, argv: tuple[str, ...], access: Access) -> Launch:
        """How to start this program under whatever can be enforced."""
        if not self.confines:
            return Launch(argv)
        if holder(self._workspace.root, access.closed):
            raise WorkspaceError(
                "A rule denies reading the workspace, so no command can run in it."
            )
        with self._lock, explained("set up the sandbox"):
            backend, policy = self._backend(), self._policy(access)
            for folder in () if access.read_only else self.options.writable:
                with suppress(OSError):  # Only what exists can be opened.
                    folder.mkdir(parents=True)
            if self._caches:
                policy = self._caches.added_to(policy, argv[-1], mounts=backend.mounts)
            self._exchange()
            launch = backend.confine(argv, policy)

        def release() -> None:
            launch.release()
            self._exchange()

        variables = dict(policy.variables, TMPDIR=str(policy.temporary), **launch.variables)
        return launch._replace(variables=variables, release=release)

    def close(self) -> None:
        """Remove the scratch folder. Call this after the last command has ended."""
        self.inventory.close()
        with self._lock:
            if self._probed:
                self._probed.close()
            if self._scratch:
                with suppress(OSError):  # It may not be listed, so rmtree would leave it.
                    (self._scratch / "covers" / "folder").rmdir()
                shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch = self._temporary = self._probed = None

    def _exchange(self) -> None:
        if temporary := self._temporary:
            temporary.exchange()

    def _backend(self) -> Backend:
        if self._probed:
            return self._probed
        with self._lock:
            self._probed = self._probed or self._probe()
            return self._probed

    def _probe(self) -> Backend:
        if not self.options.enabled:
            return _Unconfined("The sandbox is turned off.")
        if sys.platform != "linux":
            return _Unconfined("The sandbox needs Linux.")
        reasons = []
        if self.options.backend == "landlock":
            reasons.append('bubblewrap is not in use because sandbox.backend is "landlock".')
        for name, make in (("bubblewrap", _bubblewrap), ("landlock", _landlock)):
            if self.options.backend in ("auto", name):
                try:
                    with explained(f"set up {name}"):
                        backend = make(self._policy(Access()))
                except WorkspaceError as error:
                    reasons.append(str(error))
                else:
                    self._passed_over = reasons
                    return backend
        return _Unconfined(" ".join(reasons))

    def _policy(self, access: Access) -> Policy:
        root, scratch = self._workspace.root, self.scratch
        (scratch / "tmp").mkdir(exist_ok=True)
        network = self.options.network and not access.read_only
        return Policy(root, scratch, scratch / "tmp", self.opened, self.hidden, network, access)


def _bubblewrap(policy: Policy) -> Backend:
    from kamchatka_tui.sandbox.bubblewrap import Bubblewrap

    return Bubblewrap(policy)


def _landlock(policy: Policy) -> Backend:
    from kamchatka_tui.sandbox.landlock import Landlock

    return Landlock(policy)


def _made_again(folder: Path) -> bool:
    """Put back a folder that a cleaner of /tmp took. False if another user has taken its name."""
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        return not folder.is_symlink() and folder.stat().st_uid == os.getuid()
    return False
