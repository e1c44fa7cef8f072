"""How far the results move with each hand-set number."""

from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field
from sklearn.base import clone

from stresskit import Generator, PluginError, StresskitError
from stresskit.api import Assumptions, Floats, counted, listed, spoken
from stresskit.api.validators import (
    Context,
    Finding,
    Fit,
    Outcome,
    Scales,
    Validator,
    answer_of,
    distinct_sample,
    threshold,
)
from stresskit.exhibits import Cell, Table

_FORECAST = "forecast"
_QUANTILES = {"lower edge": 0.05, "median": 0.5, "upper edge": 0.95}
_LABEL = "labels."
_MOST_IN_THE_BODY = 6


@dataclass(frozen=True)
class _Redraw:
    """The quantiles of each of `requests`, with the number `name` scaled by `factor`."""

    requests: Mapping[str, Mapping[str, Any]]
    variables: tuple[str, ...]
    library: Any
    paths: int
    seed: int
    name: str = ""
    factor: float = 1.0
    refit: bool = True

    def __call__(self, fitted: Generator, scales: Scales) -> dict[str, Any]:
        generator = self._changed(fitted)
        names, consulted = list(generator.assumptions_.entries), generator.assumptions_.consulted
        in_fit = [name in consulted or name.startswith(_LABEL) for name in names]
        quantiles = []
        for request in self.requests.values():
            columns = distinct_sample(generator, self.paths, random_state=self.seed, **request).columns
            values = np.stack([columns[name] for name in self.variables], axis=-1)
            quantiles.append(np.quantile(values, list(_QUANTILES.values()), axis=0))
        used = [name in consulted for name in names]
        return {"quantiles": np.array(quantiles), "in_fit": np.array(in_fit), "used": np.array(used)}

    def _changed(self, fitted: Generator) -> Generator:
        entries = dict(fitted.assumptions_.entries)
        if self.name:
            entries[self.name] = replace(entries[self.name], value=self.factor * entries[self.name].value)
        if not self.refit:
            generator = copy(fitted)
            generator.assumptions_ = Assumptions(entries)
            return generator
        values = {name: entry.value for name, entry in entries.items()}
        # The `labels` setting has the last word on the rule's numbers.
        rule = {name.removeprefix(_LABEL): value for name, value in values.items() if name.startswith(_LABEL)}
        labels = fitted.labeller_.rule.model_copy(update=rule)
        unfitted: Generator = clone(fitted).set_params(assumptions=values, labels=labels)
        return unfitted.fit(fitted.history_, library=self.library)


@dataclass(frozen=True)
class _Move:
    """The largest move of any quantile, averaged over the horizon."""

    size: float
    """In standard deviations of the forecast."""
    natural: float
    where: str
    variable: str

    @classmethod
    def largest(cls, moved: Floats, spread: Floats, task: _Redraw) -> "_Move":
        natural = np.abs(moved).mean(axis=2)
        sizes = np.divide(natural, spread, out=np.zeros_like(natural), where=spread > 0)
        place = scenario, quantile, variable = np.unravel_index(sizes.argmax(), sizes.shape)
        name = task.variables[variable]
        where = f"{name}, {spoken(list(task.requests)[scenario])}, {list(_QUANTILES)[quantile]}"
        return cls(float(sizes[place]), float(natural[place]), where, name)


