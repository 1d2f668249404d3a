"""The loop, the tools with which the model edits its context, compaction and probes."""
