"""A terminal coding agent whose user and model both edit its context."""
