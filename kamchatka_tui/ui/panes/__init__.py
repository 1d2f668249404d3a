"""What the three panes have in common."""
