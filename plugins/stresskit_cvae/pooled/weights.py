"""A folder of pre-trained weights: one safetensors file for each vintage, named for its last quarter."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stresskit.api import BadSetting, Floats
from stresskit.api.generators import atomic_write
from stresskit_cvae.pooled.network import CONDITIONS, PooledNetwork
from stresskit_cvae.runtime import array
from stresskit_cvae.settings import Hyperparameters

SHIPPED = Path(__file__).parents[1] / "weights"
FORMAT_VERSION = 1
PATTERN = "[12][0-9][0-9][0-9]Q[1-4].safetensors"
SIZES = ("latent_dim", "hidden_dim", "embedding_dim")
_KEY = "stresskit_weights"


@dataclass(frozen=True)
class Vintage:
    """Weights that have seen nothing after the quarter `until`."""

    until: pd.Period
    sizes: Mapping[str, int]
    economies: list[str]
    episodes: Mapping[str, int]
    """How many spells of each label they learned from."""
    weights: Mapping[str, Floats]
    curves: Floats

    @classmethod
    def newest(cls, folder: Path, end: pd.Period) -> Self | None:
        """The newest in `folder` that ends no later than `end`."""
        files = {pd.Period(file.stem, "Q"): file for file in sorted(folder.glob(PATTERN))}
        if not files:
            raise BadSetting(
                f"pretrained must be true, false or a folder that `stresskit pretrain` wrote, and {folder} "
                "holds no weights."
            )
        usable = [quarter for quarter in files if quarter.end_time <= end.end_time]
        return cls.read(files[max(usable)]) if usable else None

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with safe_open(path, framework="numpy") as file:
                record = json.loads((file.metadata() or {})[_KEY])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if record.pop("format_version") != FORMAT_VERSION:
                raise BadSetting(f"{path} was written by another version of stresskit. Pre-train again.")
            if record.pop("until") != path.stem:
                raise BadSetting(f"{path} has been renamed, so its name does not say what it has seen.")
            return cls(pd.Period(path.stem, "Q"), curves=arrays.pop("curves"), weights=arrays, **record)
        except (KeyError, OSError, SafetensorError, TypeError, json.JSONDecodeError) as error:
            raise BadSetting(
                f"{path} is damaged, or `stresskit pretrain` did not write it ({error})."
            ) from error

    def write(self, folder: Path) -> Path:
        record: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "until": str(self.until),
            "sizes": self.sizes,
            "economies": self.economies,
            "episodes": self.episodes,
        }
        arrays = {name: np.array(values, np.float16, order="C") for name, values in self.weights.items()}
        arrays["curves"] = np.array(self.curves, np.float32, order="C")
        with atomic_write(path := folder / f"{self.until}.safetensors") as temporary:
            temporary.write_bytes(save(arrays, metadata={_KEY: json.dumps(record)}))
        return path

    @property
    def evidence(self) -> Floats:
        """What a model file keeps of it: the last quarter, the economies, and each label's episodes."""
        return np.array([self.until.ordinal, len(self.economies), *map(self.episodes.get, CONDITIONS[1:])])


def weights_of(network: torch.nn.Module) -> dict[str, Floats]:
    return {name: array(values).copy() for name, values in network.state_dict().items()}


def network_from(weights: Mapping[str, Floats], settings: Hyperparameters) -> PooledNetwork:
    network = PooledNetwork(settings)
    network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    return network
