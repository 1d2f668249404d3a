"""Jupyter notebooks as text: a line that names each cell, its source, and its outputs in words."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from hashlib import sha256
from itertools import count
from typing import Any, Self

from kamchatka_tui.context.phrases import counted
from kamchatka_tui.context.surrogates import scrub
from kamchatka_tui.errors import WorkspaceError
from kamchatka_tui.files.text import Span, TextFile, lines_of
from kamchatka_tui.patterns import lazy_pattern
from kamchatka_tui.processes.output import as_shown

NOTEBOOK_SUFFIX = ".ipynb"
_HOW_TO_ADD_A_CELL = "A new cell begins with a line such as `{0} cell: code {0}`."

_Json = dict[str, Any]
_EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'
_HEADING = (
    r"(?m)^{0} (?:cell(?: (?P<number>\d{{1,9}}))?: (?P<kind>code|markdown|raw)"
    r"|output of cell (?P<output>\d{{1,9}})) {0}$\n?"
)
_MOST_OUTPUT_CHARACTERS = 4_000
_FIRST_MINOR_WITH_IDS = 5
_SURROGATE = lazy_pattern("[\ud800-\udfff]")


class Notebook:
    """A notebook's file, and the text that is read and edited in its place."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._json: _Json = json.loads(file.text)
        self._cells: list[_Json] = self._json["cells"]
        self._kinds = [cell["cell_type"] for cell in self._cells]
        self._sources = [_joined(cell["source"]) for cell in self._cells]
        self._outputs = ["\n".join(map(_output, cell.get("outputs", ()))) for cell in self._cells]
        # Like a fence, the rule grows until no line of a cell could be taken for a heading.
        self._contents = "\n".join((*self._sources, *self._outputs))
        rules = ("-" * length for length in count(3))
        self._rule = next(
            one for one in rules if not re.search(_HEADING.format(one), self._contents)
        )
        self._heading = re.compile(_HEADING.format(self._rule))

    @classmethod
    def empty(cls) -> Self:
        return cls(TextFile(_EMPTY))

    @classmethod
    def of(cls, name: str, file: TextFile | None) -> Self | None:
        """The notebook in a file, if it is named as one and is whole."""
        if file is None or not name.endswith(NOTEBOOK_SUFFIX):
            return None
        try:
            return cls(file)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None

    @cached_property
    def text(self) -> str:
        parts, rule = [], self._rule
        for number, (kind, source, output) in enumerate(
            zip(self._kinds, self._sources, self._outputs, strict=True), 1
        ):
            parts.append(f"{rule} cell {number}: {kind} {rule}\n{source}\n")
            if output:
                parts.append(f"{rule} output of cell {number} {rule}\n{output}\n")
        return "".join(parts)

    def editable(self, text: str, spans: list[Span]) -> list[Span]:
        """Those places in its text that neither cut a heading nor lie within an output."""
        parts = list(self._parts(text))
        edges = [(one.start(), one.start() + len(one[0].rstrip())) for one, _ in parts]
        outputs = [(one.end(), one.end() + len(body)) for one, body in parts if one["output"]]
        return [
            (start, end)
            for start, end in spans
            if not any(left < start < right or left < end < right for left, right in edges)
            and not any(left <= start and end <= right + 1 for left, right in outputs)
        ]

    def with_text(self, text: str) -> TextFile:
        """The file whose cells are those of a text. All that the text does not show is kept."""
        if text and text == self.text:
            return self._file
        parts = list(self._parts(text))
        self._check(text, parts)
        with_output = {int(heading["output"]) for heading, _ in parts if heading["output"]}
        unused, cells = dict(enumerate(self._cells, 1)), list[_Json]()
        for heading, source in parts:
            if not (kind := heading["kind"]):
                continue
            cell = dict(unused.pop(number := int(heading["number"] or 0), {}))
            if cell and self._outputs[number - 1] and number not in with_output:
                cell |= {"execution_count": None, "outputs": []}
            if not cell or source != self._sources[number - 1]:
                cell["source"] = source if isinstance(cell.get("source"), str) else lines_of(source)
            if cell.get("cell_type") != kind:
                cell = self._as_kind(cell, kind, len(cells))
            cells.append(cell)
        return self._file.rewrite(self._dumped(self._json | {"cells": cells}))

    def _parts(self, text: str) -> Iterator[tuple[re.Match[str], str]]:
        """Each heading, and what stands under it."""
        headings = list(self._heading.finditer(text))
        ends = [*(heading.start() for heading in headings[1:]), len(text)]
        for heading, end in zip(headings, ends, strict=False):
            yield heading, text[heading.end() : end].removesuffix("\n")

    def _check(self, text: str, parts: list[tuple[re.Match[str], str]]) -> None:
        """Refuse a text of which some would be lost, or would land in another cell than meant."""
        advice = _HOW_TO_ADD_A_CELL.format(self._rule)
        if text.strip() and not self._heading.match(text.lstrip("\n")):
            raise WorkspaceError(
                f"A notebook is whole JSON, or cells with no text before them. {advice}"
            )
        outputs = dict(enumerate(self._outputs, 1))
        for heading, body in parts:
            if (number := heading["output"]) and body.strip() != outputs.get(
                int(number), ""
            ).strip():
                raise WorkspaceError(
                    f"That would change the output of cell {number}, which can only be removed "
                    f"whole. {advice}"
                )
            near = re.search(rf"(?<!-){self._rule} (output of )?cell\b.*", body)
            if near and near[0] not in self._contents:
                raise WorkspaceError(f"{near[0]!r} is no heading on a line of its own. {advice}")

    def _as_kind(self, cell: _Json, kind: str, place: int) -> _Json:
        """A new cell, or one that changes its kind, with just the fields that the format allows."""
        fields = {"cell_type": kind, "metadata": cell.get("metadata", {}), "source": cell["source"]}
        if kind == "code":
            fields |= {"execution_count": None, "outputs": []}
        if self._json.get("nbformat_minor", 0) >= _FIRST_MINOR_WITH_IDS:
            # Not random, so that a change is the same when it is planned again.
            fresh = sha256(f"{place} {self._file.text}".encode()).hexdigest()[:8]
            fields["id"] = cell.get("id", fresh)
        return dict(sorted(fields.items()))

    def _dumped(self, notebook: _Json) -> str:
        """JSON in the layout that the file has, so that git shows only what changed."""
        old = self._file.text
        indent = re.match(r"\s*\{\n([ \t]*)", old)
        text = json.dumps(
            notebook,
            indent=indent[1] if indent else None,
            separators=None if '": ' in old[:200] else (",", ":"),
            ensure_ascii=old.isascii() and bool(re.search(r"(?<!\\)\\u(?!00[01])", old)),
        )
        escaped = _SURROGATE.sub(lambda found: f"\\u{ord(found[0]):x}", text)
        return escaped + old[len(old.rstrip()) :]


