"""An app that begins in one of our themes."""

from typing import TypeVar

from textual.app import App

from kamchatka_tui.ui.theme import THEMES, theme_called

_Result = TypeVar("_Result")


class ThemedApp(App[_Result], inherit_bindings=False):
    """Textual styles every app twice at launch: for its default theme, then for the chosen one."""

    _styled_for = ""

    def begin_in_theme(self, name: str | None) -> None:
        """Choose the first theme. Call this before the app runs."""
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = self._styled_for = theme_called(name).name
        self.stylesheet.set_variables(self.get_css_variables())

    def refresh_css(self, animate: bool = True) -> None:
        """Style the app again, if its theme has changed."""
        if self.theme != self._styled_for:
            self._styled_for = self.theme
            super().refresh_css(animate)
