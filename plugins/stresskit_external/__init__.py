"""Models that are known by their files, or by a command."""

from stresskit import hookimpl


@hookimpl
def stresskit_generators() -> dict[str, str]:
    return {"files": "stresskit_external.files:Files", "command": "stresskit_external.command:Command"}
