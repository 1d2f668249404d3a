"""Confinement by bubblewrap: a read-only view of the machine, with a few folders opened."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from kamchatka_tui.errors import WorkspaceError
from kamchatka_tui.workspace.confinement import Policy
from kamchatka_tui.workspace.files import descent
from kamchatka_tui.workspace.processes import Launch

_PROBE_SECONDS = 5

# /run is emptied for its sockets, such as Docker's and D-Bus's. Programs need these parts of it.
_KEPT_IN_RUN = ("/run/current-system", "/run/opengl-driver", "/run/systemd/resolve/resolv.conf")


class Bubblewrap:
    """Runs each command in namespaces of its own.

    With the network closed, commands share one private loopback where they can, so that a test
    can reach the server that an earlier command started.
    """

    def __init__(self, policy: Policy) -> None:
        program = shutil.which("bwrap")
        if program is None:
            raise WorkspaceError("bubblewrap is not installed.")
        self._program, self._policy = program, policy
        self._nsenter = shutil.which("nsenter") or ""
        self._namespaces: dict[str, int] = {}
        if self._nsenter and not policy.network:
            self._open_loopback()
        problem = self._try_out()
        if problem and self._namespaces:
            self.close()
            problem = self._try_out()
        if problem:
            raise WorkspaceError(f"bubblewrap does not work here ({problem}).")
        self.summary = f"bubblewrap, {'network open' if policy.network else 'no network'}"
        self.details = (
            "Commands can write only in the workspace, a private /tmp and the folders in "
            "sandbox.writable, and not to git's hooks or config. They can read other files, but "
            f"not this program's keys and logs. {self._describe_network()}"
        )

    def confine(self, argv: tuple[str, ...]) -> Launch:
        """The program under `bwrap`."""
        command = [self._program, "--unshare-user", "--unshare-pid", "--unshare-ipc"]
        if self._namespaces:
            ours = Path(f"/proc/{os.getpid()}/fd")
            joined = [f"--{kind}={ours / str(fd)}" for kind, fd in self._namespaces.items()]
            command = [self._nsenter, "--preserve-credentials", *joined, *command]
        elif not self._policy.network:
            command.append("--unshare-net")
        command += ["--cap-drop", "ALL", *_mounts(self._policy)]
        return Launch((*command, "--chdir", str(self._policy.workspace), "--", *argv))

    def close(self) -> None:
        """Let go of the shared loopback."""
        while self._namespaces:
            os.close(self._namespaces.popitem()[1])

    def _open_loopback(self) -> None:
        """Make an empty network, and hold it by descriptor so that no process has to stay."""
        command = [self._program, "--unshare-user", "--unshare-net", "--ro-bind", "/", "/"]
        command += ["/bin/sh", "-c", "echo $$; read line"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env={}) as maker:
            assert maker.stdout is not None
            try:
                folder = Path(f"/proc/{int(maker.stdout.readline())}/ns")
                for kind in ("user", "net"):
                    self._namespaces[kind] = os.open(folder / kind, os.O_RDONLY)
            except (OSError, ValueError):
                self.close()

    def _try_out(self) -> str:
        """What goes wrong when a command is run, if anything."""
        argv = self.confine(("/bin/sh", "-c", ":")).argv
        try:
            done = subprocess.run(
                argv, input=b"", capture_output=True, timeout=_PROBE_SECONDS, check=False, env={}
            )
        except subprocess.TimeoutExpired:
            return "it did not start in time"
        if done.returncode == 0:
            return ""
        return done.stderr.decode(errors="replace").strip() or f"exit {done.returncode}"

    def _describe_network(self) -> str:
        if self._policy.network:
            return "The network is open."
        if self._namespaces:
            return "The network is closed, but commands reach each other's servers on localhost."
        return "The network is closed, and each command has a localhost of its own."


def _mounts(policy: Policy) -> list[str]:
    """The options that build a command's view of the files, outer folders first."""
    writable = [path for path in policy.writable if path.exists()]
    # A hidden folder that does not exist yet is covered only where a command could make it.
    hidden = [path for path in policy.hidden if path.exists() or _holder(path, writable)]
    hidden = [path for path in hidden if _holder(path.parent, hidden + writable) not in hidden]
    guarded = [path for folder in writable for path in _git_controls(folder)]
    emptied = hidden + [path for path in guarded if path.name == "hooks" and not path.exists()]

    binds = dict.fromkeys(writable, "--bind")
    for path in (*hidden, *guarded):
        if holder := _holder(path, writable):
            # A mount point cannot be renamed, so these cannot be moved out from under their cover.
            path.parent.mkdir(parents=True, exist_ok=True)
            binds |= dict.fromkeys(descent(holder, path.parent), "--bind")
    resolver = Path("/etc/resolv.conf").resolve()
    for path in (*guarded, policy.scratch, resolver, *map(Path, _KEPT_IN_RUN)):
        if path.exists():
            binds[path] = "--ro-bind"

    mounts = {Path("/"): ["--ro-bind", "/", "/"]}
    mounts[Path("/tmp")] = ["--bind", str(policy.temporary), "/tmp"]
    for option, folder in (("--dev", "/dev"), ("--proc", "/proc"), ("--tmpfs", "/run")):
        mounts[Path(folder)] = [option, folder]
    mounts |= {path: [option, str(path), str(path)] for path, option in binds.items()}
    mounts |= {path: ["--tmpfs", str(path)] for path in emptied}
    options = [word for path in sorted(mounts) for word in mounts[path]]
    return options + [word for path in emptied for word in ("--remount-ro", str(path))]


def _holder(path: Path, folders: list[Path]) -> Path | None:
    """The innermost of these folders that holds the path."""
    return max((folder for folder in folders if path.is_relative_to(folder)), default=None)


def _git_controls(folder: Path) -> Iterator[Path]:
    """The files that tell git what to run, which the user's own git would later obey."""
    git = folder if folder.name == ".git" else folder / ".git"
    if git.is_symlink():
        return
    if git.is_file():
        yield git
    elif git.is_dir():
        modules = (head.parent for head in git.glob("modules/**/HEAD"))
        for store in (git, *(module for module in modules if (module / "config").is_file())):
            # A link is left alone: mounting it would bring its target into view.
            controls = (store / "hooks", store / "config", store / "config.worktree")
            yield from (path for path in controls if path.resolve() == path)
