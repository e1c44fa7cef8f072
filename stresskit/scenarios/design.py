"""Carry out a suite's `[design]` table."""

from pathlib import Path

from stresskit.data.library import Library
from stresskit.generators.base import Generator
from stresskit.scenarios.result import DesignResult
from stresskit.scenarios.settings import Design

__all__ = ["Design", "DesignResult", "run_design"]


def run_design(
    design: Design, generators: dict[str, Generator], library: Library, folder: Path, n: int, seed: int
) -> DesignResult:
    raise NotImplementedError
