"""What the challengers share."""

from collections.abc import Mapping

from stresskit import Generator
from stresskit.api import Floats
from stresskit.statespace import Dynamics, Regression, Start, Training, pick


class LinearGenerator(Generator):
    """G equally likely `coefficients_` `(G, p·K + 1, K)`, each with its shocks' `impact_` `(G, K, K)`."""

    coefficients_: Floats
    impact_: Floats

    @property
    def hidden_size(self) -> int:
        return int(len(self.coefficients_) > 1)

    def dynamics(self, hidden: Floats, start: Start, scenario: str | None) -> Dynamics:
        count, _, width = self.coefficients_.shape
        lags, intercepts = (
            self.coefficients_[:, :-1].reshape(count, -1, width, width),
            self.coefficients_[:, -1:],
        )
        if count == 1:
            return Dynamics(lags, self.impact_, intercepts)
        member = pick(hidden[:, 0], count)
        return Dynamics(lags, self.impact_, intercepts[member], member=member)

    def get_arrays(self) -> dict[str, Floats]:
        return {"coefficients": self.coefficients_, "impact": self.impact_}

    def set_arrays(self, arrays: Mapping[str, Floats]) -> None:
        self.coefficients_, self.impact_ = arrays["coefficients"], arrays["impact"]


def note_rows_used(generator: Generator, training: Training, regression: Regression) -> None:
    """Say which periods a generator that needs complete rows could use."""
    if training.is_one_history and not training.observed[1:].all():
        first, last = generator.preparation_.history.index[regression.rows[[0, -1]]]
        generator.notes_.append(
            f"Needs complete rows, so it was fitted on {len(regression.rows)} periods from {first} to {last}."
        )
