"""Loading Textual without its command palette, which takes a twentieth of our launch to import.

We have a palette of our own. This relies on Textual's internals, as `textual_patches` does.
"""

import sys
from importlib import import_module
from types import ModuleType

_PALETTE = "textual.command"
_ONLY_FOR_THE_PALETTE = (
    "CommandListItem CommandPalette DiscoveryHit Hit Hits Provider SimpleProvider"
)


def import_textual_without_palette() -> None:
    """Import the app's module with a stand-in for the palette. A later import gets the real one."""
    if _PALETTE in sys.modules:
        return
    stand_in = sys.modules[_PALETTE] = ModuleType(_PALETTE)
    vars(stand_in).update(dict.fromkeys(_ONLY_FOR_THE_PALETTE.split(), object))
    try:
        import_module("textual.app")
    finally:
        del sys.modules[_PALETTE]
