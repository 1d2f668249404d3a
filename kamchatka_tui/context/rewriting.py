"""The part of an item that a revision replaces: its words, or a turn's reasoning."""

from kamchatka_tui.context.content import Block, Call, Content, Image, Reasoning, Text, reasoning_of
from kamchatka_tui.context.edits import Part
from kamchatka_tui.context.items import Item


def text_of(item: Item, part: Part) -> str:
    """The text that revising this part of an item would replace."""
    return reasoning_of(item.content) if part == "reasoning" else item.text


def rewritten(content: Content, part: Part, text: str) -> Content:
    """The content with one part replaced. Seals stay behind, with the version they signed."""
    kind = Reasoning if part == "reasoning" else Text
    before = Text | Call if part == "reasoning" else Call | Image
    place = next((i for i, b in enumerate(content) if isinstance(b, kind | before)), len(content))
    kept = [
        block if isinstance(block, Image) else block.model_copy(update={"seal": None})
        for block in content
        if not isinstance(block, kind)
    ]
    new: list[Block] = [kind(text=text)] if text else []
    return (*kept[:place], *new, *kept[place:])
