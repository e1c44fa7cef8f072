"""Finds the installed plugins, and turns a name into its class."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, get_args

import pluggy

from stresskit import hookspecs
from stresskit.assumptions import leaves
from stresskit.errors import PluginError, StresskitError, unknown_name

if TYPE_CHECKING:
    from stresskit.generators.base import Generator

DISTRIBUTION = "stresskit-macro"

PluginKind = Literal["generator", "validator", "reporter"]
KINDS: tuple[PluginKind, ...] = get_args(PluginKind)


@dataclass(frozen=True)
class Plugin:
    kind: PluginKind
    name: str
    target: str
    """Its class, as `module:Class`."""
    distribution: str
    version: str

    def load(self) -> type[Any]:
        try:
            loaded = pkgutil.resolve_name(self.target)
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"The {self.kind} {self.name!r} of {self.distribution} cannot be imported: {error!r}"
            ) from error
        if not isinstance(loaded, type):
            raise PluginError(f"The {self.kind} {self.name!r} of {self.distribution} is not a class.")
        return loaded


@dataclass
class Registry:
    plugins: dict[PluginKind, dict[str, Plugin]] = field(default_factory=lambda: {k: {} for k in KINDS})
    problems: list[str] = field(default_factory=list)
    """One sentence for each broken or duplicate plugin."""

    def find(self, kind: PluginKind, name: str) -> Plugin:
        if isinstance(name, str) and name in self.plugins[kind]:
            return self.plugins[kind][name]
        raise StresskitError(" ".join([str(unknown_name(kind, name, self.plugins[kind])), *self.problems]))

    def add(self, entry: EntryPoint) -> None:
        try:
            offered = _offered_by(entry)
        except (Exception, SystemExit) as error:
            self.problems.append(f"The plugin {entry.name!r} of {_distribution(entry)} is broken: {error!r}.")
            return
        for plugin in offered:
            holder = self.plugins[plugin.kind].setdefault(plugin.name, plugin)
            if holder is not plugin:
                self.problems.append(
                    f"The {plugin.kind} {plugin.name!r} of {plugin.distribution} is ignored, "
                    f"because {holder.distribution} has one of that name."
                )


@cache
def installed() -> Registry:
    """Every plugin on the path. stresskit's own come first, so that no package can take over their names."""
    registry = Registry()
    entries = entry_points(group="stresskit")
    for entry in sorted(entries, key=lambda e: (_distribution(e) != DISTRIBUTION, _distribution(e), e.name)):
        registry.add(entry)
    return registry


def built_in(kind: PluginKind) -> list[str]:
    """The names of stresskit's own plugins of one kind."""
    return [name for name, plugin in installed().plugins[kind].items() if plugin.distribution == DISTRIBUTION]


def plugin_class(kind: PluginKind, name: str, base: type[Any]) -> type[Any]:
    """The class behind a name, which must derive from `base`."""
    loaded = installed().find(kind, name).load()
    if not issubclass(loaded, base):
        raise PluginError(f"The {kind} {name!r} is not a subclass of {base.__module__}.{base.__name__}.")
    return loaded


def make_generator(name: str, /, **params: Any) -> Generator:
    """An unfitted generator, such as `make_generator("cvae", horizon=13, random_state=0)`."""
    from stresskit.generators.base import Generator

    kind = plugin_class("generator", name, Generator)
    try:
        generator = kind()
    except Exception as error:
        raise PluginError(f"The generator {name!r} cannot be built with its defaults: {error!r}") from error
    return configure_generator(generator, name, params)


def configure_generator(generator: Generator, name: str, params: Mapping[str, Any]) -> Generator:
    """As `set_params`, but an unknown key is the user's error."""
    known = generator.get_params(deep=False)
    for key in params:
        if key not in known:
            raise unknown_name(f"setting of the generator {name!r}:", key, known)
    generator.set_params(**params)
    return generator


def share_assumptions(overrides: Mapping[str, Any] | None, generators: Iterable[Generator]) -> list[str]:
    """Give each generator those of `overrides` that it has, under its own. Returns all their names."""
    known: list[str] = []
    for generator in generators:
        names = generator.read_assumptions().entries
        if shared := {name: value for name, value in leaves(overrides or {}) if name in names}:
            generator.set_params(assumptions=shared | dict(leaves(generator.assumptions or {})))
        known += names
    return list(dict.fromkeys(known))


def load(path: str | PathLike[str]) -> Generator:
    """The fitted generator in a model file. Only the classes of installed plugins are ever imported."""
    from stresskit.generators.model_file import read_model_file

    record, arrays = read_model_file(path)
    kind = _saved_class(record["class"])
    try:
        return kind.restored(record, arrays)
    except (AssertionError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise StresskitError(
            f"{path} does not fit the installed {record['class']} ({error!r}). Upgrade it, or fit again."
        ) from error


def _saved_class(target: str) -> type[Generator]:
    for plugin in installed().plugins["generator"].values():
        if plugin.target == target:
            return plugin.load()
    raise StresskitError(
        f"The model is a {target!r}, which no installed plugin provides. Install its package."
    )


def _distribution(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def _offered_by(entry: EntryPoint) -> list[Plugin]:
    # One manager for each entry point: a shared one stops at the first broken plugin.
    manager = pluggy.PluginManager("stresskit")
    manager.add_hookspecs(hookspecs)
    manager.register(entry.load())
    manager.check_pending()
    version = entry.dist.version if entry.dist else ""
    offered = [
        Plugin(kind, name, target, _distribution(entry), version)
        for kind in KINDS
        for targets in getattr(manager.hook, f"stresskit_{kind}s")()
        for name, target in targets.items()
    ]
    if not all(isinstance(plugin.name, str) and isinstance(plugin.target, str) for plugin in offered):
        raise TypeError('a hook must return {name: "module:Class"}')
    return offered
