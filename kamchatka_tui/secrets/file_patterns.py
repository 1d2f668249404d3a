"""Which files and variables are likely to hold keys, this program's logs among them."""

import fnmatch
import os
import re
import stat
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from kamchatka_tui.patterns import lazy_pattern

_FILES = """
    .env .env.* *.env .envrc .netrc .npmrc .pypirc .pgpass .git-credentials .htpasswd
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx
    credentials credentials.json credentials.toml secrets.json secrets.toml secrets.y*ml *.tfstate
"""
_SECRET_FILE = lazy_pattern("|".join(map(fnmatch.translate, _FILES.split())))
_PUBLIC_ENDINGS = (".example", ".sample", ".template", ".dist", ".pub")
_PEM_LABEL = lazy_pattern(rb"-----BEGIN ([^-]+)-----")
_MAX_PEM_BYTES = 1_000_000
_IN_HOME = """
    .ssh .gnupg .aws .kube .azure .oci .netrc .npmrc .pypirc .pgpass .git-credentials .vault-token
    .password-store .authinfo .boto .s3cfg .my.cnf .mylogin.cnf .databrickscfg .dockercfg
    .docker/config.json .config/containers/auth.json .config/helm/registry/config.json
    .config/gh .config/hub .config/glab-cli .config/git/credentials .config/gcloud .config/doctl
    .config/hcloud .config/rclone .config/op .config/sops/age .config/stripe .config/netlify
    .config/.wrangler/config .fly/config.yml .pulumi/credentials.json .kaggle/kaggle.json
    .cargo/credentials .cargo/credentials.toml .gem/credentials .local/share/gem/credentials
    .config/pypoetry/auth.toml .local/share/uv/credentials .composer/auth.json
    .config/composer/auth.json .terraform.d/credentials.tfrc.json .terraformrc
    .cache/huggingface/token .cache/huggingface/stored_tokens .huggingface/token
    .local/share/keyrings .local/share/kwalletd .local/share/python_keyring Library/Keychains
    .mozilla/firefox .thunderbird .config/google-chrome .config/chromium .config/BraveSoftware
    .config/microsoft-edge .bash_history .zsh_history .local/share/fish/fish_history
    .psql_history .mysql_history

    .claude.json* .claude/.claude.json* .claude/.credentials.json* .claude/backups .claude/ide
    .claude/session-env .claude/shell-snapshots .codex/auth.json* .codex/.credentials.json*
    .codex/shell_snapshots .pi/agent/auth.json* .pi/agent/oauth.json* .pi/agent/models.json
    .gemini/oauth_creds.json .gemini/mcp-oauth-tokens.json .qwen/oauth_creds.json .mcp-auth
    .local/share/opencode/auth.json .local/share/opencode/mcp-auth.json .config/github-copilot
"""
# These often set a key. A project's files of the same names are shared, and so do not.
_ONLY_IN_HOME = ".claude/settings.json .codex/config.toml"
# These hold whatever other agents have read, in any project.
_TRANSCRIPTS = """
    .claude/projects .claude/history.jsonl .claude/file-history .claude/paste-cache
    .codex/sessions .codex/archived_sessions .codex/history.jsonl .pi/agent/sessions
"""
# Builds and shells need these, so they stay open, and only the secrets in them are masked.
_NEEDED = """
    .bundle/config .gitconfig .bashrc .bash_profile .profile .zshrc .zshenv .zprofile
"""
# Package managers' settings, which may or may not hold a token.
_TOOL_SETTINGS = """
    .npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .pip/pip.conf .config/pip/pip.conf
    .config/uv/uv.toml .condarc .cargo/config .cargo/config.toml .m2/settings.xml
    .gradle/gradle.properties .config/go/env
"""
_MOVED_BY = {
    "CLAUDE_CONFIG_DIR": ".claude",
    "CODEX_HOME": ".codex",
    "PI_CODING_AGENT_DIR": ".pi/agent",
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws",
    "AZURE_CONFIG_DIR": ".azure",
    "CARGO_HOME": ".cargo",
    "CLOUDSDK_CONFIG": ".config/gcloud",
    "DOCKER_CONFIG": ".docker",
    "GH_CONFIG_DIR": ".config/gh",
    "GNUPGHOME": ".gnupg",
    "GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud",
    "GRADLE_USER_HOME": ".gradle",
    "HF_HOME": ".cache/huggingface",
    "KUBECONFIG": ".kube",
    "NETRC": ".netrc",
    "NPM_CONFIG_USERCONFIG": ".npmrc",
    "npm_config_userconfig": ".npmrc",
    "PASSWORD_STORE_DIR": ".password-store",
    "PGPASSFILE": ".pgpass",
    "PIP_CONFIG_FILE": ".config/pip/pip.conf",
}
_FIRST_LINE = lazy_pattern(rb'\{"seq":1,[^\n]*"type":"session"')
_EXPORT = lazy_pattern(rb"# Session [^\n]+\n\n## #1 ")
_ANY_AGENTS = lazy_pattern(rb'\{"(type|parentUuid|timestamp)":')
_HEAD_BYTES = 200
_FOR_OTHERS = stat.S_IRWXG | stat.S_IRWXO
_OUTPUTS = ".d"


