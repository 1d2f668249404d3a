"""Confinement by Landlock, which needs no program and no namespace, but enforces less."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from landlockpy import AccessFS, AccessNet, Ruleset, Scope, abi_version

from kamchatka_tui.errors import WorkspaceError
from kamchatka_tui.workspace.confinement import Policy
from kamchatka_tui.workspace.processes import Launch

# The versions of the kernel's interface that first controlled each thing.
_TRUNCATION, _TCP, _SIGNALS, _UNIX_SOCKETS, _UDP = 3, 4, 6, 9, 10

_READ = AccessFS.READ_FILE | AccessFS.EXECUTE
_USE_FILE = _READ | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
_USE_FOLDER = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")


class Landlock:
    """Restricts each command just before it starts."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        version = abi_version()
        if version < _TRUNCATION:
            raise WorkspaceError("Landlock needs Linux 6.2 or later, with the module turned on.")
        if policy.network or version < _TCP:
            network = "network open"
        else:
            network = "no network" if version >= _UDP else "no TCP"
        gaps = ["write git's hooks and config", "change any file's mode"]
        if version < _SIGNALS:
            gaps.append("signal your other processes")
        if version < _UNIX_SOCKETS:
            gaps.append("reach Unix sockets, such as Docker's")
        self.summary = f"landlock, {network}"
        self.details = (
            "Commands can write only in the workspace, $TMPDIR and the folders in "
            "sandbox.writable. They can read other files, but not this program's keys and logs. "
            f"Network, localhost included: {network}. They can still {', and '.join(gaps)}."
        )
        if any(policy.workspace in folder.parents for folder in policy.hidden):
            self.details += (
                " The workspace holds this program's own folders, so commands cannot add or "
                "remove files in the folders on the way to them."
            )

    def confine(self, argv: tuple[str, ...]) -> Launch:
        """The program, with rules made from the folders as they are now."""
        policy = self._policy
        rules = Ruleset(
            handled_net=AccessNet.NONE if policy.network else None,
            scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET,
        )
        rules.allow_path("/", AccessFS.READ_DIR)
        for path in _around(Path("/"), policy.hidden):
            _allow(rules, path, _READ)
        _allow(rules, policy.scratch, _READ)
        for folder in (*policy.writable, *(Path("/dev", name) for name in _DEVICES)):
            for path in _around(folder, policy.hidden):
                _allow(rules, path, _USE_FOLDER if path.is_dir() else _USE_FILE)
        return Launch(argv, restrict=rules.restrict)

    def close(self) -> None:
        """Commands share nothing."""


def _around(path: Path, hidden: tuple[Path, ...]) -> Iterator[Path]:
    """The largest parts of a folder that hold nothing hidden. Landlock has no rule that denies."""
    if path in hidden:
        return
    if not any(path in folder.parents for folder in hidden):
        yield path
        return
    with suppress(OSError):
        for child in path.iterdir():
            if not child.is_symlink():
                yield from _around(child, hidden)


def _allow(rules: Ruleset, path: Path, access: AccessFS) -> None:
    with suppress(OSError):  # What is gone or out of reach stays denied.
        rules.allow_path(path, access)
