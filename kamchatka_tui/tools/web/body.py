"""What was downloaded, as text. The process that converts a page imports this, so it is light."""

import codecs
import re
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from kamchatka_tui.files.notebooks import readable_form
from kamchatka_tui.files.parser_process import run_apart
from kamchatka_tui.files.text import TextFile

if TYPE_CHECKING:
    from kamchatka_tui.tools.web.download import Download

_HTML = ("text/html", "application/xhtml+xml")
_BEGINS_AS_HTML = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)
_DECLARED = re.compile(rb"(?i)<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*[\"']?([\w-]+)")
_NEXT_TO_NOTHING = 200


def text_of_body(got: "Download") -> str | None:
    """The body as text, which for a page is Markdown. None if it is binary."""
    kind = got.reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    is_page = kind in _HTML or (not kind and _BEGINS_AS_HTML.match(got.data))
    if (file := TextFile.decode(got.data, _encoding(got, is_page=bool(is_page)))) is None:
        return None
    if not is_page:
        return readable_form(got.url.path, file)
    text = run_apart(str(got.url), partial(_markdown, file.text, str(got.url)))
    if len(text) < _NEXT_TO_NOTHING and "<script" in file.text:
        text += "\n[The page may need JavaScript, which fetch does not run.]"
    return text


def _encoding(got: "Download", *, is_page: bool) -> str | None:
    """The encoding that the reply or the page names, if there is such a one."""
    declared = _DECLARED.search(got.data[:4096]) if is_page else None
    name = got.reply.charset_encoding or (declared[1].decode() if declared else "")
    with suppress(LookupError, ValueError):
        "".encode(codec := codecs.lookup(name).name)  # Some codecs, such as hex, are not for text.
        return "cp1252" if codec in ("iso8859-1", "ascii") else codec  # As browsers take them.
    return None


def _markdown(html: str, url: str) -> str:
    from kamchatka_tui.tools.web.markdown import to_markdown

    return to_markdown(html, url)