class AssumptionsValidator(Validator):
    title = "Hand-set numbers"
    purpose = "Which numbers were set by hand, and do the results hang on any one of them?"
    method = (
        "Each hand-set number that the run used is lowered in turn, the model is refitted if its fit reads "
        "the number, and the paths are drawn again with the same seed. The move is that of the median or of "
        "an edge of the 90% band, averaged over the horizon, for the material variable and scenario that "
        "move most. It is measured in the forecast's standard deviations. The label rule's numbers define "
        "the scenarios, so their effect on scenarios is shown and not judged."
    )
    section = "stability"
    uses = ("forecast", "scenarios")
    challengers_too = False

    step: float = Field(default=0.2, gt=0, lt=1)
    """The share by which each number is lowered."""
    paths: int = Field(default=400, ge=100)
    max_move: float = threshold(
        0.5, "A move of half a standard deviation shows plainly in a fan chart, and restricts use."
    )
    max_forecast_move: float = threshold(
        1.0,
        "If one number moves the forecast by a standard deviation, it is that number's forecast: a failure.",
    )

    def check(self, context: Context, generator: str) -> Outcome:
        if not context.offering(generator).fitted_here:
            return Outcome(
                status="skipped", summary="The model is fitted elsewhere, so its numbers are unknown."
            )
        fitted, task = context.fitted(generator), self._task(context, generator)
        base, reseeded = map(
            answer_of, self._run(context, generator, [task, replace(task, seed=task.seed + 1, refit=False)])
        )
        entries = fitted.assumptions_.entries
        tasks = {
            name: replace(task, name=name, factor=1 - self.step, refit=bool(in_fit))
            for name, in_fit, used in zip(entries, base["in_fit"], base["used"], strict=True)
            if (in_fit or used) and entries[name].value
        }
        low, _, high = base["quantiles"][0].mean(axis=1)
        spread = (high - low) / 3.29
        moves, in_forecast, refused = dict[str, _Move](), dict[str, _Move](), dict[str, str]()
        for name, found in zip(tasks, self._run(context, generator, list(tasks.values())), strict=True):
            if isinstance(found, Exception):
                refused[name] = str(found)
            else:
                moved = found["quantiles"] - base["quantiles"]
                moves[name], in_forecast[name] = (_Move.largest(m, spread, task) for m in (moved, moved[:1]))
        moves = dict(sorted(moves.items(), key=lambda pair: -pair[1].size))
        noise = _Move.largest(reseeded["quantiles"] - base["quantiles"], spread, task).size
        judged = {name: in_forecast[name] if name.startswith(_LABEL) else moves[name] for name in moves}
        failing = {n: move for n, move in in_forecast.items() if move.size > self.max_forecast_move + noise}
        heavy = {
            n: move for n, move in judged.items() if move.size > self.max_move + noise and n not in failing
        }
        largest = max(judged.items(), key=lambda pair: pair[1].size, default=None)
        summary = f"The run used {counted(len(tasks), 'hand-set number')}."
        if largest is not None:
            summary += (
                f" Apart from the label rule's effect on scenarios, lowering one by {self.step:.0%} moves "
                f"the results by at most {largest[1].size:.2f} standard deviations"
                + f" ({largest[0]})" * (largest[1].size > noise)
                + f". Another seed moves them by {noise:.2f}, so the limit is {self.max_move + noise:.2f}."
            )
        return Outcome(
            status="fail" if failing else "warn" if heavy else "pass",
            summary=summary,
            metrics={"used": len(tasks), "largest_move": largest and largest[1].size, "seed_move": noise},
            exhibits=[*self._tables(fitted.assumptions_, moves, refused, noise)],
            findings=[self._finding(found, found is heavy) for found in (failing, heavy) if found],
        )

    def _task(self, context: Context, generator: str) -> _Redraw:
        """The forecast, the gravest named scenario, and any designed scenario that has shocks."""
        fitted = context.fitted(generator)
        requests: dict[str, Mapping[str, Any]] = {_FORECAST: {}}
        for name in [name for name in ("severely_adverse", "adverse") if name in fitted.scenarios_][:1]:
            with suppress(StresskitError):
                requests[name] = context.paths(generator, name).request
        requests |= {name: p.request for name, p in context.designed.items() if p.request.get("shocks")}
        library = context.library.known_at(context.history.index[-1])
        return _Redraw(requests, tuple(context.material), library, self.paths, context.seed)

    def _run(
        self, context: Context, generator: str, tasks: list[_Redraw]
    ) -> list[dict[str, Any] | StresskitError | PluginError]:
        return context.from_fits("varying hand-set numbers", [(Fit(generator), task) for task in tasks])

    def _finding(self, moves: Mapping[str, _Move], restricts: bool) -> Finding:
        what = "The results lean" if restricts else "The forecast hangs"
        return Finding(
            severity="medium" if restricts else "high",
            text=f"{what} on the hand-set {listed(moves)}, for {listed(m.variable for m in moves.values())}.",
            evidence="; ".join(
                f"{self.step:.0%} less of {name} moves {move.where} by {move.size:.2f} standard deviations"
                for name, move in list(moves.items())[:5]
            )
            + ".",
            action="Have the model's owner justify each value, or estimate it.",
            restricts=restricts,
        )

    def _tables(
        self, assumptions: Assumptions, moves: Mapping[str, _Move], refused: Mapping[str, str], noise: float
    ) -> list[Table]:
        entries = assumptions.entries
        largest: list[list[Cell]] = [
            [name, f"{entries[name].value:g}", move.where, float(f"{move.natural:.2g}"), round(move.size, 2)]
            for name, move in list(moves.items())[:_MOST_IN_THE_BODY]
            if move.size > 0
        ]
        every: list[list[Cell]] = [
            [
                name,
                f"{entry.value:g}" + f" (default {entry.default:g})" * (entry.value != entry.default),
                round(moves[name].size, 2)
                if name in moves
                else "refused"
                if name in refused
                else "not used"
                if entry.value
                else None,
                entry.reason,
            ]
            for name in dict.fromkeys([*moves, *refused, *entries])
            for entry in [entries[name]]
        ]
        tables = [
            Table(
                title=f"The largest moves when a hand-set number is lowered by {self.step:.0%}",
                columns=["Number", "Value", "What moves most", "Move, own units", "Standard deviations"],
                rows=largest,
                note=f"Another seed alone gives {noise:.2f} standard deviations.",
            ),
            Table(
                title="Every hand-set number",
                columns=["Number", "Value", "Move, standard deviations", "Reason"],
                rows=every,
                rows_on_page=max(1, len(moves) + len(refused)),
                note="Those that the run used come first. A suite changes any of them under [assumptions].",
                annex=True,
            ),
        ]
        return [table for table in tables if table.rows]
