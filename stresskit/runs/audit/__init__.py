"""Questions to a stored run: is it intact, does it reproduce, what changed, and does it still hold."""
