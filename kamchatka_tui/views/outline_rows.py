"""What each row of the outline says. A row leads with what tells it from its neighbours."""

import re
from collections.abc import Callable, Container, Iterable
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from kamchatka_tui.context.content import Call, readable, reasoning_of
from kamchatka_tui.context.context import Context
from kamchatka_tui.context.items import Item, Kind, Origin, State
from kamchatka_tui.context.phrases import compact_number, counted, numbers, one_line
from kamchatka_tui.context.staleness import staleness
from kamchatka_tui.context.tokens import TokenCounter
from kamchatka_tui.patterns import lazy_pattern
from kamchatka_tui.tool_table import is_off, tool_info, whole_server
from kamchatka_tui.views.fates import Holder, how_made
from kamchatka_tui.views.items import ENDINGS, WITHOUT_PICTURE, call_subject
from kamchatka_tui.views.outline import SET_UP, Outline, Request, Row, Tools, number_of

_LONGEST = 160
_MOST_NAMES = 8
_MARKDOWN = lazy_pattern(r"\*\*|`|^#+ ", re.MULTILINE)
_BEFORE_THE_PROGRAM = lazy_pattern(r"^(cd \S+ ?(&&|;) )?([\w.~/-]*/(?=[\w.-]+( |$)))?")
_BETWEEN_COMMANDS = lazy_pattern(r"( && | \|\|? |; )")
_QUOTED = lazy_pattern(r"""'[^']*'|"[^"]*\"""")


class Title(NamedTuple):
    """What an item is in a word or a sign, its name, and what may be cut first."""

    lead: str
    name: str
    detail: str = ""


class Digest(NamedTuple):
    """A line under a collapsed request or summary, on what its steps did."""

    verb: Literal["failed", "read", "changed", "elided", "dropped", "replaces"]
    names: tuple[str, ...]
    total: int


class RowText(NamedTuple):
    """All that a row shows, as plain values: two that are equal look the same."""

    title: Title
    tokens: int
    item: Item | None = None
    state: State = State.ACTIVE
    tags: tuple[str, ...] = ()
    """Words on its state, the weightiest first."""
    failed: bool = False
    covered: bool = False
    """It lies inside a summary or a rewind."""
    digests: tuple[Digest, ...] = ()


