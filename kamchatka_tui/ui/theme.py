"""The two themes, and an app that begins in one."""

from typing import TypeVar

from textual.app import App
from textual.theme import Theme

DARK = Theme(
    name="kamchatka-dark",
    primary="#82aadc",
    secondary="#79c2b8",
    accent="#c3a2e3",
    success="#96c486",
    warning="#e3b974",
    error="#ea8b87",
    foreground="#d7dbe2",
    background="#15181e",
    surface="#1c2028",
    panel="#272c37",
    variables={"border-blurred": "#363d4b", "screen-selection-background": "#33496b"},
)
LIGHT = Theme(
    name="kamchatka-light",
    primary="#2b62a8",
    secondary="#14716b",
    accent="#7c48ad",
    success="#357029",
    warning="#8f5c06",
    error="#b53733",
    foreground="#292d35",
    background="#fbfaf7",
    surface="#f2f0eb",
    panel="#e6e3dc",
    dark=False,
    variables={"border-blurred": "#cfccc4", "screen-selection-background": "#c3d7f2"},
)
THEMES = (DARK, LIGHT)


def theme_called(name: str | None) -> Theme:
    """The theme that a setting names: `light`, or else the dark one."""
    return LIGHT if name == "light" else DARK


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
