"""What the user can type. One registry serves the prompt, the palette, help and scripts."""
