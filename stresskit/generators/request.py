"""From the arguments of `sample` to a sampler."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Booleans, Floats
from stresskit.assumptions import Assumptions
from stresskit.data.labels import Labeller
from stresskit.errors import StresskitError
from stresskit.expressions.conditions import Condition
from stresskit.expressions.expression import Expression
from stresskit.expressions.origin import Origin
from stresskit.expressions.projection import Projection, is_smooth
from stresskit.expressions.syntax import MOVES, Call, Within, quoted
from stresskit.generators.finishing import Finisher, Reconciler
from stresskit.generators.given import Demands, Given
from stresskit.generators.paths import Making, PathCondition, Paths
from stresskit.generators.sampling import PILOT, RARE, Candidates, Sampler
from stresskit.generators.selection import CoreRule, Nearness, Rule, Selection, WithoutSeasons
from stresskit.generators.shocking import Shocker, pointer_to_shocks
from stresskit.generators.structure import Structure
from stresskit.notes import ExtrapolationNote, GivenNote
from stresskit.prose import listed, spoken
from stresskit.shocks.narrative import Narrative, Policy, Shocks, stated_narrative
from stresskit.shocks.transmission import Transmission
from stresskit.statespace.constraints import Held
from stresskit.statespace.coordinates import Coordinates
from stresskit.statespace.source import Source
from stresskit.threads import single_threaded

_TANGENT_PILOT = 256


@dataclass(frozen=True)
class Offer:
    """What a fitted generator brings to one call of `sample`."""

    generator: str
    """Its name, for messages."""
    structure: Structure
    histories: Sequence[pd.DataFrame]
    """The history to jump off from: the user's, and then as `Structure.inward` gives it."""
    core_filled: pd.DataFrame
    source: Source
    holds_values: bool
    horizon: int
    scenario: str | None
    labellers: tuple[Labeller, Labeller] | None
    """For the user's columns and the core's, if the rule knows the scenario."""
    selects: bool
    notes: Sequence[str]
    forecast: Callable[[], Floats]
    assumptions: Assumptions
    ruled: Sequence[PathCondition]
    """The conditions by which `labels.rules` defines the scenario."""


@single_threaded()
def build_sampler(
    offer: Offer,
    n: int,
    given: Given | None,
    conditions: Sequence[PathCondition],
    seed: np.random.SeedSequence,
    shocks: Shocks | None = None,
    policy: Policy | None = None,
) -> Sampler:
    return Request(offer, seed).sampler(n, given, conditions, stated_narrative(shocks, policy))


def parsed(conditions: Any) -> list[PathCondition]:
    listing = [conditions] if isinstance(conditions, str | PathCondition) else list(conditions or ())
    if wrong := [each for each in listing if not isinstance(each, str | PathCondition)]:
        raise StresskitError(f"A condition is text, such as 'peak(NAME) >= 9'; got {wrong[0]!r}.")
    return [Condition.parse_text(each) if isinstance(each, str) else each for each in listing]


