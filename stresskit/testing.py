"""Conformance checks for plugin authors. Each raises an `AssertionError` that names the broken promise."""

import copy
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.base import clone

from stresskit import registry
from stresskit.data.embedded import us_history
from stresskit.evaluation.context import Context
from stresskit.evaluation.results import Result
from stresskit.evaluation.schedule import Schedule
from stresskit.evaluation.validator import Validator, run_validator
from stresskit.exhibits import Chart, HeatMap, Panel, Series, Table
from stresskit.generators.base import Generator
from stresskit.generators.model_file import read_model_file
from stresskit.generators.protocols import CanSave, HasLatent
from stresskit.runs.document import model
from stresskit.runs.document.reporter import Reporter

_HORIZON = 6
_PATHS = 40
_MARKUP = "<script>=1+1 & **Δ**</script>"


def check_generator(generator: str | Generator, history: pd.DataFrame | None = None) -> None:
    """Check an installed generator by name, or an unfitted one, on `history` or on the embedded data."""
    unfitted = registry.make_generator(generator) if isinstance(generator, str) else clone(generator)
    unfitted.set_params(horizon=_HORIZON, random_state=0)
    history = _small_history() if history is None else history
    fitted, given = clone(unfitted), history.copy()
    with _global_randomness_untouched():
        _require(fitted.fit(given) is fitted, "fit must return the generator itself")
        values = _draw(fitted)
    _require(given.equals(history), "fit must not change the history that it is given")
    _require(fitted.get_params() == unfitted.get_params(), "fit must not change the settings")
    _require(np.array_equal(values, _draw(fitted)), "one seed must give the same paths each time")
    _require(not np.array_equal(values, _draw(fitted, seed=2)), "another seed must give other paths")
    _require(np.array_equal(values, _draw(clone(fitted).fit(history))), "a refit must give the same paths")
    _require(np.array_equal(values, _draw(copy.deepcopy(fitted))), "a worker's copy must give the same paths")
    _require(bool(fitted.describe().method), "describe must give the method")
    for scenario in (None, *fitted.scenarios_):
        _check_paths(fitted, fitted.history_, scenario)
    _check_paths(fitted, fitted.history_.iloc[:-9], None)
    _check_saving(fitted)
    _check_conditioning(fitted)
    _check_latent(fitted)


def check_validator(validator: str | Validator, generator: str | Generator = "ar") -> Result:
    """Check a validator on a small run of `generator`, and return its result for checks of your own."""
    tested = (
        registry.plugin_class("validator", validator, Validator)()
        if isinstance(validator, str)
        else validator
    )
    _require(bool(tested.title and tested.purpose and tested.method), "set title, purpose and method")
    _require(all(limit.reason for limit in tested.thresholds()), "each threshold needs its reason")
    subject = registry.make_generator(generator) if isinstance(generator, str) else clone(generator)
    history = _small_history()
    context = Context(
        history.copy(),
        {"subject": subject.set_params(horizon=_HORIZON)},
        n_paths=200,
        schedule=Schedule(max_origins=12, max_refits=2, paths=_PATHS),
    )
    shared = context.paths("subject").values.copy()
    with _global_randomness_untouched():
        result, again = (run_validator("tested", tested, context, "subject") for _ in range(2))
    _require(result.status != "error", result.summary)
    _require(bool(result.summary), "the outcome needs a summary")
    untouched = context.history.equals(history) and np.array_equal(shared, context.paths("subject").values)
    _require(untouched, "the history and the paths are shared, and must not be changed")
    _require(
        result.model_dump_json() == again.model_dump_json(), "one run must give the same outcome each time"
    )
    for table in (exhibit for exhibit in result.exhibits if isinstance(exhibit, Table)):
        _require(
            all(len(row) == len(table.columns) for row in table.rows), "each row needs a cell per column"
        )
    return result


def check_reporter(reporter: str | Reporter) -> None:
    """Check a reporter on a document that has every kind of block, with markup in its text."""
    tested = (
        registry.plugin_class("reporter", reporter, Reporter)() if isinstance(reporter, str) else reporter
    )
    with TemporaryDirectory() as folder:
        returned = tested.write(_small_document(), Path(folder))
        written = {path for path in Path(folder).rglob("*") if path.is_file()}
        _require(
            bool(written) and written == set(returned or ()), "write must return the files that it wrote"
        )
        for path in written:
            content = path.read_bytes()
            _require(bool(content), f"{path.name} is empty")
            is_markup = path.suffix in (".html", ".svg", ".xml")
            _require(not is_markup or _MARKUP.encode() not in content, f"{path.name} takes text for markup")