class RowWriter(NamedTuple):
    """`size` gives an item's tokens in the next request."""

    outline: Outline
    size: Callable[[Item], int]
    counter: TokenCounter
    without_pictures: Container[int] = ()

    def text_of(self, row: Row) -> RowText:
        if isinstance(row, int):
            return self._item(self.outline.context[row])
        if isinstance(row, Request):
            return self._request(row)
        return self._holder(row) if isinstance(row, Holder) else self._tools(row)

    def _item(self, item: Item) -> RowText:
        context, fate = self.outline.context, self.outline.fates.of(item)
        state, turn = context.effective_state(item), item.entry.turn
        covered = fate is not None and fate.holder is not None
        tags = {
            "failed": has_failed(item),
            fate.word if fate else "elided": not state.is_sent_whole
            and not (fate and fate.goes_without_saying),
            "stale": state.is_sent_whole and staleness(context, item),
            WITHOUT_PICTURE: item.id in self.without_pictures,
            "pinned": state is State.PINNED and item.kind is not Kind.SYSTEM,
            "revised": state.is_sent_whole and item.version > 1,
            ENDINGS.get(turn.finish, "") if turn else "": True,
        }
        said = tuple(word for word, holds in tags.items() if word and holds)
        tokens = 0 if fate else self.size(item)
        return RowText(
            title_of(context, item), tokens, item, state, said, has_failed(item), covered
        )

    def _request(self, row: Request) -> RowText:
        context = self.outline.context
        head, items = self._item(context[row.number]), self._items(row)
        sent = [item for item in items if context.effective_state(item) is not State.DROPPED]
        text = head._replace(title=head.title._replace(lead=""), tokens=sum(map(self.size, sent)))
        if sent and (fate := self.outline.fates.of(context[row.number])) and fate.holder:
            text = text._replace(title=text.title._replace(lead="rest of"))
            text = text._replace(state=State.ACTIVE, tags=(), covered=False)
        if self.outline.is_expanded(row) or not sent:
            return text
        return text._replace(digests=self._digests([i for i in items if i.id != row.number]))

    def _digests(self, steps: list[Item]) -> tuple[Digest, ...]:
        context = self.outline.context
        by_state: dict[State, list[Item]] = {state: [] for state in State}
        for item in sorted(steps, key=self.size, reverse=True):
            by_state[context.effective_state(item)].append(item)
        reads: dict[str, int] = {}
        for item in (*by_state[State.PINNED], *by_state[State.ACTIVE]):
            if read := item.entry.read:
                reads[_file_name(read.path)] = reads.get(_file_name(read.path), 0) + self.size(item)
        largest_first = sorted(reads, key=reads.__getitem__, reverse=True)
        changed = [*dict.fromkeys(_file_name(path) for item in steps for path in _changed(item))]
        digests = (
            self._failures([*filter(has_failed, steps)]),
            Digest(
                "read",
                tuple(f"{n} {compact_number(reads[n])}" for n in largest_first[:_MOST_NAMES]),
                len(reads),
            ),
            Digest("changed", tuple(changed[:_MOST_NAMES]), len(changed)),
            _unseen("elided", by_state[State.ELIDED], reads),
            _unseen("dropped", by_state[State.DROPPED], reads),
        )
        return tuple(digest for digest in digests if digest.total)

    def _failures(self, items: list[Item]) -> Digest:
        titles = (title_of(self.outline.context, item) for item in items[:_MOST_NAMES])
        names = (f"{lead} {_in_brief(name) if lead == '$' else name}" for lead, name, _ in titles)
        return Digest("failed", tuple(names), len(items))

    def _holder(self, row: Holder) -> RowText:
        context = self.outline.context
        if row.kind == "rewound":
            held = self._items(row)
            title = Title("rewound", _extent(held), title_of(context, held[0]).name if held else "")
            return RowText(title, 0, state=State.DROPPED)
        text, held = self._item(context[row.number]), [*self._all_held_by(row)]
        if not held:
            return text
        happened = f"{len(held):,} {how_made(context[row.number])}"
        title = Title("summary", f"of {_extent(held)}", text.title.name)
        text = text._replace(title=title, tags=(*text.tags, happened))
        files = _files_read(held)
        if not files or self.outline.is_expanded(row):
            return text
        return text._replace(digests=(Digest("replaces", (*files[:_MOST_NAMES],), len(files)),))

    def _all_held_by(self, holder: Holder) -> Iterable[Item]:
        for child in self.outline.children(holder):
            if number := number_of(child):
                yield self.outline.context[number]
            if isinstance(child, Holder):
                yield from self._all_held_by(child)

    def _tools(self, row: Tools) -> RowText:
        context, names = self.outline.context, self.outline.tools_of(row)
        specs = [tool for tool in context.tools if tool.name in names]
        tokens = sum(map(self.counter.tool, specs))
        off = [name for name in names if is_off(name, context.tools_off)]
        all_off = bool(names) and len(off) == len(names)
        if row == SET_UP:
            items = self._items(row)
            parts = [title_of(context, item).name for item in items[1:]]
            title = Title("set-up", ", ".join(["system", counted(len(specs), "tool"), *parts]))
            tags = (f"{len(off)} off",) if off else ()
            return RowText(title, tokens + sum(map(self.size, items)), tags=tags)
        if row.kind == "server":
            listed = [name for name in names if name != whole_server(row.name)]
            title = Title("server", row.name, counted(len(listed), "tool") if listed else "")
        else:
            about = one_line(specs[0].description, _LONGEST) if specs else ""
            title = Title("tool", row.name.partition("__")[2] or row.name, about)
        if all_off:
            return RowText(
                title, tokens, None, State.DROPPED, ("off next run" if specs else "off",)
            )
        return RowText(title, tokens, tags=(f"{len(off)} off",) if off else ())

    def _items(self, row: Row) -> list[Item]:
        return [*map(self.outline.context.__getitem__, self.outline.items_of(row))]