def _beginning(place: str) -> str:
    """How a path with a slash after it begins if it lies at a place, which may end in `*`."""
    return f"{place.lower()}/".removesuffix("*/")


_AS_IN_HOME = lazy_pattern("|".join(re.escape(_beginning(f"/{one}")) for one in _IN_HOME.split()))


def is_secret(name: str) -> bool:
    """Whether a path is one where keys are usually kept."""
    name = name.lower()
    if name.endswith(_PUBLIC_ENDINGS):
        return False
    if _SECRET_FILE.match(name.rpartition("/")[2]) or _AS_IN_HOME.search(f"/{name}/"):
        return True
    return name.startswith(("/", "~/")) and is_credential(os.path.expanduser(name))


def is_credential(path: str | Path) -> bool:
    """Whether an absolute path is among the user's credentials, wherever those are kept."""
    return f"{path}/".lower().startswith(_credentials().beginnings)


def holds_only_certificates(path: Path) -> bool:
    """Whether a file is a .pem with no key in it, such as the authorities that pip trusts."""
    with suppress(OSError):
        if path.suffix == ".pem" and path.stat().st_size <= _MAX_PEM_BYTES:
            return set(_PEM_LABEL.findall(path.read_bytes())) == {b"CERTIFICATE"}
    return False


def home_files_with_secrets() -> list[str]:
    """Where the mask learns secrets from. Transcripts are too large, and hold only copies."""
    transcripts = {name.rpartition("/")[2] for name in _TRANSCRIPTS.split()}
    home = os.path.expanduser("~")
    needed = (f"{home}/{name}" for name in _NEEDED.split())
    found = _existing((*_credentials().places, *needed))
    return [path for path in found if path.rpartition("/")[2] not in transcripts]


def home_credentials() -> list[Path]:
    """The usual files and folders of credentials that the user has."""
    return [*map(Path, _existing(_credentials().places))]


def _existing(places: tuple[str, ...]) -> list[str]:
    """What is at these places."""
    return [path for place in _possible(places) for path in _found_at(place)]


def _possible(places: tuple[str, ...]) -> tuple[str, ...]:
    """The places that can exist. One listing of the home folder rules most of them out."""
    home = os.path.expanduser("~")
    with suppress(OSError):
        return _beside(places, home, tuple(os.listdir(home)))  # noqa: PTH208 (only names count)
    return places


@lru_cache(maxsize=2)
def _beside(places: tuple[str, ...], home: str, names: tuple[str, ...]) -> tuple[str, ...]:
    """The places that can exist while the home folder holds these names, in any case."""
    held = [name.casefold() for name in names]

    def is_possible(place: str) -> bool:
        first = place.removeprefix(f"{home}/").partition("/")[0].casefold()
        return not first or any(name.startswith(first.removesuffix("*")) for name in held)

    return tuple(filter(is_possible, places))


