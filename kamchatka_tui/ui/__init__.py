"""The full-screen interface. Only this package imports Textual."""

from kamchatka_tui.ui.terminal.textual_palette import import_textual_without_palette

import_textual_without_palette()
