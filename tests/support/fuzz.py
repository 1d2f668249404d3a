"""How long the fuzzers run. Set FUZZ_EXAMPLES=20000 for a few minutes of it."""

import os

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "300"))
