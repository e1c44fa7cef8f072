"""A suite file, checked and with its defaults filled in."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, StrictInt
from pydantic_core import to_jsonable_python

from stresskit import limits
from stresskit.assumptions import leaves
from stresskit.data.labels import LabelRule
from stresskit.data.reading.options import ReadOptions
from stresskit.errors import StresskitError, unknown_name
from stresskit.evaluation.schedule import Schedule
from stresskit.evaluation.validator import Validator
from stresskit.files import read_toml
from stresskit.fingerprints import files_at
from stresskit.generators.base import Generator
from stresskit.generators.protocols import ReadsFiles, RunsCode
from stresskit.registry import PluginKind, built_in, make_generator, plugin_class, share_assumptions
from stresskit.runs.document.reporter import Reporter
from stresskit.runs.framework import Framework, load_framework
from stresskit.runs.provenance import path_from
from stresskit.runs.record import ModelRecord, Monitoring
from stresskit.scenarios.design import Design
from stresskit.settings import Settings

DEFAULT_GENERATORS = ("cvae", "var", "bvar", "ar", "random_walk", "historical")

Configured = TypeVar("Configured", bound=Settings)
Tables = dict[str, dict[str, Any]]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class DataSettings(ReadOptions):
    """The suite's `[data]` table."""

    history: Names | None = Field(default=None, min_length=1)
    """One file, or several to join. By default, the embedded US data."""
    library: Names = ()
    as_of: str | StrictInt | None = None
    """The jump-off. Later rows are held out, and drawn over the fans."""

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(include=set(ReadOptions.model_fields)))


class RunSettings(Settings):
    """The suite's `[run]` table."""

    horizon: StrictInt | None = Field(default=None, ge=1, le=limits.MAX_HORIZON)
    seed: StrictInt = Field(default=0, ge=0, lt=2**32)
    paths: StrictInt = Field(default=2_000, ge=100, le=limits.MAX_PATHS)
    """For each generator and scenario."""
    scenarios: Names | None = None
    """By default, all that the generators know. The forecast is always drawn."""
    material: Names | None = Field(default=None, min_length=1)
    """The variables whose faults decide a verdict. By default, the core ones."""
    workers: StrictInt | None = Field(default=None, ge=1, le=256)
    dask: str | None = None
    cache: bool = True


class Sections(Settings):
    data: dict[str, Any] = {}
    run: dict[str, Any] = {}
    variables: Tables = {}
    labels: dict[str, Any] | None = None
    assumptions: dict[str, Any] = {}
    generators: Tables | None = None
    validators: Tables | None = None
    reporters: Tables | None = None
    backtest: dict[str, Any] = {}
    design: dict[str, Any] | None = None
    model: dict[str, Any] = {}
    monitoring: dict[str, Any] = {}


@dataclass(frozen=True, eq=False)
class Suite:
    written: dict[str, Any]
    """The tables as given, with `--generator` applied."""
    folder: Path
    """Where its relative paths start."""
    file: Path | None
    data: DataSettings
    run: RunSettings
    generators: dict[str, Generator]
    """Unfitted. The first is under validation."""
    settings: Tables
    """Each generator's, with paths as they were written."""
    plugins: dict[str, str]
    """The plugin behind each generator's key."""
    validators: dict[str, Validator]
    reporters: dict[str, Reporter]
    backtest: Schedule
    design: Design | None
    model: ModelRecord
    framework: Framework
    monitoring: Monitoring

    @property
    def files(self) -> list[Path]:
        """The suite's own file, and those that its generators, framework, validators and reporters read."""
        plugins = [*self.validators.values(), *self.reporters.values()]
        named = [path for plugin in plugins for path in _paths(plugin).values()]
        for generator in self.generators.values():
            named += files_at(generator.input_paths()) if isinstance(generator, ReadsFiles) else []
        if self.model.framework.endswith(".toml"):
            named.append(self.folder / self.model.framework)
        return [self.file, *named] if self.file else named

    @property
    def code(self) -> list[str]:
        """The commands and the Python functions that it names, which a run executes."""
        commands = [each.code_to_run() for each in self.generators.values() if isinstance(each, RunsCode)]
        function = self.design and self.design.loss and self.design.loss.function
        return [*commands, *([str(function)] if function else [])]

    def resolved(self) -> dict[str, Any]:
        """Every setting that can change a result or a report, defaults included."""
        generators = {key: {"plugin": self.plugins[key], **own} for key, own in self.settings.items()}
        tables = {
            "data": self.data,
            "run": self.run.model_dump(exclude={"workers", "dask", "cache"}),
            "generators": generators,
            "validators": {name: self._portable(plugin) for name, plugin in self.validators.items()},
            "reporters": {name: self._portable(plugin) for name, plugin in self.reporters.items()},
            "backtest": self.backtest,
            "design": self.design,
            "model": self.model,
            "monitoring": self.monitoring,
        }
        resolved: dict[str, Any] = to_jsonable_python(tables, fallback=repr)
        return resolved

    def _portable(self, plugin: Settings) -> dict[str, Any]:
        return dict(plugin) | {key: path_from(self.folder, path) for key, path in _paths(plugin).items()}


def located(names: Sequence[str], folder: Path) -> list[Path]:
    """The files that a suite in `folder` means by these names."""
    return [folder / os.path.expanduser(name) for name in names]  # noqa: PTH111  (Path's raises on "~$a.xlsx")