def readable_form(name: str, file: TextFile) -> str:
    """A file's text as it is read and searched, which for a notebook is its cells."""
    notebook = Notebook.of(name, file)
    return notebook.text if notebook else file.text


def _joined(lines: str | list[str]) -> str:
    return scrub("".join(lines).replace("\r\n", "\n"))


def _output(output: _Json) -> str:
    data = output.get("data", {})
    if output.get("output_type") == "error":
        words = "\n".join(output.get("traceback") or [f"{output['ename']}: {output['evalue']}"])
    else:
        words = output.get("text") or data.get("text/markdown") or data.get("text/plain") or ""
    text = as_shown(_joined(words)).strip("\n")
    if (extra := len(text) - _MOST_OUTPUT_CHARACTERS) > 0:
        # Whole lines only, since half a secret would not be masked.
        half = _MOST_OUTPUT_CHARACTERS // 2
        head, tail = text[:half].rpartition("\n")[0], text[half + extra :].partition("\n")[2]
        left_out = counted(len(text) - len(head) - len(tail), "character")
        text = f"{head}\n[{left_out} left out]\n{tail}".strip("\n")
    unshown = ", ".join(kind for kind in data if kind.startswith("image/") or not text)
    return f"{text}\n[{unshown}, not shown]".lstrip("\n") if unshown else text
