"""The three hooks through which a package adds generators, validators and reporters.

Each returns `{name: "module:Class"}`. The class is imported only when used, so listing plugins is quick.
"""

import pluggy

hookspec = pluggy.HookspecMarker("stresskit")
hookimpl = pluggy.HookimplMarker("stresskit")


@hookspec
def stresskit_generators() -> dict[str, str]:
    """Subclasses of `stresskit.generators.base.Generator`."""
    raise NotImplementedError


@hookspec
def stresskit_validators() -> dict[str, str]:
    """Subclasses of `stresskit.evaluation.validator.Validator`."""
    raise NotImplementedError


@hookspec
def stresskit_reporters() -> dict[str, str]:
    """Subclasses of `stresskit.runs.document.reporter.Reporter`."""
    raise NotImplementedError
