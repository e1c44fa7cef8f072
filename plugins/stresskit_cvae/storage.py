"""A fitted model as named arrays, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import torch

from stresskit.api import Floats
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.model import Component, Model
from stresskit_cvae.network import Network
from stresskit_cvae.profiles import Profile
from stresskit_cvae.runtime import array
from stresskit_cvae.settings import Hyperparameters

_NETWORKS = ("network", "library_network")


def model_arrays(model: Model) -> dict[str, Floats]:
    arrays = _flattened("backbone", model.backbone)
    for name in _NETWORKS:
        arrays |= {f"{name}.{key}": array(value) for key, value in getattr(model, name).state_dict().items()}
    for i, component in enumerate(model.components.values()):
        arrays |= _flattened(f"component{i}", component)
        if component.profile is not None:
            arrays |= _flattened(f"profile{i}", component.profile)
    return arrays


def model_from(arrays: Mapping[str, Floats], scenarios: Sequence[str], settings: Hyperparameters) -> Model:
    """On the CPU, wherever it was fitted."""

    def part(prefix: str) -> dict[str, Any]:
        return {key.partition(".")[2]: value for key, value in arrays.items() if key.startswith(prefix + ".")}

    components = {
        name: Component(
            **part(f"component{i}"), profile=Profile(**found) if (found := part(f"profile{i}")) else None
        )
        for i, name in enumerate([None, *scenarios])
    }
    (horizon, width), features = components[None].centre.shape, components[None].conditions.shape[1]
    networks = [Network(width, horizon, features, settings) for _ in _NETWORKS]
    for name, network in zip(_NETWORKS, networks, strict=True):
        network.load_state_dict({key: torch.tensor(value) for key, value in part(name).items()})
    backbone: dict[str, Any] = part("backbone") | {"reach": int(arrays["backbone.reach"])}
    return Model(settings, Backbone(**backbone), networks[0], networks[1], components)


def _flattened(prefix: str, record: Any) -> dict[str, Floats]:
    names = (field.name for field in fields(record) if field.name != "profile")
    return {f"{prefix}.{name}": np.asarray(getattr(record, name)) for name in names}
