"""Settings objects that refuse unknown keys and explain a bad value."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from stresskit.errors import BadSetting, unknown_name


class Settings(BaseModel):
    """Base class for anything that a user configures by key."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any] | Self | None, where: str) -> Self:
        """Build the settings, or raise a `BadSetting` that names `where` and the key."""
        if isinstance(values, cls):
            return values
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise unknown_name(f"key in {where}:", key, cls.model_fields)
        try:
            return cls.model_validate({} if values is None else values)
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
                for problem in error.errors()
            )
            raise BadSetting(f"Bad setting in {where}: {'; '.join(problems)}.") from None
