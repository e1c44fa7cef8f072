"""A fitted model as named arrays, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import torch

from stresskit.api import Floats, Labeller
from stresskit.statespace import Basis
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.model import Component, Model
from stresskit_cvae.network import Network
from stresskit_cvae.pooled.adaptation import Adaptation
from stresskit_cvae.pooled.model import PooledModel
from stresskit_cvae.pooled.weights import network_from, weights_of
from stresskit_cvae.profiles import Profile
from stresskit_cvae.settings import Hyperparameters

_NETWORKS = ("network", "library_network")


def model_arrays(model: Model | PooledModel, scenarios: Sequence[str]) -> dict[str, Floats]:
    if isinstance(model, PooledModel):
        pooled = {f"pooled.{name}": values for name, values in weights_of(model.network).items()}
        return model_arrays(model.local, scenarios) | pooled | _flattened("adaptation", model.adaptation)
    arrays = _flattened("backbone", model.backbone) | {"window": np.array(model.window)}
    for name in _NETWORKS:
        arrays |= {f"{name}.{key}": values for key, values in weights_of(getattr(model, name)).items()}
    for i, label in enumerate([None, *scenarios]):
        if component := model.components.get(label):
            arrays |= _flattened(f"component{i}", component)
            arrays |= _flattened(f"profile{i}", component.profile) if component.profile else {}
    return arrays


def model_from(
    arrays: Mapping[str, Floats],
    scenarios: Sequence[str],
    settings: Hyperparameters,
    horizon: int,
    basis: Basis,
    labeller: Labeller,
) -> Model | PooledModel:
    """On the CPU, wherever it was fitted."""

    def part(prefix: str) -> dict[str, Any]:
        return {key.partition(".")[2]: value for key, value in arrays.items() if key.startswith(prefix + ".")}

    components = {
        name: Component(**stored, profile=Profile(**found) if (found := part(f"profile{i}")) else None)
        for i, name in enumerate([None, *scenarios])
        if (stored := part(f"component{i}"))
    }
    window, features = int(arrays.get("window", horizon)), arrays["network.embedding.weight"].shape[1]
    networks = [Network(len(basis.kept), window, features, settings) for _ in _NETWORKS]
    for name, network in zip(_NETWORKS, networks, strict=True):
        network.load_state_dict({key: torch.tensor(value) for key, value in part(name).items()})
    backbone: dict[str, Any] = part("backbone") | {"reach": int(arrays["backbone.reach"])}
    local = Model(settings, Backbone(**backbone), networks[0], networks[1], components, horizon)
    if not (weights := part("pooled")):
        return local
    return PooledModel(
        network_from(weights, settings), Adaptation(**part("adaptation")), local, basis, labeller
    )


def _flattened(prefix: str, record: Any) -> dict[str, Floats]:
    names = (field.name for field in fields(record) if field.name != "profile")
    return {f"{prefix}.{name}": np.asarray(getattr(record, name)) for name in names}
