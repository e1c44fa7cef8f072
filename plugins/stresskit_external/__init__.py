"""Models that are known only by their files, or by a command that runs them."""
