"""A conversation held with nothing but events, the fold, the request function and a model."""

from pathlib import Path

from kamchatka_tui.context.content import ToolSpec, plain
from kamchatka_tui.context.context import replay
from kamchatka_tui.context.events import Action, Added, Change, Edited, ToolsChanged
from kamchatka_tui.context.items import Actor, Entry, Kind, ResultInfo, State, TurnInfo
from kamchatka_tui.context.request import build_request
from kamchatka_tui.providers.catalogue import catalogue
from kamchatka_tui.providers.client import connect
from kamchatka_tui.providers.reply import Reply

CAPTURES = Path(__file__).parents[1] / "fixtures" / "captures"
SHELL = ToolSpec(
    name="shell",
    description="Run a command.",
    parameters={"type": "object", "properties": {"command": {"type": "string"}}},
)


class Talk:
    """Begins with a system instruction (item 1), a note (2) and a question (3)."""

    def __init__(self, server):
        self.server = server
        self.events = [ToolsChanged(seq=1, tools=(SHELL,))]
        self.heard = []
        self._models = []
        self.add(Kind.SYSTEM, plain("Be brief."))
        self.add(Kind.REFERENCE, plain("The longest file is app.py."))
        self.say("Which file is longest?")

    def use(self, provider, model="scripted", *, key=None, effort=None, window=None, **table):
        """Talk to the server as a built-in provider, or as a plain endpoint of some API."""
        if provider not in catalogue():
            provider, table = "plain", {"api": provider, **table}
        api = table.get("api") or catalogue()[provider].api
        table = {"base_url": self.server.url_for(api), "local": False, **table}
        endpoint = catalogue({provider: table})[provider]
        self.model = connect(endpoint, model, key=key, effort=effort, window=window)
        self._models.append(self.model)
        return self.model

    @property
    def context(self):
        return replay(self.events)

    @property
    def request(self):
        return build_request(self.context, self.model.target)

    @property
    def body(self):
        return self.model.encode(self.request)

    @property
    def sent(self):
        return self.server.requests[-1]

    def add(self, kind, content, **fields):
        entry = Entry(id=self.context.next_id, kind=kind, label=kind, content=content, **fields)
        self.events.append(Added(seq=len(self.events) + 1, by=Actor.USER, item=entry))
        return entry.id

    def say(self, text, *images):
        return self.add(Kind.USER, (*plain(text), *images))

    def answer(self, *images, failed=False):
        """Give a result to each call of the last turn."""
        return [
            self.add(
                Kind.RESULT,
                (*plain(f"output {index}"), *images),
                result=ResultInfo(turn=self.turn, call=index, failed=failed),
            )
            for index in range(len(self.context[self.turn].calls))
        ]

    def edit(self, number, *, content=None, **status):
        item = self.context[number]
        if content is not None:
            status["version"] = len(item.versions) + 1
        change = Change(id=number, to=item.status.model_copy(update=status), content=content)
        seq = len(self.events) + 1
        self.events.append(Edited(seq=seq, by=Actor.USER, action=Action.REVISE, changes=(change,)))

    def drop(self, number):
        self.edit(number, state=State.DROPPED)

    async def ask(self, *script, probe=False):
        """Send the next request. Whatever arrives joins the context, however the reply ends."""
        self.server.script += script
        request, self.reply = self.request, Reply(self.heard.append)
        try:
            await self.model.complete(request, self.reply, probe=probe)
        finally:
            if self.reply.content and not probe:
                issuer, finish = self.model.target.issuer, self.reply.finish
                info = TurnInfo(
                    issuer=issuer, model="scripted", prefix=request.prefix_hash, finish=finish
                )
                self.turn = self.add(Kind.ASSISTANT, self.reply.content, turn=info)
        return self.reply

    async def aclose(self):
        for model in self._models:
            await model.aclose()


def notices(rig):
    """The warnings and errors that a session has logged."""
    return [e.text for e in rig.session.events if e.type == "notice" and e.level != "info"]
