"""The known economy's own law in the user's units, with one flaw of modest size at a time."""

from dataclasses import dataclass

import numpy as np

from benchmarks.known_economy import IMPACT, LAGS, MEAN, VARIABLES
from stresskit import TableGenerator


class Honest(TableGenerator):
    def learn(self, history):
        pass

    def simulate(self, n, history, scenario, rng):
        return self.centre(history) + self.errors(n, rng)

    def centre(self, history):
        steps = [history.to_numpy()[-1] - MEAN]
        for _ in range(self.horizon_):
            steps.append(steps[-1] @ LAGS)
        return MEAN + steps[1:]

    def errors(self, n, rng):
        errors = rng.standard_normal((n, self.horizon_, len(MEAN))) @ IMPACT
        for step in range(1, self.horizon_):
            errors[:, step] += errors[:, step - 1] @ LAGS
        return errors

    def spread(self):
        responses = np.array([IMPACT @ np.linalg.matrix_power(LAGS, step) for step in range(self.horizon_)])
        return np.sqrt((responses**2).sum(axis=1).cumsum(axis=0))


class TailsClipped(Honest):
    """No value lies over 2 standard deviations from the centre. The 90% band is still right."""

    def errors(self, n, rng):
        return super().errors(n, rng).clip(-2 * self.spread(), 2 * self.spread())


class Narrow(Honest):
    def errors(self, n, rng):
        return 0.7 * super().errors(n, rng)


class NoPersistence(Honest):
    """Each period has the right distribution, and is drawn without regard to the one before."""

    def errors(self, n, rng):
        errors = super().errors(n, rng)
        return np.stack([rng.permutation(step) for step in np.moveaxis(errors, 1, 0)], axis=1)


@dataclass(eq=False, repr=False, kw_only=True)
class Flipped(Honest):
    """In a stress, one variable departs from its forecast as far as it should, and the other way."""

    flipped: str = "Investment growth"

    def simulate(self, n, history, scenario, rng):
        signs = np.where((history.columns == self.flipped) & (scenario not in (None, "baseline")), -1, 1)
        return self.centre(history) + signs * self.errors(n, rng)


def looking_ahead(whole, share=0.3):
    """A model with its own copy of the history. It goes `share` of the way to what came, and knows it."""

    class LooksAhead(Honest):
        def simulate(self, n, history, scenario, rng):
            centre = self.centre(history)
            came = whole.reindex(history.index[-1] + np.arange(1, self.horizon_ + 1)).to_numpy()
            known = share * ~np.isnan(came)
            return centre + known * np.nan_to_num(came - centre) + (1 - known) * self.errors(n, rng)

    return LooksAhead(variables=VARIABLES)


def subtle_flaws(history):
    """By flaw: a generator with it, the validator that should catch it, and the words that name it."""
    return {
        "tails clipped at 2 sd": (TailsClipped(variables=VARIABLES), "tails", "cut off"),
        "bands 30% narrow": (Narrow(variables=VARIABLES), "calibration", "too narrow"),
        "looks 30% of the way ahead": (looking_ahead(history), "leakage", "ahead"),
        "no persistence": (NoPersistence(variables=VARIABLES), "dynamics", "lost history's persistence"),
        "investment flipped in stress": (Flipped(variables=VARIABLES), "scenarios", "Investment growth"),
        "policy rate flipped in stress": (
            Flipped(variables=VARIABLES, flipped="Policy rate"),
            "scenarios",
            "Policy rate",
        ),
    }
