"""A permission rule: how it is written, and what it matches."""

import glob
import os
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from kamchatka_tui.errors import UsageError
from kamchatka_tui.tool_table import TOOLS, tool_info
from kamchatka_tui.tools.base import Intent
from kamchatka_tui.tools.syntax import Words, split_words
from kamchatka_tui.workspace.secrets import is_secret

_RULE = re.compile(r"([\w*-]+)(?:\s*:\s*(\S.*))?", re.DOTALL)


class Rule(NamedTuple):
    """A tool, and perhaps a pattern for its action, command or path."""

    tool: str
    pattern: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `tool` or `tool:pattern`."""
        found = _RULE.fullmatch(text.strip())
        if found is None:
            raise UsageError(
                f"{text!r} is not a rule. Write a tool, or a tool and a pattern, "
                "such as 'shell', 'shell:git *', 'read:.env*' or 'amend:revise'."
            )
        return cls(found[1].lower() if found[1].istitle() else found[1], found[2] or "")

    def __str__(self) -> str:
        return f"{self.tool}:{self.pattern}" if self.pattern else self.tool

    def is_for(self, tool: str) -> bool:
        """Whether the rule is about this tool. `git__*` is about every tool of an MCP server."""
        return fnmatchcase(tool, self.tool)

    def matches_command(self, words: Words) -> bool:
        """Whether the pattern fits one simple command. `git *` also fits a bare `git`."""
        return any(fnmatchcase("\0".join(words), form) for form in _command_forms(self.pattern))

    def matches_path(self, intent: Intent) -> bool:
        """Whether the pattern fits the call's path, or a folder above it.

        As in an ignore file, a pattern with no slash fits a name at any depth.
        """
        path = PurePosixPath(intent.path if intent.path and self.is_absolute else intent.subject)
        top = "/" if self.is_absolute else "."
        return any(self.fits(str(step)) for step in (path, *path.parents, top))

    def fits(self, path: str) -> bool:
        """Whether the pattern fits this very path."""
        pattern = os.path.expanduser(self.pattern)
        name = path if "/" in pattern.rstrip("/") else path.rpartition("/")[2] or path
        return any(fnmatchcase(name, form) for form in _path_forms(pattern))

    @property
    def is_absolute(self) -> bool:
        """Whether the pattern starts at the root or at a home folder."""
        return self.pattern.startswith(("/", "~"))

    @property
    def names_secret(self) -> bool:
        """Whether the pattern itself spells out a likely secret, as `.env*` does and `*` not."""
        return is_secret(self.pattern.replace("*", ""))


@lru_cache(maxsize=1024)
def _path_forms(pattern: str) -> set[str]:
    tidy = str(PurePosixPath(pattern))
    return {tidy, tidy.replace("**/", "")}


def checked_rule(text: str) -> Rule:
    """A rule that could match a call. A misspelt deny rule would protect nothing, unnoticed."""
    rule = Rule.parse(text)
    if "__" not in rule.tool and not any(map(rule.is_for, TOOLS)):
        raise UsageError(
            f"There is no tool called {rule.tool}. Name one of {', '.join(TOOLS)}, or an MCP "
            "server's, as in git__git_status or git__*."
        )
    actions = tool_info(rule.tool).actions
    if actions and rule.pattern and not any(fnmatchcase(one, rule.pattern) for one in actions):
        raise UsageError(
            f"{rule.tool} has no action {rule.pattern}. Name one of {', '.join(actions)}."
        )
    return rule


@lru_cache(maxsize=1024)
def _command_forms(pattern: str) -> tuple[str, ...]:
    """The pattern with NUL between its words, and with `*` as its only wildcard."""
    form = "*".join(map(glob.escape, "\0".join(split_words(pattern)).split("*")))
    return form, form.removesuffix("\0*")
