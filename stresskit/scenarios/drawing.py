"""Where `key_variables` was."""

from stresskit.scenarios.measures import key_variables

__all__ = ["key_variables"]
