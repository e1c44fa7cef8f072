"""The scikit-learn estimators. docs/model.md explains each setting."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch

from stresskit import Generator, StresskitError
from stresskit.api import Floats
from stresskit.api.generators import Description, LatentCodes, whole_number
from stresskit.statespace import Dynamics, Start, Training
from stresskit_cvae.conditions import Conditions
from stresskit_cvae.description import described
from stresskit_cvae.examples import Windows
from stresskit_cvae.fitting import Fitting
from stresskit_cvae.latent import LatentView
from stresskit_cvae.runtime import one_thread
from stresskit_cvae.settings import Hyperparameters
from stresskit_cvae.storage import model_arrays, model_from
from stresskit_cvae.train import CURVES


@dataclass(eq=False, repr=False, kw_only=True)
class CVAE(Generator):
    """A conditional variational autoencoder of the shocks to an autoregressive backbone.

    The methods that look inside take a history, or windows with `y` and `context` as `fit` does.
    """

    latent_dim: int = 4
    hidden_dim: int = 16
    embedding_dim: int = 4
    prior: str = "learned"
    trend: bool = False
    skip: bool = True
    reconstruction: str = "student_t"
    tail: float = 5.0
    beta: float = 1.0
    schedule: str = "linear"
    cycles: int = 4
    ramp: float = 0.5
    free_bits: float = 0.0
    free_bits_on: str = "dimension"
    correlation_weight: float = 0.0
    epochs: int = 80
    batch_size: int = 256
    learning_rate: float = 0.02
    weight_prior: float = 1.0
    backbone: bool = True
    profiles: bool = True
    noise: bool = True
    device: str = "cpu"

    learns_labels = True

    @property
    def uses_library(self) -> bool:
        return self.backbone and self.profiles

    def _fit(self, training: Training) -> None:
        fitting = Fitting(
            training,
            self.basis_,
            self.preparation_.labeller,
            self.horizon_,
            self.learned_scenarios_,
            self._settings(),
            self.rng_,
        )
        with one_thread(), torch.enable_grad():
            self.model_, curves = fitting.run()
        self._keep_curves(curves)

    @property
    def hidden_size(self) -> int:
        return self.model_.hidden_size if hasattr(self, "model_") else 0

    def dynamics(self, hidden: Floats, start: Start, scenario: str | None) -> Dynamics:
        return self.model_.dynamics(hidden, start, scenario)

    def encode(self, history: Any, y: Any = None, *, context: Any = None) -> LatentCodes:
        with self._view(history, y, context) as view:
            return view.codes()

    def reconstruct(
        self, history: Any, z: Floats | None = None, *, y: Any = None, context: Any = None
    ) -> Floats:
        with self._view(history, y, context) as view:
            return view.reconstruction(z)

    def elbo_terms(
        self, history: Any, z: Floats | None = None, *, y: Any = None, context: Any = None
    ) -> pd.DataFrame:
        with self._view(history, y, context) as view:
            return view.bound(z)

    def log_likelihood(
        self, history: Any, draws: int = 200, *, y: Any = None, context: Any = None
    ) -> pd.Series:
        with self._view(history, y, context) as view:
            return view.log_likelihood(whole_number(draws, "draws", 1, 100_000))

    def describe(self) -> Description:
        return described(self.model_.settings, self.learned_scenarios_)

    def get_arrays(self) -> dict[str, Floats]:
        return model_arrays(self.model_) | {"curves": self.training_curves_.to_numpy()}

    def set_arrays(self, arrays: Mapping[str, Floats]) -> None:
        self.device = "cpu"
        self.model_ = model_from(arrays, list(self.learned_scenarios_), self._settings())
        self._keep_curves(arrays["curves"])

    def _settings(self) -> Hyperparameters:
        values = {name: getattr(self, name) for name in Hyperparameters.model_fields}
        return Hyperparameters.parse(values | {"device": str(self.device)}, "the cvae")

    def _keep_curves(self, curves: Floats) -> None:
        self.training_curves_ = pd.DataFrame(curves, columns=list(CURVES)).rename_axis("epoch")

    @contextmanager
    def _view(self, X: Any, y: Any, context: Any) -> Iterator[LatentView]:
        training, index = self.in_model_coordinates(X, y, context)
        windows = Windows(training, self.model_.backbone, self.horizon_)
        if not len(windows.rows):
            raise StresskitError(
                f"The history holds no whole window of {self.horizon_} periods after a jump-off."
            )
        conditions = Conditions.of(self.learned_scenarios_, self.preparation_.labeller)
        with one_thread(), torch.inference_mode():
            yield LatentView(self.model_, self.basis_, conditions, windows, index[windows.rows])


@dataclass(eq=False, repr=False, kw_only=True)
class ReferenceCVAE(CVAE):
    """The textbook design, which generates the stationary series directly and knows no jump-off."""

    latent_dim: int = 8
    hidden_dim: int = 32
    trend: bool = True
    skip: bool = False
    reconstruction: str = "mse"
    schedule: str = "cyclical"
    correlation_weight: float = 0.01
    epochs: int = 200
    learning_rate: float = 0.01
    weight_prior: float = 0.0
    backbone: bool = False
    profiles: bool = False