def has_failed(item: Item) -> bool:
    """Whether an item is the result of a call that failed."""
    return item.entry.result is not None and item.entry.result.failed


def title_of(context: Context, item: Item) -> Title:
    """A file goes by its name, a command by its program, and a turn by its first words."""
    if (call := context.call_of(item)) and item.entry.result:
        summary = item.entry.result.summary
        return _result_title(item, call, "" if summary == "error" else summary)  # It says "failed".
    if item.path and item.origin is not Origin.HOOK:
        return Title("file", _file_name(item.path), _folder(item.path))
    words = _opening(item.text)
    if item.kind is Kind.ASSISTANT:
        thought = reasoning_of(item.content)
        calls = ", ".join(dict.fromkeys(call.name for call in item.calls))
        name = words or _opening(thought) or (f"calls {calls}" if calls else "(empty)")
        return Title("◆" if thought else "◇", name)
    if item.kind is Kind.USER:
        return Title(
            "task" if item.origin is Origin.TASK else "you",
            words or (readable(item.content[0]) if item.content else "(empty)"),
        )
    leads = {Origin.NOTE: "note", Origin.SUMMARY: "summary", Origin.COMMAND: "you ran"}
    lead = leads.get(item.origin or Origin.OTHER)
    if lead or item.kind is Kind.SYSTEM:
        return Title(lead or "system", words)
    return Title(item.label, words) if words else Title("", item.label)


def _changed(item: Item) -> list[str]:
    if (result := item.entry.result) is None:
        return []
    if result.change:
        return [result.change.path]
    return [file.path for file in result.files.first] if result.files else []


def _files_read(items: list[Item]) -> list[str]:
    return [*dict.fromkeys(_file_name(item.entry.read.path) for item in items if item.entry.read)]


def _in_brief(command: str) -> str:
    """Of several commands any may be the one that failed, so each gets its first two words."""
    parts = _BETWEEN_COMMANDS.split(_QUOTED.sub("…", command))
    if len(parts) == 1:
        return command
    parts[::2] = (" ".join(w for w in one.split()[:2] if w[0] != "-") for one in parts[::2])
    return "".join(parts)


def _unseen(verb: Literal["elided", "dropped"], items: list[Item], seen: Container[str]) -> Digest:
    """The files that were read, by name, and a count of the rest. `seen` have another read."""
    names = [f"another read of {name}" if name in seen else name for name in _files_read(items)]
    if others := [item for item in items if not item.entry.read]:
        noun = "result" if all(item.kind is Kind.RESULT for item in others) else "item"
        names.append(counted(len(others), f"other {noun}" if names else noun))
    return Digest(verb, tuple(names[:_MOST_NAMES]), len(names))


def _result_title(item: Item, call: Call, summary: str) -> Title:
    tool, subject = tool_info(call.name), one_line(call_subject(call), _LONGEST)
    if tool.sign:
        return Title(tool.sign, _BEFORE_THE_PROGRAM.sub("", subject))
    if item.path or tool.subject == ("path",):
        path = item.path or subject
        return Title(
            call.name, _file_name(path), " · ".join(filter(None, (summary, _folder(path))))
        )
    return Title(call.name, subject, summary)


def _opening(text: str) -> str:
    return _MARKDOWN.sub("", one_line(text, _LONGEST))


def _extent(items: list[Item]) -> str:
    if requests := sum(item.kind is Kind.USER for item in items):
        return counted(requests, "request")
    return numbers((item.id for item in items), most=2)


def _file_name(path: str) -> str:
    return PurePosixPath(path).name or path


def _folder(path: str) -> str:
    folder, slash, _ = path.rpartition("/")
    return folder + slash