def read_suite(
    source: str | os.PathLike[str] | Mapping[str, Any] | None = None, generators: Sequence[str] = ()
) -> Suite:
    """`source` is a TOML file, its tables, or None for the defaults. `generators` replace the first one."""
    if source is None or isinstance(source, Mapping):
        return parse_suite(source or {}, Path(), generators=generators)
    file = Path(source)
    if file.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xls", ".parquet"):
        raise StresskitError(f"{file} is data, not a suite. `stresskit init {file}` writes a suite for it.")
    return parse_suite(read_toml(file), file.parent, file, generators)


def parse_suite(
    tables: Mapping[str, Any], folder: Path, file: Path | None = None, generators: Sequence[str] = ()
) -> Suite:
    written = _as_json(tables)
    sections = Sections.parse(written, str(file or "the suite"))
    chosen = _swap_subject(sections.generators, generators)
    if generators:
        written["generators"] = chosen
        for horizon in _common_horizon(sections.run, sections.generators or {}).values():
            written["run"] = sections.run | {"horizon": horizon}  # It may have stood in the table that left.
    run = RunSettings.parse(written.get("run"), "[run]")
    if sections.labels is not None:
        LabelRule.parse(sections.labels, "[labels]")
    shared = {"variables": sections.variables or None, "labels": sections.labels, "random_state": run.seed}
    shared |= _common_horizon(written.get("run", {}), chosen)
    model = ModelRecord.parse(sections.model, "[model]")
    unfitted = {key: _generator(key, shared | table) for key, table in chosen.items()}
    _share_assumptions(sections.assumptions, list(unfitted.values()))
    settings = {key: generator.get_params(deep=False) for key, generator in unfitted.items()}
    for generator in unfitted.values():
        if isinstance(generator, ReadsFiles):
            generator.set_params(**generator.settings_from(folder))
    return Suite(
        written=written,
        folder=folder,
        file=file,
        data=DataSettings.parse(sections.data, "[data]"),
        run=run,
        generators=unfitted,
        settings=settings,
        plugins={key: table.get("plugin", key) for key, table in chosen.items()},
        validators=configure("validator", Validator, sections.validators, folder),
        reporters=configure("reporter", Reporter, sections.reporters, folder),
        backtest=Schedule.parse(sections.backtest, "[backtest]"),
        design=None if sections.design is None else Design.parse(sections.design, "[design]"),
        model=model,
        framework=load_framework(model.framework, folder),
        monitoring=Monitoring.parse(sections.monitoring, "[monitoring]"),
    )


def _as_json(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Dates and paths become text, so that the manifest can hold the suite exactly."""
    try:
        written: dict[str, Any] = to_jsonable_python(dict(tables))
    except ValueError as error:
        raise StresskitError(f"A suite holds only text, numbers, lists and tables: {error}.") from None
    return written


def _swap_subject(tables: Tables | None, names: Sequence[str]) -> Tables:
    listed = {name: {} for name in DEFAULT_GENERATORS} if tables is None else tables
    if names:
        listed = {name: listed.get(name, {}) for name in (*names, *list(listed)[1:])}
    if not listed:
        raise StresskitError("[generators] is empty. Name one, such as [generators.cvae], or leave it out.")
    folded = [key.casefold() for key in listed]
    for key in listed:
        if not re.fullmatch(r"\w[\w .+-]{0,49}", key) or folded.count(key.casefold()) > 1:
            raise StresskitError(
                f"{key!r} cannot name a generator's files. Use up to 50 letters, digits, _ and -, "
                "and keys that differ by more than their case."
            )
    return listed


def _common_horizon(run: dict[str, Any], generators: Tables) -> dict[str, Any]:
    """A horizon stated anywhere holds for all, since generators are compared on the same periods."""
    tables = {"[run]": run} | {f"[generators.{key}]": table for key, table in generators.items()}
    stated = {where: table["horizon"] for where, table in tables.items() if table.get("horizon") is not None}
    horizons = list(stated.values())
    if any(horizon != horizons[0] for horizon in horizons):
        listed = ", ".join(f"{horizon} in {where}" for where, horizon in stated.items())
        raise StresskitError(f"The horizons differ: {listed}. State one, in [run].")
    return {"horizon": horizons[0]} if horizons else {}


def _generator(key: str, table: dict[str, Any]) -> Generator:
    parameters = {name: value for name, value in table.items() if name != "plugin" and value is not None}
    try:
        return make_generator(table.get("plugin", key), **parameters)
    except StresskitError as error:
        raise StresskitError(f"In [generators.{key}]: {error}") from None


def _share_assumptions(overrides: dict[str, Any], generators: Sequence[Generator]) -> None:
    known = share_assumptions(overrides, generators)
    for name, _ in leaves(overrides):
        if name not in known:
            raise unknown_name("assumption in [assumptions]:", name, known)


def configure(
    kind: PluginKind, base: type[Configured], tables: Tables | None = None, folder: Path = Path()
) -> dict[str, Configured]:
    """The validators or reporters that `tables` name, or without tables all of stresskit's own."""
    configured = {}
    for name in built_in(kind) if tables is None else tables:
        where = f"[{kind}s.{name}]"
        plugin = plugin_class(kind, name, base).parse((tables or {}).get(name), where)
        files = {key: folder / path for key, path in _paths(plugin).items()}
        for key, file in files.items():
            if not os.path.isfile(file):  # noqa: PTH113  (Path.is_file raises on an overlong name)
                raise StresskitError(f"In {where}, {key} names {file}, which is not a file.")
        configured[name] = plugin.model_copy(update=files)
    return configured


def _paths(plugin: Settings) -> dict[str, Path]:
    return {key: value for key, value in plugin if isinstance(value, Path)}
