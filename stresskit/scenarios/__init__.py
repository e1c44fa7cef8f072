"""From many paths to the few that are handed on: severity, weights, losses, reverse stress and export."""
