"""Which files and variables are likely to hold keys."""

import fnmatch
import os
import re
from collections.abc import Collection

_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".kube"})
_FILES = """
    .env .env.* *.env .envrc .netrc .npmrc .pypirc .pgpass .git-credentials .htpasswd
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx
    credentials credentials.json credentials.toml secrets.json secrets.toml secrets.y*ml *.tfstate
"""
_SECRET_FILE = re.compile("|".join(map(fnmatch.translate, _FILES.split())))
_PUBLIC_ENDINGS = (".example", ".sample", ".template", ".dist", ".pub")


def is_secret(name: str) -> bool:
    """Whether a path is one where keys are usually kept."""
    parts = name.lower().split("/")
    if parts[-1].endswith(_PUBLIC_ENDINGS):
        return False
    return bool(_SECRET_FILE.match(parts[-1])) or not _FOLDERS.isdisjoint(parts)


def environment_without(secret_variables: Collection[str]) -> dict[str, str]:
    """Our environment, less the variables that hold our keys."""
    return {name: value for name, value in os.environ.items() if name not in secret_variables}
