"""A git directory of our own, on which none of the user's git settings has any effect."""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kamchatka_tui.errors import WorkspaceError
from kamchatka_tui.workspace.files import explained
from kamchatka_tui.workspace.writing import write_atomically

TIME_LIMIT_SECONDS = 60

_SETTINGS = (
    "core.bare=false",
    "core.fileMode=true",
    "core.protectNTFS=false",
    "core.quotePath=false",
    "core.looseCompression=1",
    "gc.auto=0",
)
# This file outranks every .gitattributes in the workspace, so bytes are stored as they are.
_ATTRIBUTES = b"* -text -eol -filter -ident -working-tree-encoding !diff\n"


class ShadowRepository:
    """Runs git's plumbing on our directory and index."""

    def __init__(self, git_dir: Path) -> None:
        self.git_dir = Path(os.path.realpath(git_dir))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Have the directory to ourselves, making it if this is its first use."""
        with explained(f"keep checkpoints in {self.git_dir}"):
            self.git_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with (self.git_dir / "session.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                # With our lock held, a lock of git's can only be left from a crash.
                (self.git_dir / "index.lock").unlink(missing_ok=True)
                attributes = self.git_dir / "info" / "attributes"
                if not attributes.exists():
                    self.git("init", "--quiet", "--bare", "--template=")
                    write_atomically(attributes, _ATTRIBUTES)
                yield

    def git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        work_tree: Path | None = None,
        index: str = "index",
        seconds: float = TIME_LIMIT_SECONDS,
    ) -> bytes:
        """What a git command prints."""
        variables = {
            "GIT_DIR": str(self.git_dir),
            "GIT_INDEX_FILE": str(self.git_dir / index),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
        }
        if work_tree:
            variables["GIT_WORK_TREE"] = str(work_tree)
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        done = _run([*settings, *arguments], work_tree or self.git_dir, variables, stdin, seconds)
        if done.returncode != 0:
            reason = done.stderr.decode(errors="replace").strip()
            raise WorkspaceError(f"Git failed on the checkpoints in {self.git_dir}: {reason}")
        return done.stdout

    def blobs(self, names: Iterable[str]) -> Iterator[bytes]:
        """The bytes of each stored file."""
        answer = self.git("cat-file", "--batch", stdin="".join(f"{n}\n" for n in names).encode())
        position = 0
        while position < len(answer):
            start = answer.index(b"\n", position) + 1
            size = answer[position:start].split()[-1]
            if not size.isdigit():
                raise WorkspaceError(f"That checkpoint is no longer in {self.git_dir}.")
            yield answer[start : start + int(size)]
            position = start + int(size) + 1


def personal_ignore_file() -> str | None:
    """The ignore file that the user's git settings name, if they name one."""
    arguments = ["config", "--global", "--includes", "--path", "core.excludesFile"]
    return os.fsdecode(_run(arguments, Path("/"), {}, b"", 5).stdout).strip() or None


def pack(names: Iterable[str]) -> bytes:
    """Names as git's `-z` options take them."""
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def unpack(data: bytes) -> list[str]:
    """The records that git printed under `-z`."""
    return os.fsdecode(data).split("\0")[:-1]


def _run(
    arguments: list[str], cwd: Path, variables: dict[str, str], stdin: bytes, seconds: float
) -> subprocess.CompletedProcess[bytes]:
    program = shutil.which("git")
    if program is None:
        raise WorkspaceError("Checkpoints need git, which is not installed.")
    kept = {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in os.environ}
    try:
        with explained("run git"):
            return subprocess.run(
                [program, *arguments],
                cwd=cwd,
                env=kept | variables,
                input=stdin,
                capture_output=True,
                timeout=seconds,
                check=False,
            )
    except subprocess.TimeoutExpired:
        raise WorkspaceError(
            f"The workspace is too large for checkpoints: git took more than {seconds:g} s."
        ) from None
