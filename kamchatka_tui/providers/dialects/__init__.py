"""One module for each API. A dialect encodes requests and reads events, and does no I/O."""