def _found_at(place: str) -> list[str]:
    """What is at a place, which may end in `*`. `glob` is too slow for every command."""
    if not place.endswith("*"):
        return [place] if os.access(place, os.F_OK, follow_symlinks=False) else []
    folder, _, start = place.removesuffix("*").rpartition("/")
    with suppress(OSError):
        return [entry.path for entry in os.scandir(f"{folder}/") if entry.name.startswith(start)]
    return []


def tool_settings() -> frozenset[Path]:
    """Those among the user's credentials that are settings too. They need not exist."""
    return _as_paths(_credentials(_TOOL_SETTINGS).places)


@lru_cache(maxsize=1)
def _as_paths(places: tuple[str, ...]) -> frozenset[Path]:
    return frozenset(map(Path, places))


class _Credentials(NamedTuple):
    places: tuple[str, ...]
    beginnings: tuple[str, ...]


def _credentials(
    names: str = f"{_IN_HOME} {_ONLY_IN_HOME} {_TRANSCRIPTS} {_TOOL_SETTINGS}",
) -> _Credentials:
    return _credentials_under(names, os.path.expanduser("~"), tuple(map(os.environ.get, _MOVED_BY)))


@lru_cache(maxsize=2)
def _credentials_under(listed: str, home: str, moves: tuple[str | None, ...]) -> _Credentials:
    """Each usual place, where a variable moves it to, and where a link leads from those."""
    names = listed.split()
    places = [f"{home}/{name}" for name in names]
    for usual, moved in zip(_MOVED_BY.values(), moves, strict=True):
        inside = [name.removeprefix(usual) for name in names if f"{name}/".startswith(f"{usual}/")]
        for folder in set((moved or "").split(os.pathsep)) - {"", os.devnull}:
            places += (os.path.realpath(os.path.expanduser(folder)) + rest for rest in inside)
    real_home = os.path.realpath(home)
    targets = [f"{real_home.rstrip('/')}/{name}" for name in names]
    targets += (
        os.path.realpath(form) for one in _possible((*places,)) for form in {one, one.rstrip("*")}
    )
    return _Credentials(tuple(dict.fromkeys(places)), tuple({*map(_beginning, places + targets)}))


def environment_without(secret_variables: Collection[str]) -> dict[str, str]:
    """Our environment, less the variables that hold our keys."""
    return {name: value for name, value in os.environ.items() if name not in secret_variables}


def is_log(path: str | Path, *, known: bool = False) -> bool:
    """Whether a file begins as a log or an export does, and is for its owner alone as ours are.

    So a copy that was checked out as a test's data is an ordinary file. A file that is `known`
    to have been opened as a log is one whatever its mode, and may be another agent's.
    """
    try:
        mode = os.stat(path).st_mode  # noqa: PTH116 (making a Path costs more than the call)
        if not stat.S_ISREG(mode) or (mode & _FOR_OTHERS and not known):
            return False
        head = _head_of(path)
    except OSError:
        return False
    ours = _FIRST_LINE.match(head) or _EXPORT.match(head)
    return bool(ours or (known and _ANY_AGENTS.match(head)))


def is_export(path: Path) -> bool:
    """Whether `/export` wrote a file."""
    return path.is_file() and bool(_EXPORT.match(_head_of(path)))


def _head_of(path: str | Path) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123
        return file.read(_HEAD_BYTES)


def outputs_of(log: Path) -> Path:
    """The folder beside a log that holds its long outputs."""
    return log.with_name(log.name + _OUTPUTS)


def is_part_of_log(path: Path, known: Collection[Path] = ()) -> bool:
    """Whether a resolved path is a log, or the folder beside one, or lies in that folder."""
    folders = (str(step) for step in (path, *path.parents) if step.name.endswith(_OUTPUTS))
    logs = (path, *(Path(folder.removesuffix(_OUTPUTS)) for folder in folders))
    return any(is_log(log, known=log in known) for log in logs)
