"""The scikit-learn estimators. docs/model.md explains each setting."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from stresskit import Generator, StresskitError
from stresskit.api import BadSetting, Floats, listed
from stresskit.api.generators import Description, LabelRule, LatentCodes, Pretrained, whole_number
from stresskit.statespace import Dynamics, Source, Start, StateSource, Training
from stresskit_cvae.conditions import Conditions
from stresskit_cvae.description import described, described_pretrained
from stresskit_cvae.examples import Windows
from stresskit_cvae.fitting import Fitting
from stresskit_cvae.latent import LatentView, LocalView
from stresskit_cvae.model import Model
from stresskit_cvae.pooled.economy import WINDOW
from stresskit_cvae.pooled.latent import PooledView
from stresskit_cvae.pooled.model import PooledModel
from stresskit_cvae.pooled.network import CONDITIONS
from stresskit_cvae.pooled.pretraining import Pretraining, vintage_ends
from stresskit_cvae.pooled.weights import SHIPPED, Vintage
from stresskit_cvae.runtime import one_thread
from stresskit_cvae.settings import Hyperparameters
from stresskit_cvae.storage import model_arrays, model_from
from stresskit_cvae.train import CURVES

# The pooled network has these at their defaults only.
_LOCAL_OPTIONS = (
    *("prior", "trend", "skip", "reconstruction", "backbone", "profiles"),
    *(
        "beta",
        "schedule",
        "cycles",
        "ramp",
        "free_bits",
        "free_bits_on",
        "correlation_weight",
        "weight_prior",
    ),
)
_LOCAL_EPOCHS, _LOCAL_RATE = 80, 0.02


@dataclass(eq=False, repr=False, kw_only=True)
class CVAE(Generator):
    """A conditional variational autoencoder, pre-trained across economies and adapted to one history.

    The methods that look inside take a history, or windows with `y` and `context` as `fit` does.
    """

    pretrained: bool | str | PathLike[str] = True
    latent_dim: int = 8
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
    epochs: int | None = None
    batch_size: int = 256
    learning_rate: float | None = None
    weight_prior: float = 1.0
    backbone: bool = True
    profiles: bool = True
    noise: bool = True
    device: str = "cpu"

    learns_labels = True
    assumption_files = (Path(__file__).with_name("assumptions.toml"),)

    @property
    def uses_library(self) -> bool:
        return self.backbone and self.profiles

    def window_length(self) -> int:
        """The networks generate 13 quarters at most, and a backbone carries a path on from there."""
        if not self.backbone:
            return self.horizon_
        return min(self.horizon_, -(-WINDOW * self.labeller_.periods_per_year // 4))

    def without_network(self) -> Mapping[str, Any]:
        return {"pretrained": False, "epochs": 0} if self.pretrained else {}

    def settings_from(self, folder: Path) -> Mapping[str, Any]:
        paths = self.input_paths()
        return {"pretrained": str((folder / paths[0]).absolute())} if paths else {}

    def input_paths(self) -> list[Path]:
        return [Path(self.pretrained).expanduser()] if isinstance(self.pretrained, str | PathLike) else []

    def vintage_ends(self, panel: Mapping[str, pd.DataFrame]) -> list[pd.Period]:
        return vintage_ends(panel)

    def pretrain(self, panel: Mapping[str, pd.DataFrame], folder: Path) -> Iterator[Pretrained]:
        """Write weights for `pretrained=folder`, and yield each vintage as it is done."""
        if local := self._local_options():
            raise BadSetting(
                f"The pre-trained network has no option {listed(local)}. Leave it at its default."
            )
        assumptions = self.read_assumptions()
        seed = whole_number(self.random_state or 0, "random_state", 0, 2**32)
        rule = LabelRule.of(self.labels, assumptions)
        for vintage in Pretraining(self._settings(), assumptions, rule, self.variables or {}, seed).vintages(
            panel
        ):
            yield Pretrained(vintage.until, vintage.write(folder), vintage.economies, vintage.episodes)

    def _fit(self, training: Training) -> None:
        fitting = Fitting(
            training,
            self.basis_,
            self.preparation_.labeller,
            self.horizon_,
            self.window_length() if training.is_one_history else self.horizon_,
            self.learned_scenarios_,
            self._settings(),
            self.assumptions_,
            self.rng_,
        )
        self.model_: Model | PooledModel
        with one_thread(), torch.enable_grad():
            if vintage := self._vintage() if training.is_one_history else None:
                epochs = self.epochs or 0
                rate = self.learning_rate or (
                    self.assumptions_["cvae.adaptation.learning_rate"] if epochs else 0
                )
                self.model_, curves = fitting.adapted(vintage, self.preparation_.own_start, epochs, rate)
            else:
                self.model_, curves = fitting.from_scratch()
        self._keep(curves, vintage.evidence if vintage else None)

    def _vintage(self) -> Vintage | None:
        """The weights to start from. If there are none to suit, a note says why."""
        if not isinstance(self.pretrained, bool | np.bool_ | str | PathLike):
            raise BadSetting(f"pretrained must be true, false or a folder; got {self.pretrained!r}.")
        if not (self.pretrained or self.input_paths()):
            return None
        vintage = Vintage.newest([*self.input_paths(), SHIPPED][0], self.history_.index[-1])
        if vintage is None:
            reason = f"every vintage has seen past its end, {self.history_.index[-1]}"
        else:
            resized = [name for name, size in vintage.sizes.items() if getattr(self, name) != size]
            if not (changed := resized + self._local_options()):
                return vintage
            reason = (
                f"they were made without {listed([f'{name} = {getattr(self, name)!r}' for name in changed])}"
            )
        self.notes_.append(
            f"The network was trained on this history alone. Pre-trained weights do not suit: {reason}."
        )
        return None

    def _local_options(self) -> list[str]:
        return [name for name in _LOCAL_OPTIONS if getattr(self, name) != getattr(CVAE, name)]

    @property
    def _local(self) -> Model:
        return self.model_.local if isinstance(self.model_, PooledModel) else self.model_

    @property
    def hidden_size(self) -> int:
        return self.model_.hidden_size if hasattr(self, "model_") else 0

    def dynamics(self, hidden: Floats, start: Start, scenario: str | None) -> Dynamics:
        return self.model_.dynamics(hidden, start, scenario)

    def _source(self, history: pd.DataFrame, start: Start, scenario: str | None) -> Source:
        source = super()._source(history, start, scenario)
        if isinstance(self.model_, PooledModel) and isinstance(source, StateSource):
            return replace(source, cushions=self.model_.cushions(start))
        return source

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
        if not isinstance(self.model_, PooledModel):
            return described(self.model_.settings, self.learned_scenarios_)
        assert self._evidence is not None
        with one_thread(), torch.inference_mode():
            return described_pretrained(
                self.model_,
                self.preparation_,
                self.learned_scenarios_,
                str(self.pretrained_until_),
                int(self._evidence[1]),
            )

    def get_arrays(self) -> dict[str, Floats]:
        arrays = model_arrays(self.model_, list(self.learned_scenarios_))
        arrays["curves"] = self.training_curves_.to_numpy()
        return arrays if self._evidence is None else arrays | {"evidence": self._evidence}

    def set_arrays(self, arrays: Mapping[str, Floats]) -> None:
        self.device = "cpu"
        scenarios, labeller = list(self.learned_scenarios_), self.preparation_.labeller
        self.model_ = model_from(arrays, scenarios, self._settings(), self.horizon_, self.basis_, labeller)
        if "window" not in arrays:  # stresskit 0.1 saved it, and had no such setting.
            self.pretrained = False
        self._keep(arrays["curves"], arrays.get("evidence"))

    def _settings(self) -> Hyperparameters:
        values = {name: getattr(self, name) for name in Hyperparameters.model_fields}
        defaults = {"epochs": _LOCAL_EPOCHS, "learning_rate": _LOCAL_RATE}
        unset = {name: value for name, value in defaults.items() if values[name] is None}
        return Hyperparameters.parse(values | unset | {"device": str(self.device)}, "the cvae")

    def _keep(self, curves: Floats, evidence: Floats | None) -> None:
        self.training_curves_ = pd.DataFrame(curves, columns=list(CURVES), dtype=float).rename_axis("epoch")
        self._evidence = evidence
        if evidence is not None:
            until = pd.Period(ordinal=int(evidence[0]), freq="Q")
            self.pretrained_until_ = until.asfreq(self.history_.index[-1].freq, "end")
            elsewhere = dict(zip(CONDITIONS[1:], map(int, evidence[2:]), strict=True))
            self._adopt_scenarios(
                {
                    name: replace(found, elsewhere=elsewhere.get(name, 0))
                    for name, found in self.learned_scenarios_.items()
                }
            )

    @contextmanager
    def _view(self, X: Any, y: Any, context: Any) -> Iterator[LatentView]:
        training, index = self.in_model_coordinates(X, y, context)
        windows = Windows(training, self._local.backbone, self._local.window)
        if not len(rows := windows.rows):
            raise StresskitError(
                f"The history holds no whole window of {windows.horizon} periods after a jump-off."
            )
        with one_thread(), torch.inference_mode():
            if isinstance(self.model_, PooledModel):
                yield PooledView(self.model_, training, rows, index[rows])
            else:
                conditions = Conditions.of(self.learned_scenarios_, self.preparation_.labeller)
                yield LocalView(self.model_, self.basis_, conditions, windows, index[rows])


@dataclass(eq=False, repr=False, kw_only=True)
class ReferenceCVAE(CVAE):
    """The textbook design, which generates the stationary series directly and knows no jump-off."""

    pretrained: bool | str | PathLike[str] = False
    hidden_dim: int = 32
    trend: bool = True
    skip: bool = False
    reconstruction: str = "mse"
    schedule: str = "cyclical"
    correlation_weight: float = 0.01
    epochs: int | None = 200
    learning_rate: float | None = 0.01
    weight_prior: float = 0.0
    backbone: bool = False
    profiles: bool = False
