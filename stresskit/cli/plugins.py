"""`stresskit plugins`."""

from stresskit.cli.console import note, show
from stresskit.exhibits import Table
from stresskit.registry import installed


def plugins() -> None:
    """List the installed generators, validators and reporters, and name any plugin that is broken."""
    registry = installed()
    show(
        Table(
            title="Plugins",
            columns=["Kind", "Name", "Package"],
            rows=[
                [plugin.kind, plugin.name, f"{plugin.distribution} {plugin.version}"]
                for by_name in registry.plugins.values()
                for plugin in by_name.values()
            ],
        )
    )
    for problem in registry.problems:
        note(f"Warning: {problem}")
