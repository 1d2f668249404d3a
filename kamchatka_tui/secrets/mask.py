"""The mask, which keeps secrets off the screen and out of logs and requests."""

import json
import re
import threading
from base64 import b64encode
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import Any, TypeVar, cast
from urllib.parse import quote

from pydantic import BaseModel

from kamchatka_tui.context.content import Call, Reasoning
from kamchatka_tui.context.items import Entry, Kind
from kamchatka_tui.patterns import lazy_pattern
from kamchatka_tui.secrets.file_patterns import is_secret
from kamchatka_tui.secrets.value_patterns import (
    ADDRESS,
    AFTER_PASSWORD,
    SHORTEST,
    PasswordWord,
    credentials_in,
    looks_random,
)

MASK = "[a secret, masked]"

_Value = TypeVar("_Value")

# Older logs have the other wording, and a command may have escaped the bracket.
_ANY_MASK = lazy_pattern(r"\[(a secret|an API key), masked\\*\]")
_NOT_TEXT = frozenset(
    {"type", "id", "name", "model", "path", "paths", "workspace", "digest", "data", "seal", "rules"}
)
"""Fields that are never masked, since something is looked up or checked by them."""

_BLOCK = 8
_BLOCKS = lazy_pattern(rf"(?s).{{{_BLOCK}}}")
_SHORTEST_PIECE = 20
_MOST_HELD_BACK = 300
_UNFINISHED_ADDRESS = lazy_pattern(r":(/(/\S*)?)?\Z")


def holds_mask(text: str) -> bool:
    """Whether a text has a mask where a secret once stood."""
    return bool(_ANY_MASK.search(text))


class Mask:
    """The secrets that are known so far, and their removal from text. Any thread may use it.

    A secret stays known when its file or variable is gone, since copies may be left.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._keys = self._secrets = _SecretFinder(frozenset())
        self._found: frozenset[str] = frozenset()
        self._opened: frozenset[str] = frozenset()
        self._words: frozenset[str] = frozenset()

    def add(self, keys: Iterable[str | None]) -> None:
        """Mask this program's own keys, in any file. A short one is a stand-in, like "ollama"."""
        new = {key.strip() for key in keys if key and len(key.strip()) >= SHORTEST}
        with self._lock:
            self._keys = self._keys.of(self._keys.secrets | new)
            self._update()

    def learn(self, secrets: Iterable[str], *, opened: Iterable[str] | None = None) -> None:
        """Mask more of the user's secrets. `opened` are all that their rules now let be sent."""
        with self._lock:
            self._found = self._found.union(secrets)
            self._opened = self._opened if opened is None else frozenset(opened)
            self._update()

    def without_keys(self, text: str) -> str:
        """A text with only this program's own keys masked, for what may see the user's secrets."""
        return self._keys.masked(text)

    def knows_one_in(self, text: str) -> bool:
        """Whether a text holds a known secret, even one that the model may read."""
        every = self._keys.secrets | {
            one for one in self._found if not isinstance(one, PasswordWord)
        }
        return self._secrets.of(every).masked(text) != text

    def text(self, text: str) -> str:
        """A text without the known secrets, or the credentials in any address."""
        text = self._secrets.masked(text)
        text = AFTER_PASSWORD.sub(self._password, text) if self._words else text
        return ADDRESS.sub(self._address, text) if "://" in text else text

    def within(self, value: _Value) -> _Value:
        """An event, an item or JSON with all its text masked."""
        return cast("_Value", self._within(value, self.text))

    def stream(self, listener: Callable[[str], None]) -> Callable[[str], None]:
        """A listener for chunks of text, which holds back an end that may begin a secret."""
        held = ""

        def write(chunk: str) -> None:
            nonlocal held
            text = self._secrets.masked(held + chunk, pieces=False)
            end = self._secrets.begun(text, near_end := max(len(text) - _MOST_HELD_BACK, 0))
            if address := _UNFINISHED_ADDRESS.search(text, near_end):
                end = min(end, address.start())
            held = text[end:]
            if end:
                listener(self.text(text[:end]))

        return write

    def _update(self) -> None:
        closed = self._found - self._opened
        self._words = frozenset(one for one in closed if isinstance(one, PasswordWord))
        self._secrets = self._secrets.of(self._keys.secrets | (closed - self._words))

    def _password(self, found: re.Match[str]) -> str:
        return found[1] + MASK if found[2] in self._words else found[0]

    def _address(self, found: re.Match[str]) -> str:
        address = found[0]
        for start, end in reversed(list(credentials_in(address))):
            if address[start:end] not in self._opened:
                address = address[:start] + MASK + address[end:]
        return address

    def _within(self, value: Any, mask: Callable[[str], str]) -> Any:
        match value:
            case None | int() | float():
                return value
            case str():
                return value if (masked := mask(value)) == value else masked
            case Call() | Reasoning() | Entry(kind=Kind.ASSISTANT):
                return value  # The model had these already. They are signed, and they are run.
            case Entry(kind=Kind.USER):
                mask = self._secrets.masked  # An address that the user types is there to be used.
            case Entry(read=read) if read and is_secret(read.path):
                mask = self.without_keys  # Only a yes or a rule lets such a file be read.
            case tuple() | list():
                return type(value)(self._within(part, mask) for part in value)
            case dict():
                return {name: self._within(part, mask) for name, part in value.items()}
        if not isinstance(value, BaseModel):
            return value
        fields = {name: part for name, part in vars(value).items() if name not in _NOT_TEXT}
        masked = self._within(fields, mask)
        return value if masked == fields else value.model_copy(update=masked)


