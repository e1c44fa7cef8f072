"""Whether the variables move together in the paths as they do in history."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stresskit import PluginError, StresskitError
from stresskit.api import Floats
from stresskit.api.validators import (
    Context,
    Outcome,
    Replay,
    Validator,
    correlation_matrix,
    mean_of,
    ranks,
    ratio,
    replay,
    seed_for,
    threshold,
)
from stresskit.exhibits import Cell, HeatMap, Table
from stresskit_validators.wording import MAX_ROWS, Concern, conclude, rounded, weakest_first

HISTORIES = 40
BOOTSTRAP_DRAWS = 200
SAMPLES = {"in_sample": "In sample", "out_of_sample": "Out of sample"}


@dataclass(frozen=True, eq=False)
class Distance:
    """A matrix of differences between correlations. The diagonal and unmeasured pairs are NaN."""

    gaps: Floats

    @property
    def typical(self) -> float:
        return float(np.sqrt(mean_of(self.gaps**2)))

    @property
    def frobenius(self) -> float:
        return float(np.sqrt(np.nansum(self.gaps**2)))

    @property
    def worst(self) -> float:
        return float(np.nanmax(np.abs(self.gaps), initial=0))


@dataclass(frozen=True, eq=False)
class Match:
    """A replay's correlations beside history's, and what chance does to history's."""

    variables: list[str]
    actual: Floats
    simulated: Floats
    noise: Floats
    """(draws, 3): the Frobenius, typical and worst-pair distance of a resampled history from the real one."""
    note: str

    @property
    def error(self) -> Distance:
        return Distance(self.simulated - self.actual)

    @property
    def uncorrelated(self) -> Distance:
        return Distance(np.where(np.isnan(self.simulated), np.nan, self.actual))

    @property
    def missed(self) -> float:
        """The error as a share of an uncorrelated model's, with sampling noise taken out of both."""
        noise = np.mean(self.noise[:, 1] ** 2)
        beyond = [max(distance.typical**2 - noise, 0) for distance in (self.error, self.uncorrelated)]
        return float(np.sqrt(ratio(*beyond)))

    def worst_pair(self) -> str:
        gaps = np.abs(self.error.gaps)
        pair = np.unravel_index(np.nanargmax(gaps), gaps.shape)
        return (
            f"{self.variables[pair[0]]} and {self.variables[pair[1]]}: {self.simulated[pair]:.2f} in the "
            f"model, {self.actual[pair]:.2f} in history"
        )


