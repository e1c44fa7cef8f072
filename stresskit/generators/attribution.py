"""Why this number? A scenario's median path, split into what each ingredient adds.

The ingredients are put in one at a time, and each is credited with the change that it makes. So the parts add
up exactly, and whatever two ingredients do only together goes to the later one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from stresskit.arrays import Floats
from stresskit.errors import unknown_name
from stresskit.exhibits import Chart, Panel, Series, Table
from stresskit.expressions.conditions import Condition
from stresskit.generators import checks
from stresskit.generators.base import Generator
from stresskit.generators.given import Given
from stresskit.generators.long_run import LongRun
from stresskit.generators.paths import PathCondition, Paths
from stresskit.generators.protocols import HasNetwork
from stresskit.generators.request import build_sampler
from stresskit.prose import titled
from stresskit.shocks.narrative import Policy, Shocks

JUMP_OFF, DYNAMICS, PRETRAINED, LIBRARY = "Jump-off", "Estimated dynamics", "Pre-trained", "Library"
LONG_RUN, GIVEN, SELECTION, SHOCKS, OVERLAYS = "Long-run values", "Given", "Selection", "Shocks", "Overlays"
PATH = "Path"
ORDER_NOTE = "Parts are added in the order shown, so what two do only together is credited to the later one."


@dataclass(frozen=True, eq=False)
class Attribution:
    """A path as a sum of parts.

    Attributes
    ----------
    parts : dict of str to ndarray of shape (horizon, variables)
        The jump-off, and then what each ingredient that applies has added, in the variables' own units.
    paths : Paths
        The paths whose median is explained.
    """

    parts: dict[str, Floats]
    paths: Paths

    def to_frame(self, variables: Sequence[str] = ()) -> pd.DataFrame:
        """A row for each variable and period, a column for each part, and their sum as `Path`."""
        names = self._chosen(variables)
        index = pd.MultiIndex.from_product([names, self.paths.periods], names=["variable", "period"])
        columns = [self.paths.origin.positions[name] for name in names]
        frame = pd.DataFrame({part: values.T[columns].ravel() for part, values in self.parts.items()}, index)
        return frame.assign(**{PATH: frame.sum(axis=1)})

    def table(self, variables: Sequence[str] = ()) -> Table:
        """The same as an exhibit, for some variables or for all."""
        frame = self.to_frame(variables)
        rows = [[name, str(period), *values] for (name, period), *values in frame.itertuples()]
        return Table(title=self._title, columns=["Variable", "Period", *frame], rows=rows, note=ORDER_NOTE)

    def chart(self, variables: Sequence[str] = ()) -> Chart:
        """Each part as a bar, and the path's change from the jump-off as a line."""
        frame, x, panels = self.to_frame(variables), [str(period) for period in self.paths.periods], []
        for name in self._chosen(variables):
            own = frame.xs(name)
            bars = [
                Series(name=part, x=x, y=list(own[part]), style="stacked") for part in list(self.parts)[1:]
            ]
            line = Series(
                name="Change from the jump-off", x=x, y=list(own[PATH] - own[JUMP_OFF]), style="observed"
            )
            unit = self.paths.units[name]
            label = "change, points" if unit.startswith("%") else f"change in {unit}"
            panels.append(Panel(title=name, y_label=label, series=[*bars, line]))
        return Chart(title=self._title, panels=panels, note=ORDER_NOTE)

    def reaching(self, paths: Paths, part: str) -> "Attribution":
        """The account of other `paths`, with the difference from these credited to `part`."""
        gap = np.median(paths.values, axis=0) - sum(self.parts.values())
        return Attribution(self.parts | {part: self.parts.get(part, 0) + gap}, paths)

    @property
    def _title(self) -> str:
        return f"{titled(self.paths.name)}: what makes the path"

    def _chosen(self, variables: Sequence[str]) -> list[str]:
        for name in variables:
            if name not in self.paths.variables:
                raise unknown_name("variable", name, self.paths.variables)
        return list(variables or self.paths.variables)

    def _repr_html_(self) -> str:
        return self.chart(self.paths.variables[:12])._repr_html_()