class Request:
    def __init__(self, offer: Offer, seed: np.random.SeedSequence) -> None:
        self.offer, self.structure, self.seed = offer, offer.structure, seed
        self.rng = np.random.default_rng(seed.spawn(1)[0])
        self.filled = self._filled()
        history, structure = offer.histories[0], offer.structure
        periods = pd.period_range(history.index[-1] + 1, periods=offer.horizon, name="period")
        self.origin = Origin(structure.variables, self.filled[0].to_numpy(), periods[0], offer.forecast)
        self.template = Paths(
            np.empty((0, offer.horizon, history.shape[1])),
            periods,
            list(history.columns),
            offer.scenario,
            history,
            notes=[*offer.notes, *_jump_off_notes(history)],
            making=Making(self.origin, Reconciler(self.origin, structure.identities), structure.seasons),
        )

    def sampler(
        self, n: int, given: Given | None, conditions: Sequence[PathCondition], story: Narrative | None
    ) -> Sampler:
        demands = Demands(self.template, self.structure.unmodelled)
        ranges, outcomes = self._derived_bounds(), []
        demands.add_given(given)
        self.template = replace(self.template, prescribed=demands.prescribed)
        for place, condition in enumerate([*conditions, *self.offer.ruled]):
            if isinstance(condition, Condition) and condition.is_target:
                demands.add_target(condition.in_units_of(self.origin))
            elif story is not None and not story.moves_given and place < len(conditions):
                outcomes.append(condition)
            else:
                ranges.append(condition)
        outputs = self.structure.identities.outputs
        targets = [*demands.targets, *demands.cells_as_targets(outputs)]
        cells = np.where([name in outputs for name in self.origin.names], np.nan, demands.cells)
        cells = self._with_implied(cells, targets)
        is_conditional = bool(targets) or not np.isnan(cells).all()
        source, finisher, nearness = self.offer.source, self.finisher(cells), list[Nearness]()
        if is_conditional:
            source, finisher, nearness = self._conditioned(finisher, cells, targets, n)
            finisher = replace(finisher, reconciler=replace(finisher.reconciler, given=demands.cells))
        settled = self._settled(cells, targets, finisher.reconciler.projection)
        if story is not None:
            finisher = replace(finisher, shocker=(shocker := self.shocker(story, settled)))
            self.template.notes.extend(shocker.notes(outcomes))
        else:
            self.template.notes.extend(pointer_to_shocks(self.origin.variables, settled))
        reads = self._reads_satellites([*ranges, *outcomes, *targets])
        self._note_seasonal_moves([*ranges, *outcomes, *targets])
        for each in (ranges, outcomes):
            each += [WithoutSeasons(move) for move in self._seasonal_moves(each) if np.isinf(move.at_most)]
        making = Making(self.origin, finisher.last, self.structure.seasons)
        template = replace(self.template, conditions=tuple(ranges), making=making)
        selection = Selection(template, finisher, ranges, nearness, outcomes=outcomes, reads_satellites=reads)
        pilot = cache(lambda: Candidates.drawn(source, selection.noise_size, PILOT, self.rng))
        selection = self._with_rule(selection, pilot, may_yield=self._sets_labels(cells, targets))
        if story is not None:  # What a path met before the shocks, it may not meet after them.
            kept = (*self._derived_bounds(), *outcomes)
            selection = replace(selection, template=replace(selection.template, conditions=kept))
        width = len(self.structure.core_variables)
        return Sampler(source, selection, pilot, n, width, is_conditional, self.seed, self.rng)

    def shocker(self, story: Narrative, settled: Booleans) -> Shocker:
        offer, structure = self.offer, self.structure
        transmission = Transmission(
            story,
            structure.history,
            structure.variables,
            structure.identities.derived,
            [variable.name for variable in structure.core_variables],
            offer.horizon,
            offer.assumptions,
            offer.forecast,
        )
        return Shocker(transmission, structure, self.template.periods, settled, self._derived_bounds())

    def _settled(
        self, cells: Floats, targets: Sequence[Condition], projection: Projection | None
    ) -> Booleans:
        """The cells `(H, D)` that are given, or that an equality reads."""
        settled, origin = ~np.isnan(cells), self.origin
        read = np.zeros_like(settled)
        if projection is not None:
            tangent = projection.tangent()
            read[:, [origin.positions[name] for name in tangent.names]] = tangent.slopes.any(axis=0)
        for target in targets:
            behind = self.structure.identities.behind(target.quantity.variables(origin.names))
            columns = [origin.positions[name] for name in behind - self.structure.identities.derived]
            if not (is_smooth(target, origin) and (settled | read)[:, columns].any()):
                settled[:, columns] = True
        return settled | read

    def _with_implied(self, cells: Floats, targets: Sequence[Condition]) -> Floats:
        """A given point on a curve, rating or twin also tells of its like in the core."""
        if (satellites := self.structure.satellites) is None or np.isnan(cells).all():
            return cells
        names = list(self.origin.names)
        read = self.structure.identities.behind(n for t in targets for n in t.quantity.variables(names))
        given = pd.DataFrame(cells, self.template.periods, names)
        implied, notes = satellites.implied(given, self.filled[0], read if self.offer.holds_values else names)
        self.template.notes.extend(map(GivenNote, notes))
        return np.where(np.isnan(cells), implied.reindex(columns=names).to_numpy(float), cells)

    def _seasonal_moves(self, conditions: Sequence[PathCondition]) -> list[Condition]:
        """The rises, falls and drawdowns of a variable that has seasons."""
        found, names = [], self.origin.names
        for each in (c for c in conditions if isinstance(c, Condition)):
            tree, quantity = each.quantity.tree(names), each.quantity
            tree = tree.subject if isinstance(tree, Within) else tree
            is_move = isinstance(tree, Call) and tree.function in MOVES
            is_seasonal = any(self.origin.variable(name).seasonal for name in quantity.variables(names))
            if is_move and is_seasonal and not quantity.functions(names) & {"deviation", "yoy"}:
                found.append(each)
        return found

    def _note_seasonal_moves(self, conditions: Sequence[PathCondition]) -> None:
        if moves := [str(move) for move in self._seasonal_moves(conditions) if np.isfinite(move.at_most)]:
            text = f"The seasons count towards {listed(moves)}. Annual means and `yoy` are free of them."
            self.template.notes.append(GivenNote(text))

    def _reads_satellites(self, conditions: Sequence[PathCondition]) -> bool:
        if not all(isinstance(condition, Condition) for condition in conditions):
            return True
        names, structure = self.origin.names, self.structure
        read = (name for c in conditions if isinstance(c, Condition) for name in c.quantity.variables(names))
        core = {variable.name for variable in structure.core_variables}
        return bool(structure.identities.behind(read) - core - structure.identities.derived)

    def _filled(self) -> list[pd.DataFrame]:
        """Each of the histories, with estimates in its recent gaps."""
        (history, *inward), structure = self.offer.histories, self.structure
        filled = [self.offer.core_filled]
        for layer, table in zip(list(structure.layers.values())[::-1], inward[-2::-1], strict=True):
            filled.insert(0, layer.filled(table, filled[0]))
        whole = filled[0]
        if structure.identities.derived:
            whole = structure.identities.filled(history.fillna(whole), structure.variables)
        return [whole, *filled]

    def _derived_bounds(self) -> list[PathCondition]:
        """A derived variable cannot be clipped, so paths that break its bounds are drawn again."""
        return [
            Condition(Expression(quoted(v.name)), *np.where(np.isnan(bounds), [-np.inf, np.inf], bounds))
            for v in self.origin.variables
            if v.name in self.structure.identities.derived
            and not np.isnan(bounds := np.array([v.lower, v.upper], dtype=float)).all()
        ]

    def _inward(self, values: Floats, names: Sequence[str]) -> list[pd.DataFrame]:
        return self.structure.inward(pd.DataFrame(values, self.template.periods, list(names)))

    def finisher(self, cells: Floats) -> Finisher:
        layers = list(self.structure.layers.values())
        given = self._inward(cells, self.origin.names) if layers else []
        restorers = [
            layer.restorer(self.offer.histories[i + 1], self.filled[i + 2], given[i])
            for i, layer in enumerate(layers)
        ]
        primary = [self.origin.positions[name] for name in self.structure.primary]
        return Finisher(restorers[::-1], primary, Reconciler(self.origin, self.structure.identities))

    def _conditioned(
        self, finisher: Finisher, cells: Floats, targets: list[Condition], n: int
    ) -> tuple[Source, Finisher, list[Nearness]]:
        source = self.offer.source
        # Only a Gaussian model can weigh a soft target; any other selects for it.
        direct = [t for t in targets if is_smooth(t, self.origin) and (source.noise_size or not t.spread)]
        selected = [target for target in targets if target not in direct]
        projection, nearness = None, []
        if targets:
            drawn = Candidates.drawn(source, finisher.noise_size, _TANGENT_PILOT, self.rng)
            pilot = replace(self.template, values=finisher(drawn.core, drawn.noise))
            nearness = [Nearness.of(target, pilot) for target in selected]
            if moved := [*direct, *(target for target in selected if not target.spread)]:
                projection = Projection(moved, self.origin, self.structure.identities, cells, pilot.values)
        held = self._held(cells, projection)
        if len(held.targets) or not np.isnan(held.cells).all():
            if not self.offer.holds_values:
                raise StresskitError(
                    f"{self.offer.generator} cannot hold values fixed. Use cvae, bvar or var."
                )
            source = source.holding(held, n, self.rng)
        self._note_conditioning(source, projection)
        return (
            source,
            replace(finisher, reconciler=replace(finisher.reconciler, projection=projection)),
            nearness,
        )

    def _held(self, cells: Floats, projection: Projection | None) -> Held:
        """In the core's columns. A target that reads any other is left to the projection."""
        core_cells = self._inward(cells, self.origin.names)[-1].to_numpy()
        if projection is None:
            none = np.zeros(0)
            return Held(core_cells, np.zeros((0, *core_cells.shape)), none, none, core_cells * np.nan)
        tangent, core = projection.tangent(), self.structure.core_variables
        places = pd.Index([variable.name for variable in core]).get_indexer(pd.Index(tangent.names))
        rows = ~tangent.slopes[:, :, places < 0].any(axis=(1, 2))
        slopes = np.zeros((rows.sum(), *core_cells.shape))
        slopes[:, :, places[places >= 0]] = tangent.slopes[rows][:, :, places >= 0]
        central = self._inward(tangent.centre, tangent.names)[-1].to_numpy()
        at_centre = np.tensordot(slopes, np.nan_to_num(Coordinates(core).link(central)), 2)
        central = np.where(slopes.any(axis=0), central, np.nan)
        return Held(core_cells, slopes, at_centre + tangent.gaps[rows], tangent.spreads[rows], central)

    def _note_conditioning(self, source: Source, projection: Projection | None) -> None:
        if source.plausibility is not None:
            self.template.diagnostics["plausibility"] = source.plausibility
            if source.plausibility < 0.01:
                self.template.notes.append(
                    ExtrapolationNote(
                        f"Under 1% of the model's {spoken(self.template.name)} paths are as unusual as the "
                        "given values, so the other variables are an extrapolation."
                    )
                )
        if projection is not None and (miss := projection.largest_rounding):
            self.template.notes.append(
                GivenNote(f"The given values disagree by up to {miss:.2g}, which is taken for rounding.")
            )

    def _sets_labels(self, cells: Floats, targets: Sequence[Condition]) -> bool:
        """Whether anything is given of a variable that the label rule reads."""
        names = self.origin.names
        read = {name for name, column in zip(names, cells.T, strict=True) if not np.isnan(column).all()}
        read |= self.structure.identities.behind(n for t in targets for n in t.quantity.variables(names))
        return any(self.origin.variable(name).role for name in read)

    def _with_rule(self, selection: Selection, pilot: Callable[[], Candidates], may_yield: bool) -> Selection:
        template, scenario = selection.template, self.offer.scenario
        if self.offer.labellers is None or scenario is None:
            return selection
        outer, core = self.offer.labellers
        rule = CoreRule(core, scenario, self.offer.core_filled.to_numpy()[-1])
        share = template.diagnostics["share_meeting_rule"] = float((rule.shortfall(pilot().core) == 0).mean())
        if may_yield and share < RARE:
            template.notes.append(
                f"The given values do not fit the rule for {template.name}, and take precedence."
            )
        elif self.offer.selects:
            template = replace(template, conditions=(*template.conditions, Rule(outer, scenario)))
            return replace(selection, template=template, rule=rule)
        return selection


def _jump_off_notes(history: pd.DataFrame) -> list[str]:
    missing = history.columns[np.isnan(history.to_numpy()[-1])]
    if missing.empty:
        return []
    return [
        f"{history.index[-1]} lacks {listed(missing, 12)}; the jump-off is estimated from the other data."
    ]
