"""PDFs by page: the text of each, and a picture of one that is scanned or drawn."""

from collections.abc import Sequence
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple

from kamchatka_tui.context.content import Content, Image, plain
from kamchatka_tui.context.phrases import counted
from kamchatka_tui.errors import WorkspaceError

MOST_PAGE_PICTURES = 20

_PICTURE_SIDE = 1500
# A scan may carry a stamp or a page number as text.
_FEW_CHARACTERS = 200


class PdfPage(NamedTuple):
    """A page's text under a line with its number, and its picture if the text cannot do."""

    text: str
    picture: Image | None


class Pages(NamedTuple):
    """Some pages in a row, the number of the first, and how many the whole has."""

    pages: Sequence[PdfPage]
    first: int
    total: int

    @property
    def last(self) -> int:
        return self.first + len(self.pages) - 1

    @property
    def summary(self) -> str:
        if len(self.pages) == self.total:
            return counted(self.total, "page")
        some = f"pages {self.first}-{self.last}" if self.pages[1:] else f"page {self.first}"
        return f"{some} of {self.total}"

    def content(self, go_on: str = "") -> Content:
        """The text and then the pictures. `go_on` is what to put before the next page's number."""
        text = "\n\n".join(page.text for page in self.pages)
        if go_on and self.last < self.total:
            text += f"\n\n[{self.summary}; go on with {go_on}{self.last + 1}]"
        return (*plain(text), *(page.picture for page in self.pages if page.picture))


def is_pdf(data: bytes) -> bool:
    return data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-")


def read_pages(
    name: str,
    data: bytes,
    first: int = 1,
    last: int | None = None,
    *,
    characters: int,
    pictures: int = MOST_PAGE_PICTURES,
) -> Pages:
    """As many of these pages as the two limits allow, and at least one. Use a worker thread."""
    from kamchatka_tui.files.parser_process import run_apart

    return run_apart(name, partial(_pages, name, data, first, last, characters, pictures))


def _pages(
    name: str, data: bytes, first: int, last: int | None, characters: int, pictures: int
) -> Pages:
    import pypdfium2

    pages: list[PdfPage] = []
    try:
        document = pypdfium2.PdfDocument(data)
        document.init_forms()
        if first > (total := len(document)):
            raise WorkspaceError(f"{name} has only {counted(total, 'page')}.")
        for number in range(first, min(last or total, total) + 1):
            page = _page(document[number - 1], f"Page {number} of {total}")
            characters -= len(page.text)
            pictures -= page.picture is not None
            if pages and min(characters, pictures) < 0:
                break
            pages.append(page)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise WorkspaceError(f"{name} needs a password. Use a copy that has none.") from None
        raise WorkspaceError(f"{name} is a damaged PDF. Get another copy.") from None
    return Pages(pages, first, total)


def _page(page: Any, title: str) -> PdfPage:
    from pypdfium2 import raw

    from kamchatka_tui.files.pictures import fitted

    text = page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip()
    text = text.replace("\x02", "-\n")  # PDFium's sign for a hyphen that ends a line.
    kinds = [raw.FPDF_PAGEOBJ_IMAGE] if text else None
    if len(text) > _FEW_CHARACTERS or not any(page.get_objects(kinds)):
        return PdfPage(f"[{title}]\n{text}" if text else f"[{title} is blank]", None)
    drawn = page.render(scale=_PICTURE_SIDE / max(page.get_size())).to_pil()
    drawn.save(file := BytesIO(), "JPEG", quality=85)
    return PdfPage(f"[{title}, as a picture]\n{text}".strip(), fitted(title, file.getvalue()))
