from dataclasses import dataclass

import numpy as np

from stresskit.evaluation.results import Outcome
from stresskit.evaluation.validator import Validator, threshold
from stresskit.exhibits import Table
from stresskit.generators.base import Generator
from stresskit.runs.document.reporter import Reporter


@dataclass(eq=False, repr=False, kw_only=True)
class WhiteNoise(Generator):
    """Every period is an independent normal draw."""

    scale: float = 1.0

    def _fit(self, training):
        self.spread_ = self.scale * np.nanstd(training.states, axis=0)

    def _simulate(self, n, start, scenario, rng):
        return rng.normal(0, self.spread_, (n, self.horizon_, len(self.spread_)))

    def get_arrays(self):
        return {"spread": self.spread_}

    def set_arrays(self, arrays):
        self.spread_ = arrays["spread"]


class FirstStep(Validator):
    title = "Size of the first step"
    purpose = "Do paths start near where history ends?"
    method = "The median first step, over history's mean absolute step."

    most: float = threshold(3.0, "Three usual steps at once would be a break.")

    def check(self, context, generator):
        paths = context.paths(generator)
        step = np.median(paths.values[:, 0], axis=0) - paths.history.iloc[-1]
        sizes = step.abs() / paths.history.diff().abs().mean()
        return Outcome(
            status="pass" if sizes.max() <= self.most else "fail",
            summary=f"The largest first step is {sizes.max():.1f} usual steps.",
            metrics={"largest": sizes.max()},
            exhibits=[Table(title="First steps", columns=["Variable", "Steps"], rows=list(sizes.items()))],
        )


class Contents(Reporter):
    def write(self, document, folder):
        path = folder / "contents.txt"
        path.write_text("".join(f"{h.number} {h.text}\n" for h in document.contents), encoding="utf-8")
        return [path]