def explain(
    generator: Generator,
    scenario: str | None = None,
    given: Given | None = None,
    conditions: Sequence[PathCondition | str] = (),
    *,
    shocks: Shocks | None = None,
    policy: Policy | None = None,
    n: int = 4000,
    random_state: int = 0,
) -> Attribution:
    """Split a scenario's median path into the jump-off and what each ingredient adds.

    Parameters
    ----------
    generator : Generator
        A fitted one. It is fitted again without its pre-trained weights, and without its library.
    scenario, given, conditions, shocks, policy
        As in `Generator.sample`.
    n : int
        Paths for each part.
    random_state : int

    Returns
    -------
    Attribution
    """
    paths = generator.sample(n, scenario, None, given, conditions, random_state, shocks=shocks, policy=policy)
    return Explainer(generator, n).explain(paths, random_state)


@dataclass(frozen=True, eq=False)
class Explainer:
    """Explains any number of one generator's samples with the same refits, from `n` paths for each part."""

    generator: Generator
    n: int

    def explain(self, paths: Paths, seed: int) -> Attribution:
        """With the seed that drew `paths`, less of their noise is credited to a part."""
        *stages, (last, _) = self._stages(paths.request, seed)
        found = Attribution({JUMP_OFF: np.tile(paths.jump_off, (len(paths.periods), 1))}, paths)
        for part, draw in stages:
            found = found.reaching(draw(), part)
        return found.reaching(paths, last)

    def _stages(self, request: Mapping[str, Any], seed: int) -> Iterator[tuple[str, Callable[[], Paths]]]:
        """Each part that applies, with how to draw the paths that have it and all those before it."""
        generator, scenario, given = self.generator, request.get("scenario"), request.get("given")
        conditions = request.get("conditions", ())
        targets = [each for each in conditions if isinstance(each, Condition) and each.is_target]

        def unselected(model: Generator, given: Given | None = None, held: Sequence[Condition] = ()) -> Paths:
            offer = model.offer(scenario if scenario in model.scenarios_ else None, request.get("history"))
            offer = replace(offer, selects=False, ruled=())
            return build_sampler(offer, self.n, given, held, checks.seed(seed)).all()

        for part, model in self._models(scenario).items():
            yield part, partial(unselected, _without_long_run(model))
        if any(isinstance(layer, LongRun) for layer in generator.structure_.layers.values()):
            yield LONG_RUN, partial(unselected, generator)
        if targets or (given is not None and not (isinstance(given, list | tuple) and not given)):
            yield GIVEN, partial(unselected, generator, given, targets)
        offer = generator.offer(scenario)
        draw = partial(generator.sample, self.n, random_state=seed, **request)
        if offer.selects or offer.ruled or len(conditions) > len(targets):
            yield SELECTION, partial(draw, shocks=None, policy=None)
        if request.get("shocks"):
            yield SHOCKS, draw

    def _models(self, scenario: str | None) -> dict[str, Generator]:
        published = scenario is not None and self.generator.scenarios_[scenario].published > 0
        own = self._without_library if published else self.generator
        models, plain = {DYNAMICS: own}, self._without_network
        # A scenario that the user labelled cannot be learned again, since a model does not keep the labels.
        if plain is not None and (scenario in (None, *plain.scenarios_) or published):
            models = {DYNAMICS: plain, PRETRAINED: own}
        return models | ({LIBRARY: self.generator} if published else {})

    @cached_property
    def _without_library(self) -> Generator:
        unfitted: Generator = clone(self.generator)
        return unfitted.fit(self.generator.history_)

    @cached_property
    def _without_network(self) -> Generator | None:
        generator = self.generator
        if generator.pretrained_until_ is None or not isinstance(generator, HasNetwork):
            return None
        unfitted: Generator = clone(generator).set_params(**generator.without_network())
        return unfitted.fit(generator.history_)


def _without_long_run(generator: Generator) -> Generator:
    bare, layers = copy(generator), generator.structure_.layers
    kept = {name: layer for name, layer in layers.items() if not isinstance(layer, LongRun)}
    bare.structure_ = replace(generator.structure_, layers=kept)
    return bare
