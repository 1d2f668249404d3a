"""Which values of variables, files and addresses are secrets, and which are ordinary words."""

import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from kamchatka_tui.patterns import lazy_pattern

SHORTEST = 8
"""The length from which any value may be a secret. A shorter one needs letters and digits."""

_HUMP = lazy_pattern(r"(?<=[a-z])(?=[A-Z])|[-. ]")
_SECRET_NAME = lazy_pattern(
    r"(SECRET|PASSW(OR)?D|PASSPHRASE|TOKEN|CREDENTIAL|(API|ACCESS|PRIVATE|SECRET)KEY)S?(?![A-Z])"
    r"|(?<![A-Z])(KEYS?|PASS|PWD?|PAT|AUTH|AUTHORIZATION|COOKIE|SALT)(?![A-Z])"
)
_ABOUT_A_SECRET = lazy_pattern(
    r"_(FILE|PATH|DIR|SOCK|UR[LI]|HOST|DOMAIN|ENDPOINT|NAME|USER|USERNAME|EMAIL|TYPE|METHOD|MODE"
    r"|ALGORITHM|PROVIDER|BACKEND|HEADER|PREFIX|SCOPES?|TTL|EXPIRY|IN|AT|(?<!ACCESS_KEY_)ID)$"
)
_PUBLIC_NAME = lazy_pattern(
    r"PUBLIC_KEY|(CACHE|SORT|PARTITION|PRIMARY|GIT_CONFIG)_KEY|(SHA|COMMIT|REVISION|VERSION)$"
)

