"""What goes past Textual to the terminal: its driver, pastes, the clipboard and $EDITOR."""
