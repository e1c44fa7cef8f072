"""What a validator plugin uses, beside the tables and charts of `stresskit.exhibits`."""

from stresskit.data.growth import log_change
from stresskit.data.history import as_period
from stresskit.data.inference.names import read_names
from stresskit.data.labels import Measures
from stresskit.data.library import Library
from stresskit.data.quality import OUTLIER_SCORE, Outlier, outliers
from stresskit.data.runaway import runaways
from stresskit.evaluation.attempts import Arrays, answer_of, seed_for
from stresskit.evaluation.cases import ScenarioCase
from stresskit.evaluation.context import Context, Fit
from stresskit.evaluation.intervals import Interval, ratio_interval, share_interval, standard_error
from stresskit.evaluation.replay import Replay, replay
from stresskit.evaluation.results import Finding, Outcome, Status
from stresskit.evaluation.rolling import EXACT, Backtest
from stresskit.evaluation.scales import Scales, moves_in_percent, reorder
from stresskit.evaluation.scores import squared_distances
from stresskit.evaluation.statistics import (
    correlate_columns,
    correlation_matrix,
    mean_of,
    quantiles_of,
    ranks,
    ratio,
    thinned,
)
from stresskit.evaluation.summaries import SHORTFALL_LEVEL
from stresskit.evaluation.validator import Validator, threshold
from stresskit.evaluation.verdicts import WORST_FIRST
from stresskit.generators.affordable import distinct_sample
from stresskit.generators.protocols import HasLatent, HasNetwork, LatentCodes, NotOffered
from stresskit.generators.satellites.ladders import rating_ladders, yield_curves
from stresskit.generators.support import Support

__all__ = [
    "EXACT",
    "OUTLIER_SCORE",
    "SHORTFALL_LEVEL",
    "WORST_FIRST",
    "Arrays",
    "Backtest",
    "Context",
    "Finding",
    "Fit",
    "HasLatent",
    "HasNetwork",
    "Interval",
    "LatentCodes",
    "Library",
    "Measures",
    "NotOffered",
    "Outcome",
    "Outlier",
    "Replay",
    "Scales",
    "ScenarioCase",
    "Status",
    "Support",
    "Validator",
    "answer_of",
    "as_period",
    "correlate_columns",
    "correlation_matrix",
    "distinct_sample",
    "log_change",
    "mean_of",
    "moves_in_percent",
    "outliers",
    "quantiles_of",
    "ranks",
    "rating_ladders",
    "ratio",
    "ratio_interval",
    "read_names",
    "reorder",
    "replay",
    "runaways",
    "seed_for",
    "share_interval",
    "squared_distances",
    "standard_error",
    "thinned",
    "threshold",
    "yield_curves",
]
