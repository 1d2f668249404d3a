"""From flags, variables and files to a running agent, and back down again."""
