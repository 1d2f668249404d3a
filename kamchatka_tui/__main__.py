"""`python -m kamchatka_tui`."""

from kamchatka_tui.cli import main

raise SystemExit(main())
