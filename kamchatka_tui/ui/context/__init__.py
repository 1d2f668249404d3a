"""The context panel."""
