"""Shocks in one call of `sample`: they move the core, and the layers and identities follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stresskit.arrays import Booleans, Floats
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError
from stresskit.generators.paths import PathCondition
from stresskit.generators.structure import Structure
from stresskit.prose import listed
from stresskit.shocks.impulses import Model
from stresskit.shocks.narrative import FACTOR_OF
from stresskit.shocks.own_variables import OwnVariables
from stresskit.shocks.transmission import ShockNote, Transmission
from stresskit.statespace.coordinates import Coordinates

_ON_TOP = "To put the shocks on top of what is given, set moves_given."


@dataclass(frozen=True, eq=False)
class Mover:
    """Moves some columns of paths, within their bounds."""

    variables: Sequence[Variable]
    model: Model
    settled: Mapping[str, Booleans]

    def moved(self, values: Floats, deviations: Floats) -> Floats:
        """`values` `(n, H, d)` after `deviations` `(n or 1, H, S)` of the model's series."""
        own, coordinates = self.model.impulses.own, Coordinates(self.variables)
        moved, stay = np.empty_like(values), np.zeros(values.shape[1:], bool)
        for i, variable in enumerate(self.variables):
            own_deviations = deviations @ self.model.weights(variable.name)
            moved[..., i] = own.measure(variable.name).moved(values[..., i], own_deviations)
            stay[:, i] = self.settled.get(variable.name, False)
        stay = stay | (moved == values).all(axis=0)
        return np.where(stay, values, coordinates.bounded_values(coordinates.link(moved)))


class Shocker:
    """`settled` `(H, D)` are the cells that are given, and `bounds` those of the derived variables.

    Attributes
    ----------
    core, own : Mover
        For the core, and for the user's columns that are moved themselves whatever the layers make of it.
    abroad : list of int
        The places of other economies' satellites, which feel only a share of a shock at home.
    """

    def __init__(
        self,
        transmission: Transmission,
        structure: Structure,
        periods: pd.PeriodIndex,
        settled: Booleans,
        bounds: Sequence[PathCondition],
        rng: np.random.Generator | None = None,
    ) -> None:
        self.transmission, self.bounds, self.moves_given = (
            transmission,
            bounds,
            transmission.story.moves_given,
        )
        self.names = [variable.name for variable in structure.variables]
        self.given = {name: cells for name, cells in zip(self.names, settled.T, strict=True) if cells.any()}
        held = {} if self.moves_given else self.given
        self._check(held, periods, structure.primary)
        model = transmission.impulses.model(rng)
        self.effect = transmission.effect(model, held)
        own = {*(transmission.set_columns if structure.layers else ()), *(self.given.keys() - held.keys())}
        own -= structure.identities.derived
        while bases := {v.base for v in structure.variables if v.name in own and v.base} - own:
            own |= bases
        self.core = Mover(structure.core_variables, model, held)
        self.own = Mover([variable for variable in structure.variables if variable.name in own], model, held)
        abroad = () if transmission.story.worldwide else transmission.own.satellites_abroad - own
        self.abroad = [i for i, name in enumerate(self.names) if name in abroad]
        self._worldwide = transmission.worldwide(model, held) if abroad else 0.0

    def felt_abroad(self, deviations: Floats) -> Floats:
        share = self.transmission.loadings.assumptions["shocks.columns.abroad"]
        return share * deviations + (1 - share) * self._worldwide

    def deviations(self, before: Floats) -> Floats:
        """For unshocked paths `(n, H, D)`, each of which has its own room above the floor."""
        rate = self.transmission.policy_rate
        if rate is None or rate.lower is None:
            return self.effect.deviations[None]
        room = (before[..., self.names.index(rate.name)] - rate.lower) / rate.point
        return self.effect.above_floor(room.clip(0))

    def diagnostics(self, values: Floats) -> dict[str, float]:
        found = {"shock_scale": self.transmission.scale} if self.transmission.story.one_in else {}
        if (rate := self.transmission.policy_rate) is not None and rate.lower is not None:
            lowest = values[..., self.names.index(rate.name)].min(axis=1)
            found["share_at_floor"] = float(np.mean(lowest <= rate.lower + 1e-9))
        return found

    def notes(self, outcomes: Sequence[PathCondition]) -> list[str]:
        notes = self.transmission.notes()
        if self.given and self.moves_given:
            notes.append(ShockNote(f"The shocks come on top of what is given for {listed(self.given)}."))
        elif self.given:
            notes.append(
                ShockNote(f"The shocks leave what is given for {listed(self.given)} as it is. {_ON_TOP}")
            )
        if outcomes:
            text = (
                f"The paths meet {listed(map(str, outcomes))} after the shocks, so they are not the "
                f"twins of those drawn without them. {_ON_TOP}"
            )
            notes.append(ShockNote(text))
        return notes

    def _check(self, held: Mapping[str, Booleans], periods: pd.PeriodIndex, primary: Sequence[str]) -> None:
        for name, path in self.transmission.paths.items():
            column = self.transmission.own.of.get(FACTOR_OF.get(name, ""), "")
            sets_it = not self.transmission.story.shocks[name].added
            if sets_it and column in held and (both := held[column][: len(path)]).any():
                raise StresskitError(
                    f"{column!r} is given for {periods[int(both.argmax())]}, and the shock {name} sets it "
                    f"too. Keep one. {_ON_TOP}"
                )
        if all(name in held and held[name].all() for name in primary):
            raise StresskitError(f"Every value is given, so the shocks can move nothing. {_ON_TOP}")


def pointer_to_shocks(variables: Sequence[Variable], settled: Booleans) -> list[str]:
    """A note, if nothing is given but a policy rate or oil: the user may be asking what that would cause."""
    given = [variable for variable, cells in zip(variables, settled.T, strict=True) if cells.any()]
    if not given or any(variable.category not in ("short_rate", "commodity") for variable in given):
        return []
    own = OwnVariables(variables, (), (), 1, {})
    if not all(variable.category == "short_rate" or own.is_oil(variable.name) for variable in given):
        return []
    example = "{'monetary': 1.0}" if given[0].category == "short_rate" else "{'oil': 50}"
    return [
        ShockNote(
            f"A given {listed(variable.name for variable in given)} says what is seen, not what is caused. "
            "Rates and oil mostly rise in booms, so the rest may look like one. For the effect of a change, "
            f"use shocks, as in shocks={example}."
        )
    ]
