"""Text as lines of the screen, and the view that draws only those that are visible."""
