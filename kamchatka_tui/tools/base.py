"""What every tool has in common: a call is prepared, then judged, and only then run."""

from collections.abc import Awaitable, Callable
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from kamchatka_tui.context.content import Content, JsonObject, ToolSpec
from kamchatka_tui.context.items import FileChange, FileRead
from kamchatka_tui.errors import ToolError
from kamchatka_tui.workspace.output import Output


class Outcome(NamedTuple):
    """What a call gave. `summary` is a few words, such as "exit 0"."""

    content: Content
    summary: str = ""
    failed: bool = False
    read: FileRead | None = None
    change: FileChange | None = None


class Effect(StrEnum):
    """The most that a call can do."""

    NONE = "none"
    READ = "read"
    WRITE = "write"
    EXECUTE = "execute"
    EXTERNAL = "external"


class Intent(NamedTuple):
    """What a call is about to do: all that a rule, or a user who is asked, needs to know."""

    tool: str
    effect: Effect
    subject: str = ""
    """The command, the resolved path's name, or the action."""
    preview: str = ""
    preview_language: str = ""
    path: Path | None = None
    outside: bool = False
    """The path is outside the workspace, or in one of this program's own folders."""
    secret: bool = False
    """The path, or a file that the command names, is likely to hold keys."""
    confined: bool = False
    """A sandbox will hold the command."""
    unconfined: bool = False
    """A sandbox is in force, and the model asks to run the command outside it."""


class Prepared(NamedTuple):
    """A valid call that has changed nothing yet. Cancelling `run` stops it."""

    intent: Intent
    run: Callable[[Output], Awaitable[Outcome]]


class Tool(Protocol):
    """Something that the model can call."""

    @property
    def spec(self) -> ToolSpec:
        """The tool as the model is told of it."""

    def prepare(self, arguments: JsonObject) -> Prepared:
        """Check a call. Raises ToolError or WorkspaceError, with a message for the model."""


class Arguments(BaseModel):
    """A tool's arguments. An unknown one is an error, since dropping it could change the call."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


_ArgumentsT = TypeVar("_ArgumentsT", bound=Arguments)


def spec_for(name: str, description: str, model: type[Arguments]) -> ToolSpec:
    """A tool's definition, in the small part of JSON Schema that every provider accepts."""
    schema = model.model_json_schema()
    schema.pop("description", None)
    parameters = _compact(schema, schema.get("$defs", {}))
    return ToolSpec(name=name, description=description, parameters=parameters)


def parse_arguments(model: type[_ArgumentsT], arguments: JsonObject) -> _ArgumentsT:
    """Validate a call's arguments. Null counts as absent, since some models send every one."""
    given = {name: value for name, value in arguments.items() if value is not None}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc'])) or 'arguments'}: "
            + _PLAIN_WORDS.get(problem["type"], problem["msg"].removeprefix("Value error, "))
            for problem in error.errors()[:_MAX_PROBLEMS]
        )
        expected = ", ".join(
            (field.alias or name) + ("" if field.is_required() else "?")
            for name, field in model.model_fields.items()
        )
        raise ToolError(f"Bad arguments ({problems}). This tool takes: {expected}.") from None


_MAX_PROBLEMS = 5
_PLAIN_WORDS = {"missing": "is required", "extra_forbidden": "is not an argument"}


def _compact(schema: JsonObject, definitions: JsonObject) -> JsonObject:
    if "anyOf" in schema:
        schema = next(one for one in schema["anyOf"] if one.get("type") != "null") | schema
    if "$ref" in schema:
        named = definitions[schema["$ref"].rpartition("/")[2]]
        schema = named | {"description": None} | schema
    kept: dict[str, Any] = {
        key: schema[key] for key in ("type", "description", "required") if schema.get(key)
    }
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if choices and schema.get("type") == "string":
        kept["enum"] = choices
    if "items" in schema:
        kept["items"] = _compact(schema["items"], definitions)
    if "properties" in schema:
        fields = schema["properties"].items()
        kept["properties"] = {name: _compact(field, definitions) for name, field in fields}
    return kept
