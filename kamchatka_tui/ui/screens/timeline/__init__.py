"""`/timeline` on the screen."""
