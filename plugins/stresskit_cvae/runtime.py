"""Where torch computes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from stresskit.api import BadSetting, Floats
from stresskit.api.generators import single_threaded


def usable_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise BadSetting(f"device must be 'cpu', 'cuda' or like 'cuda:1'; got {name!r}.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise BadSetting(f"torch finds no device {name!r} here. Use device='cpu'.")
    return device


def tensor(array: Any, device: torch.device) -> torch.Tensor:
    return torch.as_tensor(np.require(array, np.float32, "W"), device=device)


def array(values: torch.Tensor) -> Floats:
    return values.detach().cpu().numpy()


@contextmanager
def one_thread() -> Iterator[None]:
    """The network is too small to gain from more, and its sums then have one order on any number of cores."""
    torch.get_num_threads()  # torch sets a thread's count on first use, which must come before the limit.
    with single_threaded():
        yield
