"""Which files and variables are likely to hold keys."""

import fnmatch
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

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
    .ssh .gnupg .aws .kube .azure .netrc .npmrc .pypirc .pgpass .git-credentials .vault-token
    .password-store .docker/config.json .config/gh .config/gcloud .config/git/credentials
    .cargo/credentials .cargo/credentials.toml .gem/credentials .local/share/keyrings
    .terraform.d/credentials.tfrc.json .cache/huggingface/token
"""
_AS_IN_HOME = lazy_pattern(rf"(^|/)({'|'.join(map(re.escape, _IN_HOME.split()))})(/|$)")


def is_secret(name: str) -> bool:
    """Whether a path is one where keys are usually kept."""
    name = name.lower()
    if name.endswith(_PUBLIC_ENDINGS):
        return False
    return bool(_SECRET_FILE.match(name.rpartition("/")[2]) or _AS_IN_HOME.search(name))


def holds_only_certificates(path: Path) -> bool:
    """Whether a file is a .pem with no key in it, such as the authorities that pip trusts."""
    with suppress(OSError):
        if path.suffix == ".pem" and path.stat().st_size <= _MAX_PEM_BYTES:
            return set(_PEM_LABEL.findall(path.read_bytes())) == {b"CERTIFICATE"}
    return False


def home_credentials() -> list[Path]:
    """The usual files and folders of credentials that the home folder has."""
    home = Path.home()
    return [home / name for name in _IN_HOME.split() if os.path.lexists(f"{home}/{name}")]


def environment_without(secret_variables: Collection[str]) -> dict[str, str]:
    """Our environment, less the variables that hold our keys."""
    return {name: value for name, value in os.environ.items() if name not in secret_variables}
