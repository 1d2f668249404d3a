"""What the program keeps on disk: session logs, carried notes, settings and keys."""