class _SecretFinder:
    """A fixed set of secrets, found in a time that hardly depends on how many there are.

    A text is cut into blocks of eight characters. Wherever fifteen characters of a secret stand,
    one of those blocks lies inside them, so only secrets that share a block need be looked for.
    """

    def __init__(self, secrets: frozenset[str]) -> None:
        self.secrets = secrets

    def of(self, secrets: frozenset[str]) -> "_SecretFinder":
        """The finder for these secrets, which is this one if they are the same."""
        return self if secrets == self.secrets else _SecretFinder(secrets)

    def masked(self, text: str, *, pieces: bool = True) -> str:
        """A text without the secrets, or the long `pieces` of them that a command has cut off."""
        shared = self._by_block.keys() & _BLOCKS.findall(text) if self._by_block else set()
        suspects = {secret for block in shared for secret in self._by_block[block]}
        for secret in sorted(suspects.union(self._short), key=lambda one: (-len(one), one)):
            text = text.replace(secret, MASK)
        if not (shared and pieces):
            return text
        kept, done = [], 0
        for start, end in self._pieces(text):
            kept.append(text[done:start])
            done = end
        return MASK.join([*kept, text[done:]])

    def begun(self, text: str, start: int) -> int:
        """The place, from `start` on, where the rest of a text begins a secret, or else its end."""
        forms = self._forms
        for place in range(start, len(text)) if forms else ():
            rest = text[place:]
            if (at := bisect_left(forms, rest)) < len(forms) and forms[at].startswith(rest):
                return place
        return len(text)

    def _pieces(self, text: str) -> Iterator[tuple[int, int]]:
        done = 0
        for number, block in enumerate(_BLOCKS.findall(text)):
            if block not in self._by_block or (place := number * _BLOCK) < done:
                continue
            for secret in self._by_block[block]:
                at = secret.index(block)
                back = text[max(place - at, done) : place][::-1]
                start = place - _same_start(secret[:at][::-1], back)
                end = place + _same_start(secret[at:], text[place : place + len(secret)])
                if end - start >= _SHORTEST_PIECE and looks_random(text[start:end]):
                    yield start, (done := end)
                    break

    @cached_property
    def _forms(self) -> list[str]:
        """The secrets as they are, and as JSON, addresses and base64 spell them, in order."""
        forms = {
            form
            for one in self.secrets
            for form in (
                one,
                json.dumps(one)[1:-1],
                quote(one, safe="", errors="replace"),
                *_in_base64(one),
            )
        }
        return sorted(form for form in forms if form not in MASK)

    @cached_property
    def _short(self) -> list[str]:
        return [form for form in self._forms if len(form) < 2 * _BLOCK - 1]

    @cached_property
    def _by_block(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for form in (form for form in self._forms if len(form) >= 2 * _BLOCK - 1):
            for block in {form[at : at + _BLOCK] for at in range(len(form) - _BLOCK + 1)}:
                index[block].append(form)
        return dict(index)


def _in_base64(secret: str) -> Iterator[str]:
    """A secret in base64 at each of three offsets, less the ends that depend on its neighbours."""
    data = secret.encode(errors="replace")
    for before, mixed in ((0, 0), (1, 2), (2, 3)):
        yield b64encode(bytes(before) + data).decode()[mixed : (before + len(data)) * 4 // 3]


def _same_start(one: str, other: str) -> int:
    """How many characters two texts begin with alike."""
    return sum(takewhile(bool, map(eq, one, other)))
