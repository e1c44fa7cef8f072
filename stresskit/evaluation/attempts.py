"""Calls into a generator that hand back its failure, so that one generator cannot stop a run."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from stresskit.errors import PluginError, StresskitError

Answer = TypeVar("Answer")
Arrays = dict[str, NDArray[Any]]
Failure = StresskitError | PluginError
"""A refusal, which the user can put right, or a crash."""


class OutOfMemory(StresskitError):
    pass


def attempt(action: str, work: Callable[[], Answer]) -> Answer | Failure:
    """The answer of `work`, or the error that it raised."""
    try:
        return work()
    except (StresskitError, PluginError) as error:
        return error
    except MemoryError:
        return OutOfMemory(
            f"Memory ran out while {action}. Use fewer paths or variables, or a shorter horizon."
        )
    except Exception as error:
        return PluginError(f"The generator crashed while {action}: {error!r}")


def answer_of(outcome: Answer | Failure) -> Answer:
    """The answer of an attempt, or its error raised."""
    if isinstance(outcome, StresskitError | PluginError):
        raise outcome
    return outcome


def seed_for(seed: int, *purpose: str | int) -> int:
    """A seed that depends on the run's seed and on what it is for, not on the order of the work."""
    return int(np.random.SeedSequence([seed, *repr(purpose).encode()]).generate_state(1)[0]) % 2**31


def seed_for_paths(seed: int, scenario: str | None) -> int:
    """The run and its design share it, so that the design's losses are those of the run's path files."""
    return seed_for(seed, "paths", scenario or "")
