"""The estimator's settings, checked."""

from typing import Literal

from pydantic import Field

from stresskit.api import Settings
from stresskit_cvae.schedules import Schedule


class Hyperparameters(Settings):
    latent_dim: int = Field(ge=1, le=256)
    hidden_dim: int = Field(ge=1, le=1024)
    embedding_dim: int = Field(ge=1, le=256)
    prior: Literal["learned", "standard"]
    trend: bool
    skip: bool
    reconstruction: Literal["mse", "gaussian", "student_t"]
    tail: float = Field(gt=2)
    beta: float = Field(ge=0)
    schedule: Schedule
    cycles: int = Field(ge=1)
    ramp: float = Field(gt=0, lt=1)
    free_bits: float = Field(ge=0)
    free_bits_on: Literal["dimension", "total"]
    correlation_weight: float = Field(ge=0)
    epochs: int = Field(ge=0, le=100_000)
    batch_size: int = Field(ge=2)
    learning_rate: float = Field(gt=0)
    weight_prior: float = Field(ge=0)
    backbone: bool
    profiles: bool
    noise: bool
    device: str

    @property
    def degrees_of_freedom(self) -> float | None:
        return self.tail if self.reconstruction == "student_t" else None
