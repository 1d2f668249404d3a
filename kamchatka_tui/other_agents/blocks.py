"""Our blocks, made from values that may be anything. None of them ever has a seal."""

import json

from kamchatka_tui.context.content import Call, Image, JsonObject, Text, ToolSpec
from kamchatka_tui.context.phrases import one_line
from kamchatka_tui.context.surrogates import scrub


def unreadable(what: str) -> Text:
    """What stands for a part that the agent sends and that cannot be shown."""
    return Text(text=f"[{one_line(what, 60) or 'a part of no known type'}: not readable here]")


def picture(media_type: str, data: str) -> Image | Text:
    """A picture, if the log holds it."""
    if data and media_type.startswith("image/") and (media_type + data[:1]).isascii():
        return Image(media_type=media_type, data=scrub(data))
    return unreadable("a picture")


def call(call_id: str, name: str, arguments: object) -> Call:
    """A call whose arguments the log has as a value."""
    return Call(id=call_id, name=name, arguments=json.dumps(arguments, ensure_ascii=False))


def tool(name: str, description: str, schema: JsonObject) -> ToolSpec:
    """A tool's definition."""
    parameters = json.loads(scrub(json.dumps(schema, ensure_ascii=False)))
    return ToolSpec(name=scrub(name), description=description, parameters=parameters)