_PLACEHOLDER = lazy_pattern(
    r"(?i)\$\{.*|\$\(.*|\$[a-z_]+|.*\{\w*\}.*|\{\{.*|<.*>|\[.*|%\(?\w*\)?s|[x*.…]+|your[-_ ].*"
    r"|(my)?(pass(word|wd)?|pwd?|secret|token)|change[-_]?(me|it|this)|x-oauth-basic"
)
_WORD_OR_NUMBER = lazy_pattern(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|[-+]?[\d.,:_]{1,12}[a-zA-Z]{0,2}")
_PATH = lazy_pattern(r"(~|\.{0,2})/[\w./@ -]*|[\w./-]+\.(pem|key|json|txt|p12|ya?ml)")
_RUN = lazy_pattern(r"[A-Za-z0-9+/]{16,}")
_CHANGE_OF_KIND = lazy_pattern(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_CHARACTERS_PER_CHANGE = 5

ADDRESS = lazy_pattern(r"""://(?>(?:[^\s"'<>:@?]++|:(?!//))*)[@?](?>(?:[^\s"'<>:]++|:(?!//))*)""")
"""The part of an address from `://` on, if it has a user or a query."""

AFTER_PASSWORD = lazy_pattern(r"""(?i)(pass(?:word|wd|phrase)?["']?[ \t]*[=:>][ \t]*["']?)(\w+)""")
"""A name that ends in "password" or the like, and the word that is given for it."""

_STOCK_PASSWORDS = frozenset({"postgres", "rabbitmq", "disabled", "required", "optional"})
_USER = lazy_pattern(r"://([^/:@?#]*)(?::(?!\d+[/?#])([^/]+|[^@]+))?@")
_PARAMETER = lazy_pattern(r"[?&#]([\w.-]+)=([\w.~%+/=-]+)(?![\w({\[])")
_SIGNATURE = lazy_pattern(r"(?i)(^|-)sig(nature)?$")

_PAIR = lazy_pattern(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*[=:](?!//)[ \t]*"""
    r"""(?=(?:"((?:[^"\\]|\\.){0,8000})"|'([^']{0,8000})'|([^\s{\[].{0,500})))"""
)
_AFTER_THE_VALUE = lazy_pattern(r"""(\s+#|,\s*["']|\s&&\s|;\s).*|[,;]\s*$""")
_NETRC = lazy_pattern(r"\b(?:machine|login)\s+\S+\s+password\s+(\S+)")
_HEADER = lazy_pattern(r"(?i)authorization: *(?:bearer|basic|token) +([\w.~+/=-]+)")
_PGPASS = lazy_pattern(r"(?m)^[^\s:]+:(?:\d+|\*):[^\s:]+:[^\s:]+:(.+)")
_PRIVATE_KEY = lazy_pattern(r"PRIVATE KEY[A-Z ]*-----((?:[^-]+|-(?!-))*)")
_XML_SECRET = lazy_pattern(r"<(password|passphrase)>([^<]+)</")
_TOKEN = lazy_pattern(r"[\w+/.~$-]{16,}=*")


class PasswordWord(str):
    """A password that could be an ordinary word or number, so it is masked only after its name."""

    __slots__ = ()


def in_variables(variables: Mapping[str, str]) -> Iterator[str]:
    """The secrets among variables or headers, by their names, and in any address."""
    for name, value in variables.items():
        if is_secret_name(name):
            yield from _named(name, value)
        elif _in_capitals(name).endswith("HEADERS"):
            yield from in_settings(value)
        yield from _in_addresses(value)


def in_settings(text: str) -> Iterator[str]:
    """The secrets that a text gives by name, as .env, JSON, YAML, TOML, INI, XML and .netrc do."""
    for name, double_quoted, single_quoted, bare in _PAIR.findall(text):
        if is_secret_name(name):
            yield from _named(
                name, double_quoted or single_quoted or _AFTER_THE_VALUE.sub("", bare)
            )
    for name, value in _XML_SECRET.findall(text):
        yield from _named(name, value)
    for value in (*_NETRC.findall(text), *_HEADER.findall(text), *_PGPASS.findall(text)):
        yield from _parts(value)
    yield from _in_addresses(text)


def in_secret_file(text: str) -> Iterator[str]:
    """The secrets in a file that is meant for them, where whatever looks random is one too."""
    yield from in_settings(text)
    if len(text.split()) == 1 and not _PAIR.search(text):
        yield from _parts(text)
    text = text.replace("\\n", "\n")
    for body in _PRIVATE_KEY.findall(text):
        yield from _RUN.findall(body)
    for line in text.splitlines():
        if not _PUBLIC_NAME.search(_in_capitals(line.partition("=")[0])):
            yield from filter(is_random_word, _TOKEN.findall(line))


def credentials_in(address: str) -> Iterator[tuple[int, int]]:
    """The spans of the password, token or signature in a match of `ADDRESS`, in order."""
    if user := _USER.match(address):
        if len(user[1]) >= 2 * SHORTEST and re.fullmatch(r"[\w-]*[\dA-Z][\w-]*", user[1]):
            yield user.span(1)
        if user[2] and user[2] != user[1] and not _PLACEHOLDER.fullmatch(user[2]):
            yield user.span(2)
    for found in _PARAMETER.finditer(address, user.end() if user else 0):
        if (is_secret_name(found[1]) or _SIGNATURE.search(found[1])) and _may_be_secret(found[2]):
            yield found.span(2)


def looks_random(text: str) -> bool:
    """Whether a long run in a text goes between cases and digits more often than names do."""
    return any(
        len(_CHANGE_OF_KIND.findall(run)) * _CHARACTERS_PER_CHANGE >= len(run)
        for run in _RUN.findall(text)
    )


def is_random_word(value: str) -> bool:
    """Whether a value would pass for a key under any name."""
    return bool(_TOKEN.fullmatch(value)) and looks_random(value) and _may_be_secret(value)


def is_secret_name(name: str) -> bool:
    """Whether a variable or a setting is named as one that holds a secret."""
    name = _in_capitals(name)
    return bool(_SECRET_NAME.search(name)) and not (
        _ABOUT_A_SECRET.search(name) or _PUBLIC_NAME.search(name)
    )


def _in_capitals(name: str) -> str:
    return _HUMP.sub("_", name.strip()).upper()


def _in_addresses(text: str) -> Iterator[str]:
    for address in ADDRESS.findall(text) if "://" in text else ():
        for start, end in credentials_in(address):
            yield from filter(_may_be_secret, {address[start:end], unquote(address[start:end])})


def _named(name: str, value: str) -> Iterator[str]:
    """The secrets in a value whose name says that it is one."""
    if parts := list(_parts(value)):
        yield from parts
    elif (word := value.strip()).isalnum() and len(word) >= SHORTEST:
        is_stock = word.lower() in _STOCK_PASSWORDS or _PLACEHOLDER.fullmatch(word)
        if AFTER_PASSWORD.search(f"{name}={word}") and not is_stock:
            yield PasswordWord(word)


def _parts(value: str) -> Iterator[str]:
    """A value line by line, so that masking it moves no line, and without a word like `Bearer`."""
    for line in value.replace("\\n", "\n").splitlines():
        secret = re.sub(r"(?i)^(bearer|basic|token) +", "", line.strip())
        if _may_be_secret(secret):
            yield secret


def _may_be_secret(value: str) -> bool:
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    if len(value) < SHORTEST - 2 * is_mixed or value.startswith("-----"):
        return False
    if _PATH.fullmatch(value):
        return looks_random(value) and not os.path.lexists(value)
    if "://" in value:
        return looks_random(value) and "@" not in value
    return not (_WORD_OR_NUMBER.fullmatch(value) or _PLACEHOLDER.fullmatch(value))
