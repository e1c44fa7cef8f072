"""Keeps the built-in validators' results, so that a rerun with nothing changed does no statistics."""

import numpy as np

from stresskit.evaluation.context import Context
from stresskit.evaluation.results import Result
from stresskit.evaluation.validator import Validator, run_validator
from stresskit.registry import built_in


def cached_result(name: str, validator: Validator, context: Context, generator: str) -> Result:
    """As `run_validator`. Another package's validator may read anything, so it always runs."""
    cache = context.cache
    key = cache.key(context.key, name, validator, sorted(validator.model_fields_set), generator)
    key = key if context.key is not None and name in built_in("validator") else None
    if (stored := cache.read_arrays(key)) is not None:
        for used in stored["used"]:
            cache.keep(str(used))
        return Result.model_validate_json(stored["result"].tobytes())
    already = len(context.cache_keys)
    result = run_validator(name, validator, context, generator)
    if result.status != "error" and not context.had_mishap:
        content = np.frombuffer(result.model_dump_json().encode(), np.uint8)
        cache.write_arrays(key, {"result": content, "used": np.array(context.cache_keys[already:], str)})
    return result
