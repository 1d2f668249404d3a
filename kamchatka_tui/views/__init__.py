"""The context and the log in words. The model, the slash commands and the panes share these."""
