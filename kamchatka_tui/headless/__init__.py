"""The agent with no screen: one answer, a script, or a stream of JSON events."""