class Correlation(Validator):
    title = "Correlation"
    purpose = "Do the variables move together in the model's paths as they did in history?"
    method = (
        "The history is cut into windows of one horizon, and the model redraws each from its true start: "
        "with the final fit (in sample), and with the backtest's refits (out of sample). Correlations are "
        "measured on stationary series, and on ranks so that no single crisis decides them. The model's "
        "error is set beside a benchmark model's, an uncorrelated model's, and the error that sampling "
        "noise alone gives, found by resampling the history in blocks (null: the model's correlations are "
        "the economy's). The verdict rests on the material variables."
    )
    uses = ("forecast", "scenarios", "expansion")

    benchmark: str = "var"
    max_missed: float = threshold(
        0.5,
        "The error beyond noise, as a share of an uncorrelated model's. At 0.5 the model is as wrong as one "
        "whose correlations are all half of history's. In sample that fails. Out of sample it warns, since "
        "the economy may have changed.",
        gt=0,
    )
    max_pair_error: float = threshold(
        0.3, "An in-sample gap of 0.3 turns a moderate link into none, and draws a warning.", gt=0
    )
    confidence: float = threshold(
        0.99, "An error counts only if noise alone would exceed it less than 1 time in 100.", gt=0, lt=1
    )

    def check_settings(self, context: Context) -> None:
        context.unfitted(self.benchmark)

    def check(self, context: Context, generator: str) -> Outcome:
        whole, seed = replay(context, generator, HISTORIES), seed_for(context.seed, "correlation")
        present = [
            name
            for name, gaps in zip(whole.variables, np.isnan(whole.actual).T, strict=True)
            if not gaps.all()
        ]
        if len(context.fitted(generator).variables_) < 2 or len(present) == 1:
            return Outcome(status="skipped", summary="There is only one variable.")
        material = [name for name in present if name in context.material]
        names = material if len(material) > 1 else whole.variables
        matches: dict[str, Match] = {}
        rows: list[list[Cell]] = []
        metrics: dict[str, float] = {}
        for sample, title in SAMPLES.items():
            own = replay(context, generator, HISTORIES, out_of_sample=sample == "out_of_sample").only(names)
            if match := _match(own, seed):
                matches[sample] = match
                for label, key, figures in self._lines(context, generator, sample, own, match):
                    rows.append([title, label, *map(rounded, figures)])
                    keys = (f"{key}{measure}_{sample}" for measure in ("frobenius", "typical", "worst_pair"))
                    metrics |= dict(zip(keys, figures, strict=True))
                metrics[f"missed_{sample}"] = match.missed
        if "in_sample" not in matches:
            summary = "Too little history was redrawn to measure correlations."
            return Outcome(status="inconclusive", summary=summary)
        inside = matches["in_sample"]
        table = Table(
            title="Error in the correlations",
            columns=["Sample", "Source of error", "Frobenius norm", "Typical pair", "Worst pair"],
            rows=rows,
            note=f"The worst pair in sample is {inside.worst_pair()}. {inside.note}".strip(),
        )
        headline = (
            f"A typical pair's correlation is off by {inside.error.typical:.2f}, where sampling noise alone "
            f"gives {inside.noise[:, 1].mean():.2f} and an uncorrelated model "
            f"{inside.uncorrelated.typical:.2f}."
        )
        concerns = list(self._judge(matches, is_outside=not context.offering(generator).fitted_here))
        if len(names) < len(present) and (everything := _match(whole, seed)) and self._misses(everything):
            text = (
                "The paths miss much of the way that the variables which are not material move with others."
            )
            concerns.append(
                Concern(
                    "pass", text, _evidence(everything), "Do not rely on their joint moves.", restricts=True
                )
            )
        return conclude(headline, concerns, metrics, [table, _heat_map(inside)])

    def _lines(
        self, context: Context, generator: str, sample: str, own: Replay, match: Match
    ) -> Iterator[tuple[str, str, list[float]]]:
        """Each line's label, the prefix of its metrics, and its figures."""
        yield generator, "", _figures(match.error)
        if generator != self.benchmark:
            try:
                other = replay(
                    context, self.benchmark, HISTORIES, out_of_sample=sample == "out_of_sample"
                ).only(own.variables)
                shared = own.shared_with(other)
                error = _error(other.shared_with(own))
            except (StresskitError, PluginError):
                error = None
            if error is None or np.isnan(error.typical):
                yield f"{self.benchmark} (could not be fitted)", "benchmark_", [np.nan] * 3
            else:
                yield self.benchmark, "benchmark_", _figures(error)
                if np.isnan(shared.actual).sum() > np.isnan(own.actual).sum():
                    yield f"{generator}, on {self.benchmark}'s windows", "shared_", _figures(_error(shared))
        yield "An uncorrelated model", "uncorrelated_", _figures(match.uncorrelated)
        yield "Sampling noise alone", "noise_", match.noise.mean(axis=0).tolist()

    def _judge(self, matches: dict[str, Match], is_outside: bool) -> Iterator[Concern]:
        """An outside model never saw the windows that it redraws, so it is allowed a refit's noise."""
        inside = matches["in_sample"]
        _, chance, chance_worst = np.quantile(inside.noise, self.confidence, axis=0)
        action = "Do not rely on the model for joint moves until its dependence is corrected."
        if self._misses(inside, estimated=is_outside):
            text = "The paths miss much of the way that the variables move together."
            yield Concern("fail", text, _evidence(inside), action)
            return
        if inside.uncorrelated.typical <= chance * (np.sqrt(2) if is_outside else 1):
            text = (
                "History's own correlations are within noise, so an uncorrelated model would not be caught."
            )
            yield Concern("inconclusive", text, _evidence(inside), "Review the joint moves.", restricts=True)
        if inside.error.worst > max(chance_worst, self.max_pair_error):
            text = "At least one pair of variables is linked quite differently than in history."
            action = "Review any loss that depends on both variables."
            yield Concern("warn", text, f"{inside.worst_pair()}.", action)
        outside = matches.get("out_of_sample")
        if outside is None:
            text = "The correlations could not be tested out of sample."
            yield Concern("inconclusive", text, "No refit covers enough rows.", "Supply a longer history.")
        elif self._misses(outside, estimated=True):
            text = "Out of sample, the paths miss much of the way that the variables moved together."
            yield Concern(
                "warn", text, _evidence(outside), "Refit often, since the links have changed before."
            )

    def _misses(self, match: Match, estimated: bool = False) -> bool:
        # A refit learned from another sample, whose noise adds to that of the one that it is judged on.
        chance = np.quantile(match.noise[:, 1], self.confidence) * (np.sqrt(2) if estimated else 1)
        return bool(match.error.typical > chance) and not match.missed <= self.max_missed


