"""The page that says how to read the timeline, and lists its keys."""

from kamchatka_tui.commands.frontend import Page, Passage
from kamchatka_tui.ui import keys
from kamchatka_tui.ui.screens.timeline.plot import CURSOR, SIGNS
from kamchatka_tui.views.timeline.totals import Mark

_BARS = (
    "Each bar is one request to the model, as high as the tokens that it carried. The heights and "
    "the totals are the provider's counts. The split by kind and by item is an estimate."
)
_EXPLANATIONS = {
    Mark.CACHE_BREAK: ": more of the request was paid for in full",
    Mark.ESTIMATE: ": the provider gave no count",
}


def help_page(keymap: keys.Keymap) -> Page:
    signs = [
        f"{CURSOR}  cursor: {keymap.first('page.follow')} opens the context as it was then",
        *(f"{sign}  {mark}{_EXPLANATIONS.get(mark, '')}" for mark, sign in SIGNS.items()),
    ]
    table = keymap.table(keys.TIMELINE, keys.PAGE)
    passages = [Passage(_BARS), Passage("\n".join(signs), "Signs"), Passage(table, "Keys")]
    return Page("timeline · help", passages)
