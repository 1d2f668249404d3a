"""The blocks that an item's content is made of."""

import json
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NoReturn

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from kamchatka_tui.context.other_agents_calls import as_ours
from kamchatka_tui.context.surrogates import scrub
from kamchatka_tui.tool_table import USE_TOOL, server_of

JsonObject = dict[str, Any]


Utf8 = Annotated[str, AfterValidator(scrub)]


class FrozenModel(BaseModel):
    """Immutable data. Validators are built on first use, which keeps start-up short."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Text(FrozenModel):
    """Words. `phase` is the Responses API's mark for commentary or a final answer."""

    type: Literal["text"] = "text"
    text: Utf8
    phase: str | None = None
    seal: JsonObject | None = None


class Image(FrozenModel):
    """A picture, in base64."""

    type: Literal["image"] = "image"
    media_type: str
    data: str


class Reasoning(FrozenModel):
    """What the model thought. `text` is empty when the provider showed none of it."""

    type: Literal["reasoning"] = "reasoning"
    text: Utf8 = ""
    seal: JsonObject | None = None


class Call(FrozenModel):
    """A request to run a tool. `arguments` is the model's own text, valid JSON or not."""

    type: Literal["call"] = "call"
    id: Utf8
    name: Utf8
    arguments: Utf8
    seal: JsonObject | None = None
    folder: Utf8 | None = None
    """Where another agent was working, if the call is one of theirs."""

    def parsed(self) -> JsonObject | None:
        """The arguments as an object, or None if they are not one."""
        try:
            value = json.loads(self.arguments.strip() or "{}", parse_constant=_refuse_constant)
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None

    @property
    def meant(self) -> "Call":
        """The call to judge, run and show, which is usually this one.

        For `use_tool` it is the call inside. For another agent's tool it is a call of ours.
        """
        if self.folder is not None and (theirs := self.parsed()) is not None:
            tool, ours = as_ours(self.name, theirs, self.folder)
            return Call(id=self.id, name=tool, arguments=json.dumps(ours, ensure_ascii=False))
        given = self.parsed() if self.name == USE_TOOL else None
        if not given or given.keys() - {"name", "arguments"}:
            return self
        name, inner = given.get("name"), given.get("arguments")
        if not isinstance(name, str) or not server_of(name):
            return self
        inner = {} if inner is None else inner
        text = inner if isinstance(inner, str) else json.dumps(inner, ensure_ascii=False)
        return Call(id=self.id, name=name, arguments=text)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


# A block's `seal` holds whatever only its issuer may be sent again: a signature, encrypted
# reasoning, an id tied to them. Its shape belongs to the dialect that wrote it.
Block = Annotated[Text | Image | Reasoning | Call, Field(discriminator="type")]
Content = tuple[Block, ...]


class ToolSpec(FrozenModel):
    """A tool as the model is told of it. `parameters` is a JSON Schema."""

    name: str
    description: Utf8
    parameters: JsonObject


def plain(text: str) -> Content:
    """Content that is this text and nothing else."""
    return (Text(text=text),)


def words_of(content: Iterable[Block]) -> str:
    """The text blocks, joined."""
    return "\n\n".join(block.text for block in content if isinstance(block, Text) and block.text)


def reasoning_of(content: Iterable[Block]) -> str:
    """The readable reasoning, joined."""
    return "\n\n".join(
        block.text for block in content if isinstance(block, Reasoning) and block.text
    )


def has_reasoning(content: Iterable[Block]) -> bool:
    """Whether there is any reasoning, readable or not."""
    return any(isinstance(block, Reasoning) for block in content)


def is_withheld(content: Content) -> bool:
    """Whether the model reasoned, and the provider showed none of it."""
    return has_reasoning(content) and not reasoning_of(content)


def without_reasoning(content: Iterable[Block]) -> Content:
    """Every block but the reasoning."""
    return tuple(block for block in content if not isinstance(block, Reasoning))


def calls_of(content: Iterable[Block]) -> tuple[Call, ...]:
    """The tool calls, in order."""
    return tuple(block for block in content if isinstance(block, Call))


def pictures_of(content: Iterable[Block]) -> tuple[Image, ...]:
    """The pictures, in order."""
    return tuple(block for block in content if isinstance(block, Image))


def is_sealed(block: Block) -> bool:
    """Whether the block carries anything that only its issuer may see again."""
    return not isinstance(block, Image) and block.seal is not None


def unsealed(block: Block) -> Block:
    """The block without its seal. A picture never has one."""
    return block if isinstance(block, Image) else block.model_copy(update={"seal": None})


def readable(block: Block) -> str:
    """A block as text to read or search."""
    match block:
        case Call():
            return f"{block.name} {block.arguments}"
        case Image():
            return f"[image: {block.media_type}]"
        case _:
            return block.text


def whole_text(content: Iterable[Block]) -> str:
    """Every block as text: reasoning, words and calls alike."""
    return "\n".join(filter(None, map(readable, content)))