def _require(holds: bool | np.bool_, promise: str) -> None:
    if not holds:
        raise AssertionError(promise)


def _small_history() -> pd.DataFrame:
    return us_history().iloc[-120:]


def _draw(fitted: Generator, seed: int = 1) -> np.ndarray:
    return fitted.sample(_PATHS, random_state=seed).values


@contextmanager
def _global_randomness_untouched() -> Iterator[None]:
    torch = sys.modules.get("torch")

    def state() -> object:
        _, keys, *position = np.random.get_state()  # noqa: NPY002
        return random.getstate(), bytes(np.asarray(keys)), position, torch and torch.get_rng_state().tolist()

    before = state()
    yield
    _require(state() == before, "global random state must not be used or reseeded")


def _check_paths(fitted: Generator, history: pd.DataFrame, scenario: str | None) -> None:
    paths = fitted.sample(_PATHS, scenario=scenario, history=history, random_state=1)
    _require(paths.values.shape == (_PATHS, _HORIZON, history.shape[1]), "paths are (n, horizon, variables)")
    _require(np.isfinite(paths.values).all(), "paths must be finite")
    _require(paths.periods[0] == history.index[-1] + 1, "paths must start right after the history")
    _require(paths.variables == list(history.columns), "paths must have the history's columns, in order")
    for variable, values in zip(fitted.variables_, np.moveaxis(paths.values, -1, 0), strict=True):
        bounded = np.array_equal(values, np.clip(values, variable.lower, variable.upper))
        _require(bounded, f"{variable.name} must stay within its bounds")


def _check_saving(fitted: Generator) -> None:
    if isinstance(fitted, CanSave):
        with TemporaryDirectory() as folder:
            fitted.save(Path(folder, "model.safetensors"))
            loaded = type(fitted).restored(*read_model_file(Path(folder, "model.safetensors")))
        _require(np.array_equal(_draw(fitted), _draw(loaded)), "a loaded model must give the same paths")


def _check_conditioning(fitted: Generator) -> None:
    if fitted.holds_values:
        free = fitted.sample(1, random_state=1)
        given = pd.DataFrame({free.variables[0]: free.values[0, :2, 0]}, index=free.periods[:2])
        held = fitted.sample(_PATHS, given=given, random_state=1).values[:, :2, 0]
        _require(np.allclose(held, free.values[0, :2, 0]), "given values must come back")


def _check_latent(fitted: Generator) -> None:
    if isinstance(fitted, HasLatent):
        history = fitted.history_
        codes = fitted.encode(history)
        shape = (len(codes.mean), fitted.window_length(), len(fitted.basis_.coordinates.variables))
        _require(fitted.reconstruct(history, codes.mean).shape == shape, "reconstruct must match encode")
        _require(len(fitted.elbo_terms(history)) == len(codes.mean), "elbo_terms must match encode")


def _small_document() -> model.Document:
    table = Table(title=_MARKUP, columns=[_MARKUP, "Value"], rows=[["pass", 1.5], [_MARKUP, None]])
    series = Series(name=_MARKUP, x=["2024Q1", "2024Q2", "2024Q3"], y=[1.0, None, 2.0])
    chart = Chart(title=_MARKUP, panels=[Panel(title=_MARKUP, series=[series])])
    heat_map = HeatMap(
        title="Heat map", rows=[_MARKUP], columns=["a", "b"], matrices={"Model": [[1.0, None]]}
    )
    return model.Document(
        title=_MARKUP,
        subtitle="A conformance check",
        created="2000-01-01T00:00:00+00:00",
        summary=[model.Heading(1, "1", "Summary"), model.Callout("warn", _MARKUP)],
        body=[
            model.Heading(1, "2", _MARKUP),
            model.Heading(2, "2.1", "Blocks"),
            model.Paragraph(_MARKUP, lead="Lead."),
            model.Bullets([_MARKUP, "Plain"]),
            model.Facts([("Owner", _MARKUP), ("Signature", "")]),
            model.NumberedTable(1, table),
            model.NumberedFigure(1, chart),
            model.NumberedFigure(2, heat_map),
        ],
        evidence=[table],
    )
