"""A narrative, for one table: which variables its shocks set, how far, and what policy does."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stresskit.arrays import Booleans, Floats
from stresskit.assumptions import Assumptions
from stresskit.data.history import periods_per_year
from stresskit.data.seasons import seasonally_adjusted
from stresskit.data.variables import Variable
from stresskit.errors import BadSetting, StresskitError, unknown_name
from stresskit.notes import Note
from stresskit.prose import listed, spoken
from stresskit.shocks import sizes
from stresskit.shocks.economy import EQUATIONS, FACTORS, kept
from stresskit.shocks.effect import POLICY, Effect, Gauge, Pin
from stresskit.shocks.impulses import Impulses, Model
from stresskit.shocks.loadings import Loadings
from stresskit.shocks.measures import as_amount, in_logs, in_percent
from stresskit.shocks.narrative import FACTOR_OF, Narrative
from stresskit.shocks.own_variables import OwnVariables, category_of

_LARGEST_DEVIATION = 500.0
"""In points or 100·log. No linear model means anything beyond it."""


class ShockNote(Note):
    """What the shocks did, or where they would serve."""


class Transmission:
    """`forecast` draws the paths `(n, H, D)` that 1 in N is read from."""

    def __init__(
        self,
        story: Narrative,
        history: pd.DataFrame,
        variables: Sequence[Variable],
        derived: Collection[str],
        core: Sequence[str],
        horizon: int,
        assumptions: Assumptions,
        forecast: Callable[[], Floats],
    ) -> None:
        self.story, self.horizon = story, horizon
        chosen = _chosen(story, variables)
        categories = {column: category_of(factor) for factor, column in chosen.items()}
        variables = [
            as_amount(v.model_copy(update={"category": v.category or categories.get(v.name)}), column)
            for v, column in zip(variables, history.to_numpy().T, strict=True)
        ]
        satellites = {variable.name for variable in variables} - {*core, *derived}
        self.own = OwnVariables(variables, derived, satellites, periods_per_year(history.index), chosen)
        if story.shocks.keys() >= {"exchange_rate", "currency"}:
            raise BadSetting("exchange_rate and currency are one shock. Keep one.")
        has_series = any(shock.series is not None for shock in story.shocks.values())
        has_table = any(shock.elasticities is not None for shock in story.shocks.values())
        if not (self.own.of or has_series or has_table):
            raise StresskitError(
                "No column is known as output, prices, a rate or an asset price, so a shock has nothing to "
                'move. Say what they are, as in variables={"NAME": {"category": "activity"}}.'
            )
        self.loadings = Loadings(
            seasonally_adjusted(history, variables) if has_series else history, self.own, assumptions
        )
        self.impulses = Impulses(story.shocks, self.loadings, core, horizon)
        self.paths = {name: self._path(name) for name in story.shocks}
        self.scale = 1.0 if story.one_in is None else self._scale(story.one_in, forecast)
        self.paths = {name: self.scale * path for name, path in self.paths.items()}

    @property
    def policy_rate(self) -> Variable | None:
        return self.own.variables.get(self.own.of.get("policy_rate", ""))

    @property
    def set_columns(self) -> list[str]:
        """Those whose response is stated or set, and must not be left to anything that they follow."""
        factors = ["policy_rate", *(FACTOR_OF.get(name) for name in self.paths)]
        stated = [self.own.modelled(name) for table in self.impulses.tables.values() for name in table]
        # One of the model's own variables follows the core only if the user said so.
        unasked = {name for name in self.own.satellites if not self.own.variables[name].follows}
        own = [name for factor, name in self.own.of.items() if factor in factors or name in unasked]
        return [*own, *stated]

    def effect(self, model: Model, settled: Mapping[str, Booleans], only: Sequence[str] = ()) -> Effect:
        """Columns stay as they are in the periods in which they are `settled`."""
        pins, monetary = [], model.responses[POLICY]
        start = np.zeros_like(monetary)
        for name in only or self.paths:
            path = self.paths[name]
            series, gauge = self.impulses.series_of_shock(name), model.gauge_of_shock(name)
            pin = Pin(series, gauge, np.arange(len(path)), path, model.impulse(name))
            if self.story.shocks[name].added:
                start += Effect.of([pin], monetary).deviations
                pin = replace(pin, steps=pin.steps[:0], values=path[:0])
            pins.append(pin)
        for name, periods in settled.items():
            if self.impulses.series_of_column(name) is not None:
                pins.append(model.pin(name, np.where(periods, 0, np.nan), self.own.measure(name).span))
        if self.story.policy == "held" and not only:
            pins.append(self._held(model))
        effect = Effect.of(pins, monetary, start)
        if model.rng is None and not (np.abs(effect.deviations) < _LARGEST_DEVIATION).all():
            raise StresskitError(
                "The effect of these shocks is beyond any that a linear model can tell. Check their sizes, "
                "which are in points or percent, and any elasticities or assumptions of your own."
            )
        return effect

    def worldwide(self, model: Model, settled: Mapping[str, Booleans]) -> Floats:
        """`(H, S)`: what the price of oil does by itself, which no economy escapes."""
        if "oil" not in self.paths:
            return np.zeros(model.responses.shape[1:])
        return self.effect(model, settled, ["oil"]).deviations

    def notes(self) -> list[str]:
        story, own = self.story, self.own
        scaled = f", scaled by {self.scale:.2f} to 1 in {story.one_in:,.0f}" if story.one_in else ""
        policy = "is held" if story.policy == "held" else "responds"
        notes = [f"Shocks{scaled}: {'; '.join(map(self._told, self.paths))}. Policy {policy}."]
        for name in self.paths:
            column = own.of.get(FACTOR_OF.get(name, ""))
            if column in own.derived:
                notes.append(f"{column} is derived, so it moves through its inputs, by about the size given.")
            if column and FACTOR_OF[name] == "currency":
                way = "stronger" if self.loadings[column].weights["currency"] > 0 else "weaker"
                notes.append(
                    f"A rise in {column} is read as a {way} currency; the assumption shocks.quote sets that."
                )
        return [ShockNote(note) for note in (*notes, *self.impulses.notes)]

    def _told(self, name: str) -> str:
        path, is_percent = self.paths[name], self.impulses.is_percent(name)
        step = int(np.abs(path).argmax())
        if name not in FACTOR_OF:
            return f"{spoken(name)} of {path[step]:.3g} in period {step + 1}"
        size = (
            f"{in_percent(path)[step]:+.3g}%"
            if is_percent
            else f"{path[step]:+.3g} point{'s' * bool(abs(path[step]) != 1)}"
        )
        factor = FACTOR_OF[name]
        subject = self.own.of.get(factor, f"{spoken(factor)} (not in the table)")
        if name == "currency":
            subject = "the currency"
        elif name == "cost_push":
            subject = "inflation"
        elif factor in self.own.of and len(self.loadings[subject].weights) > 1:
            subject = f"the spread of {subject}"
        further = "a further " * self.story.shocks[name].added
        return f"{spoken(name)} moves {subject} by {further}{size} {'by' if step else 'in'} period {step + 1}"

    def _path(self, name: str) -> Floats:
        size, written = self.story.shocks[name].size, self.story.periods_per_year
        path = np.atleast_1d(size)
        if written is not None:
            is_list = isinstance(size, list)
            path = (
                sizes.in_periods(path, written, self.own.periods_per_year)[: self.horizon]
                if is_list
                else path
            )
        elif len(path) > self.horizon:
            raise StresskitError(
                f"The shock {name} has {len(path)} periods, and the horizon {self.horizon}. Shorten it, or "
                "fit with a longer horizon."
            )
        if not self.impulses.is_percent(name):
            return path
        if (path <= -100).any():
            raise BadSetting(f"The shock {name} is in percent, and must be above -100; got {path.min():g}.")
        return in_logs(path)

    def _scale(self, odds: float, forecast: Callable[[], Floats]) -> float:
        """The largest at which no shock takes its variable further than 1 in `odds`."""
        names = [name for name, path in self.paths.items() if name in FACTOR_OF and path.any()]
        if not names:
            raise BadSetting("1 in N is read from the shocks' own variables, and these shocks move none.")
        # A policy rate at its floor is never seen to fall, which says nothing of how rare the rest is.
        if not (scales := [scale for name in names if (scale := self._reach(name, odds, forecast)) > 0]):
            raise StresskitError(
                f"The forecast never takes the variable of {listed(names)} that way, so no size of it is "
                f"1 in {odds:g}. Give the size itself."
            )
        return min(scales)

    def _reach(self, name: str, odds: float, forecast: Callable[[], Floats]) -> float:
        path = self.paths[name]
        step = int(np.abs(path).argmax())
        if self.loadings.own_variable(name) is None:
            yearly = self.impulses.numbers[f"{EQUATIONS[FACTORS.index(FACTOR_OF[name])]}.yearly_sd"]
            far = sizes.normal_one_in(odds, yearly * np.sqrt((step + 1) / self.own.periods_per_year))
        else:
            names, last = list(self.own.variables), self.loadings.history.ffill().to_numpy()[-1]

            def column(name: str) -> Floats:
                place = names.index(name)
                return np.insert(forecast()[..., place], 0, last[place], axis=1)

            outcomes = self.loadings.own_variable(name, column)
            assert outcomes is not None
            far = sizes.one_in(odds, np.sign(path[step]) * outcomes[:, step + 1])
        return far / abs(float(path[step]))

    def _held(self, model: Model) -> Pin:
        """The rule is off, so the rate has only its own shock, which fades."""
        own = self.paths.get("monetary", np.zeros(1))
        fade = kept(self.impulses.numbers["policy_rate.persistence"], self.own.periods_per_year)
        path = np.append(own, own[-1] * fade ** np.arange(1, self.horizon - len(own) + 1))
        gauge = Gauge(np.eye(len(model.responses))[POLICY])
        return Pin(POLICY, gauge, np.arange(self.horizon), path, model.responses[POLICY])


def _chosen(story: Narrative, variables: Sequence[Variable]) -> dict[str, str]:
    names = [variable.name for variable in variables]
    chosen = {name: shock.variable for name, shock in story.shocks.items() if shock.variable is not None}
    for name, column in chosen.items():
        if column not in names:
            raise unknown_name(f"variable of the shock {name}:", column, names)
        if name not in FACTOR_OF:
            raise BadSetting(f"`variable` goes with {listed(FACTOR_OF, 20)}; {name} has no own variable.")
    if len(set(chosen.values())) < len(chosen):
        raise BadSetting("Two shocks have the same variable. Keep one.")
    return {FACTOR_OF[name]: column for name, column in chosen.items()}
