"""The toolkit for generators that work in model coordinates: standardised, stationary series."""

from stresskit.statespace.autoregression import (
    Autoregression,
    Prior,
    Regression,
    fit_autoregression,
    robust_spread,
    shrunken_covariance,
)
from stresskit.statespace.basis import Basis
from stresskit.statespace.coordinates import Coordinates
from stresskit.statespace.dynamics import Dynamics, square_root
from stresskit.statespace.linear import pick
from stresskit.statespace.particles import standard_normal
from stresskit.statespace.preparation import Preparation
from stresskit.statespace.source import Cushion, Source, StateSource
from stresskit.statespace.training import Published, Start, Training

__all__ = [
    "Autoregression",
    "Basis",
    "Coordinates",
    "Cushion",
    "Dynamics",
    "Preparation",
    "Prior",
    "Published",
    "Regression",
    "Source",
    "Start",
    "StateSource",
    "Training",
    "fit_autoregression",
    "pick",
    "robust_spread",
    "shrunken_covariance",
    "square_root",
    "standard_normal",
]