def _correlations(series: Floats) -> Floats:
    matrix = correlation_matrix(series)
    np.fill_diagonal(matrix, np.nan)
    return matrix


def _ranked(windows: Floats) -> Floats:
    return ranks(windows.reshape(-1, windows.shape[-1]))


def _error(played: Replay) -> Distance:
    return Distance(_correlations(_ranked(played.simulated)) - _correlations(_ranked(played.actual)))


def _match(played: Replay, seed: int) -> Match | None:
    series = _ranked(played.actual)
    series = series[~np.isnan(series).all(axis=1)]
    actual, simulated = _correlations(series), _correlations(_ranked(played.simulated))
    # A series that the model holds still is correlated with nothing.
    simulated = np.where(np.isnan(actual), np.nan, np.nan_to_num(simulated))
    if np.isnan(actual).all():
        return None
    rng, block = np.random.default_rng(seed), int(np.ceil(np.sqrt(len(series)) / 2))
    starts = rng.integers(len(series), size=(BOOTSTRAP_DRAWS, -(-len(series) // block), 1))
    draws = (starts + np.arange(block)).reshape(BOOTSTRAP_DRAWS, -1)[:, : len(series)] % len(series)
    noise = np.array([_figures(Distance(_correlations(series[rows]) - actual)) for rows in draws])
    return Match(played.variables, actual, simulated, np.nan_to_num(noise), played.note)


def _figures(distance: Distance) -> list[float]:
    return [distance.frobenius, distance.typical, distance.worst]


def _evidence(match: Match) -> str:
    return (
        f"A typical pair is off by {match.error.typical:.2f}; noise gives {match.noise[:, 1].mean():.2f}, "
        f"and an uncorrelated model {match.uncorrelated.typical:.2f}. The worst is {match.worst_pair()}."
    )


def _heat_map(match: Match) -> HeatMap:
    shown = weakest_first(mean_of(match.error.gaps**2, axis=1))[:MAX_ROWS]
    names = [match.variables[row] for row in shown]
    matrices = {
        title: [[1.0 if row == column else rounded(matrix[row, column]) for column in shown] for row in shown]
        for title, matrix in (("History", match.actual), ("Model", match.simulated))
    }
    note = "Rank correlations of the stationary series, in sample."
    if len(shown) < len(match.variables):
        note += f" Of {len(match.variables)} variables, those with the largest errors are shown."
    return HeatMap(
        title="Correlations in history and in the model",
        rows=names,
        columns=names,
        matrices=matrices,
        note=note,
        annex=True,
    )
